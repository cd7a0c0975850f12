//! What spark-submit says of a driver's pod, in the layout that Airflow parses.

use std::time::{Duration, Instant};

use anyhow::Result;
use firepot_report::scheduler::{facts, log};
use firepot_report::{causes, warn};
use firepot_spark::{Monitor, RunStatus, Submission};
use serde_json::Value;

use super::Watcher;
use crate::Kubernetes;
use crate::api::{items, text};
use crate::driver::APP_ID_LABEL;
use crate::pod_status::driver_container;

/// A sign of life for a scheduler's log. spark-submit gives one every second.
const REPEAT_PHASE: Duration = Duration::from_secs(30);

fn say(text: String) {
    log("LoggingPodStatusWatcherImpl", text);
}

pub(super) fn describe(pod: &Value) -> String {
    let (metadata, spec, status) = (&pod["metadata"], &pod["spec"], &pod["status"]);
    let labels = metadata["labels"].as_object().into_iter().flatten();
    let labels = Vec::from_iter(labels.map(|(name, value)| format!("{name} -> {}", text(value))));
    let volumes = Vec::from_iter(items(&spec["volumes"]).map(|volume| text(&volume["name"])));
    facts(
        1,
        &[
            ("pod name", text(&metadata["name"])),
            ("namespace", text(&metadata["namespace"])),
            ("labels", &labels.join(", ")),
            ("pod uid", text(&metadata["uid"])),
            ("creation time", text(&metadata["creationTimestamp"])),
            ("service account name", text(&spec["serviceAccountName"])),
            ("volumes", &volumes.join(", ")),
            ("node name", text(&spec["nodeName"])),
            ("start time", text(&status["startTime"])),
            ("phase", text(&status["phase"])),
            ("container status", &describe_containers(pod, 2)),
        ],
    )
}

fn describe_containers(pod: &Value, depth: usize) -> String {
    let mut containers = Vec::from_iter(items(&pod["status"]["containerStatuses"]));
    // Airflow believes the last exit code, which must not be a sidecar's.
    containers.sort_by_key(|container| container["name"] == driver_container(pod));
    let describe = |container: &Value| {
        let states = container["state"].as_object().into_iter().flatten();
        let (name, state) = states.last().map_or(("", &Value::Null), |(name, state)| (name, state));
        let exit_code = state["exitCode"].to_string();
        let mut all = vec![
            ("container name", text(&container["name"])),
            ("container image", text(&container["image"])),
            ("container state", name),
        ];
        let started = ("container started at", text(&state["startedAt"]));
        match name {
            "waiting" => all.push(("pending reason", text(&state["reason"]))),
            "running" => all.push(started),
            "terminated" => all.extend([
                started,
                ("container finished at", text(&state["finishedAt"])),
                ("exit code", &exit_code),
                ("termination reason", text(&state["reason"])),
            ]),
            _ => {}
        }
        facts(depth, &all)
    };
    Vec::from_iter(containers.into_iter().map(describe)).join("\n\n")
}

fn app_id(pod: &Value) -> &str {
    text(&pod["metadata"]["labels"][APP_ID_LABEL])
}

fn title(id: &str, pod: &Value, submission: &Submission) -> String {
    format!("{} with application ID {} and submission ID {id}", submission.name(), app_id(pod))
}

impl Monitor for Kubernetes<'_> {
    fn announce(&self, id: &str, submission: &Submission) -> Option<RunStatus> {
        let pod =
            self.pod(id).inspect_err(|error| warn(causes(error).join(": "))).unwrap_or_default();
        if !pod.is_null() {
            say(format!("State changed, new state: {}", describe(&pod)));
        }
        log(
            "Client",
            format!("Deployed Spark application {} into Kubernetes", title(id, &pod, submission)),
        );
        None
    }

    fn monitor(&self, id: &str, submission: &Submission) -> Result<RunStatus> {
        let (mut last, mut described, mut reported_at) =
            (Value::Null, String::new(), Instant::now());
        let mut see = |pod: &Value| {
            if last.is_null() {
                say(format!("Waiting for application {} to finish...", title(id, pod, submission)));
            }
            let now = describe(pod);
            let has_changed = now != described;
            if has_changed {
                say(format!("State changed, new state: {now}"));
                (last, described) = (pod.clone(), now);
            }
            if has_changed || reported_at.elapsed() > REPEAT_PHASE {
                let phase = text(&pod["status"]["phase"]);
                say(format!("Application status for {} (phase: {phase})", app_id(pod)));
                reported_at = Instant::now();
            }
        };
        // A batch scheduler may keep a pod pending for hours, and spark-submit waits for it.
        let gives_up = submission.settings.get("spark.firepot.kubernetes.startTimeout").is_some();
        let status = self.watch(id, Watcher { relay: None, gives_up, see: &mut see })?;
        if status.state.has_ended() {
            say(format!("Container final statuses:\n\n{}", describe_containers(&last, 1)));
            say(format!("Application {} finished", title(id, &last, submission)));
        }
        Ok(status)
    }
}
