//! The facts for firepot-check's `launch` rules.

use anyhow::Result;
use firepot_check::Finding;

use super::Candidate;

pub(super) fn check(candidate: &Candidate) -> Result<Vec<Finding>> {
    firepot_check::launch::check(&candidate.subject)
}
