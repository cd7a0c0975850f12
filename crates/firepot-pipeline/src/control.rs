//! spark-submit's `--kill` and `--status`.

use anyhow::Result;
use firepot_spark::{Environment, Settings};

use crate::Firepot;
use crate::outcome::Outcome;

/// Each holds the id as the user gave it.
pub(crate) enum Action {
    Kill(String),
    Status(String),
}

impl Firepot {
    /// `None` if only Spark's own client can answer.
    pub(crate) fn control(
        &self,
        _action: &Action,
        _settings: &Settings,
        _environment: &Environment,
    ) -> Result<Option<Outcome>> {
        Ok(None)
    }
}
