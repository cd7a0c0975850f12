//! The facts for firepot-check's `cluster` rules.

use anyhow::Result;
use firepot_check::Finding;

use super::Candidate;

pub(super) fn check(candidate: &Candidate) -> Result<Vec<Finding>> {
    firepot_check::cluster::check(&candidate.subject)
}
