//! `firepot shell`: pyspark or spark-shell with the project's code and dependencies.

use anyhow::{Result, bail};

use crate::{Firepot, Request};

impl Firepot {
    /// Returns the shell's exit code.
    pub fn shell(&self, _request: &Request) -> Result<u8> {
        bail!("the shell is not built yet")
    }
}
