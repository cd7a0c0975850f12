//! The facts for firepot-check's `launch` rules.

use anyhow::Result;
use firepot_check::Finding;
use firepot_check::launch::{self, Facts};
use firepot_spark::{Master, Submission};
use firepot_yarn::default_file_system;

use super::{Candidate, Occasion};

pub(super) fn check(
    Candidate { subject, project, occasion, .. }: &Candidate,
) -> Result<Vec<Finding>> {
    let Submission { master, settings, environment, .. } = subject.submission;
    let is_on_yarn = *master == Master::Yarn && !environment.hadoop_conf_folders().is_empty();
    let facts = Facts {
        project: project.and_then(|project| project.python.as_ref()),
        // A manager says for itself, as it starts a run, what it cannot ship.
        is_delivery_settled: *occasion != Occasion::Check
            || project.is_some_and(|project| project.image.is_some()),
        default_file_system: is_on_yarn
            .then(|| default_file_system(settings, environment).ok())
            .flatten(),
        is_hurried: *occasion == Occasion::Submit,
    };
    Ok(launch::check(subject, &facts))
}
