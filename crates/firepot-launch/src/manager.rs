//! Local and standalone masters, whose executors fetch what they need from the driver.

use std::time::Duration;

use anyhow::Result;
use firepot_content::Cache;
use firepot_hadoop::{HadoopConf, open_file_system};
use firepot_report::refuse;
use firepot_spark::{ClusterManager, Preview, Runs, Shipment, Start, Started, Submission};
use firepot_store::{Holder, STORE_KEY, Store};

pub struct Direct<'a> {
    pub cache: &'a Cache,
}

impl ClusterManager for Direct<'_> {
    fn preview(&self, _: &Submission) -> Result<Preview> {
        Ok(Preview::default())
    }

    fn publish(&self, submission: &mut Submission) -> Result<Shipment> {
        let conf = HadoopConf::for_spark(&submission.settings, &submission.environment)?;
        let Some(root) = Store::named(&submission.settings, &conf)? else {
            refuse!("this master has no store of its own to ship to"; "pass --conf {STORE_KEY}=FOLDER_OR_HDFS_URL, or --master yarn");
        };
        let store = Store::new(open_file_system(&root, &conf)?, root);
        submission.app.list_libraries()?;
        let holder = Holder::published(submission.name());
        store.deliver(submission.app.code().collect(), &holder, self.cache)
    }

    fn start(&self, _: &mut Submission) -> Result<Started> {
        Ok(Started {
            start: Start::OnClient { tag: None },
            shipment: Shipment::default(),
            shipping_time: Duration::ZERO,
        })
    }

    fn runs(&self) -> Option<&dyn Runs> {
        None
    }

    fn tidy(&self) {}
}
