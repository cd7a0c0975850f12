//! Runs as their driver pods. A run's id is `namespace:pod`, as for `spark-submit --status`.

mod control;
mod monitor;
mod records;
mod watch;

use std::cmp::Reverse;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use firepot_report::{WithHint, interrupt, refuse, step};
use firepot_spark::{Record, RunState, RunStatus, Runs, Whose};
use futures::io::AllowStdIo;
use serde_json::Value;

use self::watch::Watcher;
use crate::Kubernetes;
use crate::api::{RUNTIME, path};
use crate::log::LogStream;
use crate::manager::TAG_LABEL;
use crate::names::is_name;
use crate::pod_status::{driver_container, status};

type Relay<'a> = Option<(firepot_spark::LogStream, &'a mut dyn Write)>;

impl Kubernetes<'_> {
    fn pod_path(&self, id: &str) -> Result<String> {
        match id.split_once(':').unwrap_or((&self.namespace, id)) {
            (namespace, pod) if is_name(namespace) && is_name(pod) => {
                Ok(path(namespace, &format!("pods/{pod}")))
            }
            _ => {
                refuse!("`{id}` is not a run on Kubernetes"; "ids look like NAMESPACE:POD; `firepot list` shows them")
            }
        }
    }

    fn pod(&self, id: &str) -> Result<Value> {
        match self.api.get(&self.pod_path(id)?)? {
            Some(pod) => Ok(pod),
            None => refuse!("there is no pod {id}"; "`firepot list` shows the namespace's runs"),
        }
    }

    fn log_path(&self, id: &str, pod: &Value) -> Result<String> {
        Ok(format!("{}/log?container={}", self.pod_path(id)?, driver_container(pod)))
    }

    /// Copies what the driver serves on `port`, through the API server.
    pub fn read_from_driver(&self, id: &str, port: u16, out: &mut dyn Write) -> Result<()> {
        let request =
            http::Request::get(format!("{}:{port}/proxy/", self.pod_path(id)?)).body(Vec::new())?;
        let copy = async {
            let body = self.api.client.request_stream(request).await?;
            anyhow::Ok(futures::io::copy_buf(body, &mut AllowStdIo::new(out)).await?)
        };
        let copied = RUNTIME.block_on(copy).with_context(|| format!("cannot read from {id}"));
        copied.map(drop).with_hint("you need the right to `get` pods/proxy in that namespace")
    }

    fn read_log(&self, log: &mut LogStream, path: &str, out: &mut dyn Write) -> Result<()> {
        while !log.relay(&self.api, path, Duration::from_secs(1), out)? && !interrupt::requested() {
        }
        Ok(())
    }
}

impl Runs for Kubernetes<'_> {
    fn status(&self, id: &str) -> Result<RunStatus> {
        Ok(status(&self.pod(id)?))
    }

    fn list(&self, tag: Option<&str>) -> Result<Vec<RunStatus>> {
        let selector = tag.map_or("spark-role=driver".to_owned(), |tag| {
            format!("spark-role=driver,{TAG_LABEL}={tag}")
        });
        let mut runs =
            Vec::from_iter(self.api.pods(&self.namespace, &selector)?.iter().map(status));
        runs.sort_by_key(|run| Reverse(run.submitted_at));
        Ok(runs)
    }

    /// Deletes the driver's pod, and with it all that it owns.
    fn kill(&self, id: &str) -> Result<RunStatus> {
        let pod = self.pod(id)?;
        if pod["metadata"]["labels"]["spark-role"] != "driver" {
            refuse!("{id} is not a Spark driver"; "`firepot list` shows the namespace's runs");
        }
        self.delete_driver(&pod)?;
        let before = status(&pod);
        Ok(if before.state.has_ended() {
            before
        } else {
            RunStatus { state: RunState::Killed, diagnostics: String::new(), hint: None, ..before }
        })
    }

    /// Kubernetes keeps both streams in one log.
    fn logs(
        &self,
        id: &str,
        _: firepot_spark::LogStream,
        _: Option<u64>,
        out: &mut dyn Write,
    ) -> Result<()> {
        self.read_log(&mut LogStream::default(), &self.log_path(id, &self.pod(id)?)?, out)
    }

    fn records(&self, id: &str, whose: Whose) -> Result<Vec<Record>> {
        self.read_records(id, whose)
    }

    fn follow(&self, id: &str, relay: Relay) -> Result<RunStatus> {
        let mut is_running = false;
        let mut see = |pod: &Value| {
            if !is_running && status(pod).state == RunState::Running {
                is_running = true;
                step(format!("{id} is running"));
            }
        };
        self.watch(id, Watcher { relay, gives_up: true, see: &mut see })
    }
}
