//! Watching a driver's pod to its end, or until it is clear that it cannot start.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use firepot_report::scheduler::defuse;
use firepot_report::{Pace, causes, interrupt, warn};
use firepot_spark::{RunState, RunStatus};
use serde_json::Value;

use super::Relay;
use crate::api::{items, path, text};
use crate::driver::APP_ID_LABEL;
use crate::log::LogStream;
use crate::pod_status::{Obstacle, container_state, obstacle, status};
use crate::{K, Kubernetes};

/// For an API server that restarts or a network that drops.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
const CHECK_EXECUTORS: Duration = Duration::from_secs(5);

pub(super) struct Watcher<'a, 'b> {
    pub relay: Relay<'a>,
    /// Whether to return early from a run that cannot start.
    pub gives_up: bool,
    /// Is shown the pod each time that it is read.
    pub see: &'b mut dyn FnMut(&Value),
}

impl Kubernetes<'_> {
    pub(super) fn watch(&self, id: &str, watcher: Watcher) -> Result<RunStatus> {
        let Watcher { mut relay, gives_up, see } = watcher;
        let mut pod = self.pod(id)?;
        see(&pod);
        let (pod_path, log_path) = (self.pod_path(id)?, self.log_path(id, &pod)?);
        let (mut log, pace) = (LogStream::default(), Pace::new(relay.is_some()));
        let (mut last_look, mut blocked) = (Instant::now(), None::<(Instant, Obstacle)>);
        while !status(&pod).state.has_ended() && !interrupt::requested() {
            let is_running = status(&pod).state == RunState::Running;
            // The list of executors can be long, and in a run of hours it seldom has news.
            let rest =
                if blocked.is_some() && gives_up { Duration::ZERO } else { pace.elapsed() / 5 };
            let looks = last_look.elapsed() > CHECK_EXECUTORS.max(rest);
            let found = obstacle(&pod, "driver");
            if looks || found.is_some() {
                last_look = Instant::now();
                let found = found.or_else(|| {
                    if is_running { self.executor_obstacle(&pod) } else { self.mount_failure(&pod) }
                });
                if let Some(first) = found
                    .as_ref()
                    .filter(|found| blocked.is_none() && !(found.is_hopeless && gives_up))
                {
                    warn(format!("waiting: {}", defuse(&first.cause, "")));
                }
                blocked = found.map(|found| (blocked.map_or(last_look, |(since, _)| since), found));
            }
            if let Some((_, obstacle)) = blocked.take_if(|(since, obstacle)| {
                gives_up && (obstacle.is_hopeless || since.elapsed() > self.start_timeout)
            }) {
                return Ok(RunStatus {
                    diagnostics: obstacle.cause,
                    hint: Some(obstacle.hint),
                    ..status(&pod)
                });
            }
            // Asking anew each time, unlike a watch, has no state to lose with a connection.
            let streamed = relay.as_mut().filter(|_| is_running).map(|(_, out)| {
                log.relay(&self.api, &format!("{log_path}&follow=true"), pace.pause(), *out)
            });
            if !matches!(streamed, Some(Ok(false))) {
                pace.sleep();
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
            see(&pod);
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
        let executors = self.api.pods(text(&driver["metadata"]["namespace"]), &selector).ok()?;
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
