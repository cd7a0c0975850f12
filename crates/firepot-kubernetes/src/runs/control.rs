//! spark-submit's `--kill` and `--status`, for `[NAMESPACE:]POD` or a start of its name and `*`.
//!
//! As there, finding nothing is no failure.

use anyhow::Result;
use firepot_report::quote;
use firepot_spark::Settings;
use serde_json::Value;

use super::monitor::describe;
use crate::api::text;
use crate::pod_status::status;
use crate::{K, Kubernetes};

impl Kubernetes<'_> {
    pub fn request_status(&self, id: &str, settings: &Settings) -> Result<()> {
        let master = settings.get("spark.master").unwrap_or_default();
        quote(format!("Submitting a request for the status of submission {id} in {master}."));
        for pod in self.matching(id)? {
            quote(format!("Application status (driver): {}", describe(&pod)));
            if status(&pod).state.has_ended() {
                self.clean_up_after(&pod);
            }
        }
        Ok(())
    }

    pub fn request_kill(&self, id: &str, settings: &Settings) -> Result<()> {
        let key = format!("{K}.appKillPodDeletionGracePeriod");
        // A bare number counts seconds.
        let seconds = match settings.number::<i64>(&key) {
            Ok(seconds) => seconds,
            Err(_) => settings.milliseconds(&key)?.map(|time| time / 1000),
        };
        quote(format!(
            "Submitting a request to kill submission {id} in {}. Grace period in secs: {}",
            settings.get("spark.master").unwrap_or_default(),
            seconds.map_or("not set.".to_owned(), |seconds| seconds.to_string())
        ));
        for pod in self.matching(id)? {
            if id.ends_with('*') {
                quote(format!("Deleting driver pod: {}.", text(&pod["metadata"]["name"])));
            }
            if let Some(seconds) = seconds {
                let path = self.pod_path(&status(&pod).id)?;
                self.api.delete(&format!("{path}?gracePeriodSeconds={seconds}"))?;
                self.clean_up_after(&pod);
            } else {
                self.delete_driver(&pod)?;
            }
        }
        Ok(())
    }

    fn matching(&self, id: &str) -> Result<Vec<Value>> {
        // spark-submit takes the kubeconfig's namespace here, and not Spark's setting.
        let (namespace, name) =
            id.split_once(':').unwrap_or((self.api.client.default_namespace(), id));
        let (pods, nothing) = match name.strip_suffix('*') {
            Some(start) => {
                let mut pods = self.api.pods(namespace, "spark-role=driver")?;
                pods.retain(|pod| text(&pod["metadata"]["name"]).starts_with(start));
                (pods, "No applications found.")
            }
            None => {
                let pod = self.api.get(&self.pod_path(&format!("{namespace}:{name}"))?)?;
                (Vec::from_iter(pod), "Application not found.")
            }
        };
        if pods.is_empty() {
            quote(nothing);
        }
        Ok(pods)
    }
}
