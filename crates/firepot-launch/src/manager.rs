//! Local masters and standalone client mode, whose executors fetch what they need from the driver.

use std::sync::OnceLock;
use std::time::Instant;

use anyhow::Result;
use firepot_content::{Cache, Chore, Cleaned};
use firepot_report::{causes, warn};
use firepot_spark::{
    ClusterManager, Environment, Preview, Runs, Settings, Shipment, Start, Started, Submission,
};
use firepot_store::{Fate, Holder, STORE_KEY, Store};

use crate::named_store::NamedStore;

pub struct Direct<'a> {
    settings: Settings,
    environment: Environment,
    cache: &'a Cache,
    /// Once a run has used it.
    store: OnceLock<Store>,
}

impl<'a> Direct<'a> {
    pub fn new(settings: &Settings, environment: &Environment, cache: &'a Cache) -> Self {
        let (settings, environment) = (settings.clone(), environment.clone());
        Self { settings, environment, cache, store: OnceLock::new() }
    }

    /// An environment is large, and the driver would send it to each executor of each run.
    fn store_environment(&self, submission: &mut Submission) -> Result<Shipment> {
        // What lies in a folder, the driver serves all the same.
        let is_remote = submission
            .settings
            .get(STORE_KEY)
            .is_some_and(|url| url.contains(":/") && !url.starts_with("file:"));
        if !is_remote || submission.app.environment_archive.is_none() {
            return Ok(Shipment::default());
        }
        let store = NamedStore::open(&submission.settings, &submission.environment)?.store;
        let archive = Vec::from_iter(&mut submission.app.environment_archive);
        self.store.get_or_init(|| store).deliver(archive, &Holder::this_process(), self.cache)
    }
}

impl ClusterManager for Direct<'_> {
    fn preview(&self, _: &Submission) -> Result<Preview> {
        Ok(Preview::default())
    }

    fn publish(&self, submission: &mut Submission) -> Result<Shipment> {
        NamedStore::open(&submission.settings, &submission.environment)?
            .publish(submission, self.cache)
    }

    fn start(&self, submission: &mut Submission) -> Result<Started> {
        let began = Instant::now();
        let shipment = self.store_environment(submission).unwrap_or_else(|error| {
            warn(format!("the driver will serve the environment: {}", causes(&error).join(": ")));
            Shipment::default()
        });
        let shipping_time = self.store.get().map(|_| began.elapsed()).unwrap_or_default();
        Ok(Started { start: Start::OnClient { tag: None }, shipment, shipping_time })
    }

    fn runs(&self) -> Option<&dyn Runs> {
        None
    }

    fn tidy(&self) {
        self.store.get().iter().for_each(|store| store.tidy(&no_cluster));
    }

    fn clean(&self, chore: &Chore) -> Result<Option<Cleaned>> {
        let open = |_| NamedStore::open(&self.settings, &self.environment);
        let named = self.settings.get(STORE_KEY).map(open).transpose()?;
        named.map(|named| named.store.clean(chore, &no_cluster)).transpose()
    }
}

fn no_cluster(_: &Holder) -> Fate {
    Fate::Unknown
}
