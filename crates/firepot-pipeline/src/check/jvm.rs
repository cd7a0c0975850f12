//! The facts for firepot-check's `jvm` rules.

use anyhow::Result;
use firepot_check::Finding;

use super::Candidate;

pub(super) fn check(candidate: &Candidate) -> Result<Vec<Finding>> {
    firepot_check::jvm::check(&candidate.subject)
}
