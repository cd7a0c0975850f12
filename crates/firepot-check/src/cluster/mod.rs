//! Rules on what the cluster allows and holds.

use anyhow::Result;

use crate::{Finding, Subject};

pub(crate) const CODES: &[&str] = &[];

pub fn check(_subject: &Subject) -> Result<Vec<Finding>> {
    Ok(Vec::new())
}
