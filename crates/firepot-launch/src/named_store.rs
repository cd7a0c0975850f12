//! The store of a master that has none of its own.

use std::sync::Arc;

use anyhow::Result;
use firepot_content::Cache;
use firepot_hadoop::{FileSystem, HadoopConf, open_file_system};
use firepot_report::refuse;
use firepot_spark::{Environment, Settings, Shipment, Submission, Url};
use firepot_store::{Holder, STORE_KEY, Store};

pub(crate) struct NamedStore {
    pub store: Store,
    pub files: Arc<dyn FileSystem>,
    pub root: Url,
}

impl NamedStore {
    pub fn open(settings: &Settings, environment: &Environment) -> Result<Self> {
        let conf = HadoopConf::for_spark(settings, environment)?;
        let Some(root) = Store::named(settings, &conf)? else {
            refuse!(
                "this master has no store of its own to ship to";
                "pass --conf {STORE_KEY}=URL, with a place that the workers can read: hdfs:, s3a: or a shared folder"
            );
        };
        let files = open_file_system(&root, &conf)?;
        Ok(Self { store: Store::new(files.clone(), root.clone()), files, root })
    }

    /// Stores all the code for good.
    pub fn publish(&self, submission: &mut Submission, cache: &Cache) -> Result<Shipment> {
        let holder = Holder::published(submission.name());
        submission.app.list_libraries()?;
        self.store.deliver(submission.app.code().collect(), &holder, cache)
    }
}
