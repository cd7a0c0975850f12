//! Rules on the command line, settings and files.

use anyhow::Result;

use crate::{Finding, Subject};

pub(crate) const CODES: &[&str] = &[];

pub fn check(_subject: &Subject) -> Result<Vec<Finding>> {
    Ok(Vec::new())
}
