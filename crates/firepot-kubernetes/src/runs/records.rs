//! The ends of a run's pods' logs, and how its failed executors ended.

use std::io::Write;

use anyhow::Result;
use firepot_spark::{Record, Whose};
use serde_json::Value;

use crate::Kubernetes;
use crate::api::text;
use crate::driver::APP_ID_LABEL;
use crate::log::LogStream;
use crate::pod_status::container_state;

const MOST_EXECUTORS: usize = 3;
const LAST_LINES: usize = 50_000;

impl Kubernetes<'_> {
    pub(super) fn read_records(&self, id: &str, whose: Whose) -> Result<Vec<Record>> {
        let driver = self.pod(id)?;
        let metadata = &driver["metadata"];
        if let Whose::Driver = whose {
            let state = container_state(&driver);
            let mut record = Record::new("");
            if state["running"].is_object() || state["terminated"].is_object() {
                self.read_end(&driver, &mut record)?;
            }
            return Ok(vec![record]);
        }
        // Spark deletes them unless told otherwise, but first logs their statuses.
        let application = text(&metadata["labels"][APP_ID_LABEL]);
        let selector = format!("spark-role=executor,{APP_ID_LABEL}={application}");
        let pods = self.api.pods(text(&metadata["namespace"]), &selector)?;
        let failed = pods.iter().filter(|pod| pod["status"]["phase"] == "Failed");
        let record = |pod: &Value| {
            let mut record = Record::new(text(&pod["metadata"]["name"]));
            // An evicted pod has a status, but no log.
            let _ = self.read_end(pod, &mut record);
            for status in [&pod["status"], &container_state(pod)["terminated"]] {
                writeln!(
                    record,
                    "\nreason: {} {}",
                    text(&status["reason"]),
                    text(&status["message"])
                )?;
            }
            Ok(record)
        };
        failed.take(MOST_EXECUTORS).map(record).collect()
    }

    fn read_end(&self, pod: &Value, record: &mut Record) -> Result<()> {
        let id = ["namespace", "name"].map(|key| text(&pod["metadata"][key])).join(":");
        let path = format!("{}&tailLines={LAST_LINES}", self.log_path(&id, pod)?);
        self.read_log(&mut LogStream::default(), &path, record)
    }
}
