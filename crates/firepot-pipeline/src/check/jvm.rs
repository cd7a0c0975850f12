//! The facts for firepot-check's `jvm` rules.

use anyhow::Result;
use firepot_check::Finding;
use firepot_check::jvm::Target;
use firepot_content::read_text;
use firepot_runtime::{own_java, release_version};
use firepot_spark::{DeployMode, Submission};

use super::{Candidate, Occasion};
use crate::prepare::java_versions;

/// Bytes of class files, which take about 20 ms to read.
const SUBMIT_BUDGET: u64 = 3 << 20;

pub(super) fn check(candidate: &Candidate) -> Result<Vec<Finding>> {
    firepot_check::jvm::check(&candidate.subject, &target(candidate)?)
}

pub(super) fn target(candidate: &Candidate) -> Result<Target> {
    let Submission { runtime, environment, deploy_mode, .. } = candidate.subject.submission;
    let own = own_java(environment).filter(|_| *deploy_mode == DeployMode::Client);
    let mut target = Target {
        spark_jars: runtime.home.join("jars"),
        java: own.and_then(|home| release_version(&read_text(&home.join("release")).ok()?)),
        budget: (candidate.occasion == Occasion::Submit).then_some(SUBMIT_BUDGET),
        ..Target::default()
    };
    if let Some(project) = candidate.project {
        let fitting = java_versions(runtime, &project.wanted, &project.config)?;
        // Otherwise another is found.
        target.java = target.java.filter(|java| fitting.contains(java));
        (target.provided, target.direct) =
            (project.dependencies.provided(), project.dependencies.direct());
        if let Some(base) = project.base() {
            if let Some(jars) = base.spark_jars(candidate.subject.cache)? {
                (target.spark_jars, target.java) = (jars, target.java.or(base.java()));
            }
            target.is_exact = true;
            target.has_other_jars =
                base.has_other_jars() || !project.config.file.platform.jars.is_empty();
        }
    }
    Ok(target)
}
