//! spark-submit's `--kill` and `--status`.

use anyhow::Result;
use firepot_kubernetes::Kubernetes;
use firepot_launch::Standalone;
use firepot_spark::{Action, Environment, Master, Settings};

use crate::Firepot;
use crate::outcome::Outcome;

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
