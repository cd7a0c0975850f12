//! Rules on what the cluster allows and holds.

mod mounts;

use anyhow::Result;
pub(crate) use mounts::is_mounted;

use crate::{Finding, Subject};

pub(crate) const CODES: &[&str] = &[];

pub fn check(_subject: &Subject) -> Result<Vec<Finding>> {
    Ok(Vec::new())
}
