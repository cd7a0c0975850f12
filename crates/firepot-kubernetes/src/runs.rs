//! Runs as their driver pods. A run's id is `namespace:pod`, as for `spark-submit --status`.

use std::cmp::Reverse;
use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use firepot_report::{causes, interrupt, refuse, step, warn};
use firepot_spark::{RunState, RunStatus, Runs};
use serde_json::Value;

use crate::api::{items, path, text};
use crate::driver::APP_ID_LABEL;
use crate::log::LogStream;
use crate::manager::TAG_LABEL;
use crate::names::is_name;
use crate::pod_status::{Obstacle, container_state, driver_container, obstacle, status};
use crate::{K, Kubernetes};

/// For an API server that restarts or a network that drops.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
const CHECK_EXECUTORS: Duration = Duration::from_secs(5);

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

    fn pods(&self, namespace: &str, selector: &str) -> Result<Vec<Value>> {
        let list = self
            .api
            .get(&path(namespace, &format!("pods?labelSelector={selector}")))?
            .unwrap_or_default();
        Ok(items(&list["items"]).cloned().collect())
    }

    fn log_path(&self, id: &str, pod: &Value) -> Result<String> {
        Ok(format!("{}/log?container={}", self.pod_path(id)?, driver_container(pod)))
    }

    fn read_log(&self, log: &mut LogStream, path: &str, out: &mut dyn Write) -> Result<()> {
        while !log.relay(&self.api, path, Duration::from_secs(1), out)? && !interrupt::requested() {
        }
        Ok(())
    }

    /// What keeps a pod that has a node from starting shows only in its events.
    fn mount_failure(&self, pod: &Value) -> Option<Obstacle> {
        let query = format!(
            "events?fieldSelector=reason=FailedMount,involvedObject.uid={}",
            text(&pod["metadata"]["uid"])
        );
        let events = self.api.get(&path(text(&pod["metadata"]["namespace"]), &query)).ok()??;
        // One failure may be a race that the next try won.
        let event = items(&events["items"]).rfind(|event| event["count"].as_u64() > Some(3))?;
        let hint = "create the Secret, ConfigMap or claim that it names, or correct the setting"
            .to_owned();
        Some(Obstacle { is_hopeless: false, cause: text(&event["message"]).to_owned(), hint })
    }

    /// What keeps every executor from starting, if none has.
    fn executor_obstacle(&self, driver: &Value) -> Option<Obstacle> {
        let selector = format!(
            "spark-role=executor,{APP_ID_LABEL}={}",
            text(&driver["metadata"]["labels"][APP_ID_LABEL])
        );
        let executors = self.pods(text(&driver["metadata"]["namespace"]), &selector).ok()?;
        executors
            .iter()
            .map(|executor| obstacle(executor, "executor"))
            .collect::<Option<Vec<_>>>()?
            .pop()
    }

    fn patient_pod(&self, path: &str) -> Result<Option<Value>> {
        let began = Instant::now();
        let mut failures = 0;
        loop {
            match self.api.get(path) {
                Err(error) if began.elapsed() < PATIENCE && !interrupt::requested() => {
                    failures += 1;
                    if failures == 2 {
                        warn(format!(
                            "{}; still trying, as the driver may be running",
                            causes(&error).join(": ")
                        ));
                    }
                    thread::sleep(Duration::from_millis(500));
                }
                answer => return answer,
            }
        }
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
        let mut runs = Vec::from_iter(self.pods(&self.namespace, &selector)?.iter().map(status));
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

    fn follow(&self, id: &str, mut relay: Relay) -> Result<RunStatus> {
        let mut pod = self.pod(id)?;
        let (pod_path, log_path) = (self.pod_path(id)?, self.log_path(id, &pod)?);
        let (mut log, began) = (LogStream::default(), Instant::now());
        let (mut is_running, mut last_look, mut blocked) =
            (false, began, None::<(Instant, Obstacle)>);
        while !status(&pod).state.has_ended() && !interrupt::requested() {
            if !is_running && status(&pod).state == RunState::Running {
                is_running = true;
                step(format!("{id} is running"));
            }
            let looks = last_look.elapsed() > CHECK_EXECUTORS;
            let found = obstacle(&pod, "driver");
            if looks || found.is_some() {
                last_look = Instant::now();
                let found = found.or_else(|| {
                    if is_running { self.executor_obstacle(&pod) } else { self.mount_failure(&pod) }
                });
                if let Some(first) =
                    found.as_ref().filter(|found| blocked.is_none() && !found.is_hopeless)
                {
                    warn(format!("waiting: {}", first.cause));
                }
                blocked = found.map(|found| (blocked.map_or(last_look, |(since, _)| since), found));
            }
            if let Some((_, obstacle)) = blocked.take_if(|(since, obstacle)| {
                obstacle.is_hopeless || since.elapsed() > self.start_timeout
            }) {
                return Ok(RunStatus {
                    diagnostics: obstacle.cause,
                    hint: Some(obstacle.hint),
                    ..status(&pod)
                });
            }
            // Asking anew each time, unlike a watch, has no state to lose with a connection.
            let pause =
                (began.elapsed() / 100).clamp(Duration::from_millis(100), Duration::from_secs(2));
            let streamed = relay.as_mut().filter(|_| is_running).map(|(_, out)| {
                log.relay(&self.api, &format!("{log_path}&follow=true"), pause, *out)
            });
            if !matches!(streamed, Some(Ok(false))) {
                thread::sleep(pause);
            }
            match self.patient_pod(&pod_path)? {
                Some(now) => pod = now,
                None => {
                    self.clean_up_after(&pod);
                    return Ok(RunStatus {
                        state: RunState::Killed,
                        diagnostics: "the driver's pod was deleted".to_owned(),
                        ..status(&pod)
                    });
                }
            }
        }
        let mut result = status(&pod);
        if let Some((_, out)) = relay.filter(|_| container_state(&pod)["terminated"].is_object()) {
            // The open connection may have been dropped, so a new one has the last word.
            log.close();
            if let Err(error) = self.read_log(&mut log, &log_path, out) {
                warn(format!(
                    "the driver's output may be incomplete: {}",
                    causes(&error).join(": ")
                ));
            }
        }
        if let Some(refusal) = log.forbidden.filter(|_| result.state == RunState::Failed) {
            result.diagnostics += &format!("\n{refusal}");
            result.hint = Some(format!(
                "set {K}.authenticate.driver.serviceAccountName to an account with the role that `firepot init --print kubernetes` prints"
            ));
        }
        if result.state.has_ended() {
            self.clean_up_after(&pod);
        }
        Ok(result)
    }
}
