//! spark-submit's `--kill` and `--status`.

use anyhow::Result;
use firepot_kubernetes::Kubernetes;
use firepot_launch::Standalone;
use firepot_spark::{Environment, Master, Settings};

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
        action: &Action,
        settings: &Settings,
        environment: &Environment,
    ) -> Result<Option<Outcome>> {
        if settings.boolean("spark.firepot.native")? == Some(false) {
            return Ok(None);
        }
        let standalone = || Standalone::new(settings, environment, &self.cache);
        let kubernetes = || Kubernetes::new(settings, environment, &self.cache);
        match (Master::of(settings), action) {
            (Ok(Master::Standalone), Action::Kill(id)) => standalone()?.request_kill(id),
            (Ok(Master::Standalone), Action::Status(id)) => standalone()?.request_status(id),
            (Ok(Master::Kubernetes), Action::Kill(id)) => kubernetes()?.request_kill(id, settings),
            (Ok(Master::Kubernetes), Action::Status(id)) => {
                kubernetes()?.request_status(id, settings)
            }
            _ => return Ok(None),
        }?;
        Ok(Some(Outcome::begin()))
    }
}
