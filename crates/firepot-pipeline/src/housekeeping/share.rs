//! `firepot ship --shared`.

use anyhow::Result;
use firepot_report::refuse;
use firepot_spark::{Master, Submission};
use firepot_yarn::Yarn;

use crate::prepare::Purpose;
use crate::{Firepot, Outcome, Phase, Request};

impl Firepot {
    /// Publishes the project's Spark and dependencies for every user of the cluster.
    pub fn share(&self, request: &Request) -> Result<Outcome> {
        let mut prepared = self.prepare(request, Purpose::Cluster)?;
        let Submission { settings, environment, master, .. } = &prepared.submission;
        if *master != Master::Yarn {
            refuse!("a shared store is for YARN"; "pass --master yarn; on Kubernetes, share a base from `firepot image --tier platform`");
        }
        let yarn = Yarn::new(settings, environment, &self.cache)?;
        self.pack_for_cluster(&mut prepared)?;
        prepared.outcome.shipment += yarn.share(&prepared.submission)?;
        prepared.outcome.end_phase(Phase::Ship);
        Ok(prepared.outcome)
    }
}
