//! The facts for firepot-check's `python` rules.

use anyhow::Result;
use firepot_check::Finding;
use firepot_check::python::Facts;

use super::{Candidate, Occasion};
use crate::image_contents::runtime_tier;
use crate::pods::PodImage;
use crate::prepare::Prepared;

pub(super) fn check(candidate: &Candidate) -> Result<Vec<Finding>> {
    let project = candidate.project.filter(|prepared| prepared.python.is_some());
    let facts = Facts {
        project: project.and_then(|prepared| prepared.python.as_ref()),
        builds_environment: project.is_some_and(|prepared| prepared.requirements.is_some()),
        minor: project.and_then(known_minor),
        is_hurried: candidate.occasion == Occasion::Submit,
    };
    firepot_check::python::check(&candidate.subject, &facts)
}

/// Of the environment that will be built, if only one version fits; else of the pods' image.
fn known_minor(prepared: &Prepared) -> Option<u64> {
    let Prepared { submission, wanted, config, .. } = prepared;
    let tier = runtime_tier(&submission.runtime, wanted, config, true).ok()?;
    if prepared.requirements.is_some() {
        return tier.python.first().copied().filter(|_| tier.python.len() == 1);
    }
    let base = prepared.base().filter(|base| base.environment().is_none())?;
    match prepared.image {
        Some(PodImage::Built(_)) => tier.python_on(base),
        _ => base.python(),
    }
}
