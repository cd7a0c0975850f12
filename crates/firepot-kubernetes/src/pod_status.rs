//! What a driver's pod says about its run.

use firepot_spark::{RunState, RunStatus};
use jiff::Timestamp;
use serde_json::Value;

use crate::K;
use crate::api::{items, text};

/// Waiting for any of these never ends by itself.
const HOPELESS: [&str; 5] = [
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "CreateContainerConfigError",
    "CreateContainerError",
];

/// Spark's own container, whatever a template calls it and whatever was injected beside it.
pub(crate) fn driver_container(pod: &Value) -> &str {
    let is_sparks = |container: &&Value| {
        items(&container["env"]).any(|variable| variable["name"] == "SPARK_APPLICATION_ID")
    };
    items(&pod["spec"]["containers"])
        .find(is_sparks)
        .map_or(crate::driver::CONTAINER, |container| text(&container["name"]))
}

pub(crate) fn container_state(pod: &Value) -> &Value {
    let status = items(&pod["status"]["containerStatuses"])
        .find(|status| status["name"] == driver_container(pod));
    status.map_or(&Value::Null, |status| &status["state"])
}

/// Why the pod has not started, and the fix.
pub(crate) struct Obstacle {
    pub is_hopeless: bool,
    pub cause: String,
    pub hint: String,
}

pub(crate) fn obstacle(pod: &Value, role: &str) -> Option<Obstacle> {
    let statuses = items(&pod["status"]["containerStatuses"])
        .chain(items(&pod["status"]["initContainerStatuses"]));
    if let Some(waiting) = statuses
        .map(|status| &status["state"]["waiting"])
        .find(|waiting| HOPELESS.contains(&text(&waiting["reason"])))
    {
        let hint = match text(&waiting["reason"]).contains("Image") {
            true => format!(
                "check the image's name as the nodes see it; for a private registry set {K}.container.image.pullSecrets, which `firepot init --print kubernetes` shows how to make"
            ),
            false => {
                "create the Secret or ConfigMap that it names, or correct the setting".to_owned()
            }
        };
        return Some(Obstacle {
            is_hopeless: true,
            cause: format!("{}: {}", text(&waiting["reason"]), text(&waiting["message"])),
            hint,
        });
    }
    let unschedulable = items(&pod["status"]["conditions"])
        .find(|condition| condition["reason"] == "Unschedulable")?;
    Some(Obstacle {
        is_hopeless: false,
        cause: format!("no node can take the {role}: {}", text(&unschedulable["message"])),
        hint: format!(
            "ask for less with --{role}-memory or --{role}-cores, or check the node selectors and tolerations"
        ),
    })
}

pub(crate) fn status(pod: &Value) -> RunStatus {
    let (metadata, container) = (&pod["metadata"], container_state(pod));
    let ended = &container["terminated"];
    let exit_code = ended["exitCode"].as_i64();
    let state = match (exit_code, text(&pod["status"]["phase"])) {
        (Some(0), _) => RunState::Succeeded,
        _ if !metadata["deletionTimestamp"].is_null() => RunState::Killed,
        (Some(_), _) | (_, "Failed") => RunState::Failed,
        _ if container["running"].is_object() => RunState::Running,
        _ => RunState::Accepted,
    };
    let (diagnostics, hint) = match (state, obstacle(pod, "driver")) {
        (RunState::Accepted, Some(obstacle)) => (obstacle.cause, Some(obstacle.hint)),
        (RunState::Failed, _) if ended["reason"] == "OOMKilled" => (
            "OOMKilled: the driver used more memory than its pod's limit".to_owned(),
            Some("raise spark.driver.memoryOverhead, which must cover Python and all else outside the JVM's heap".to_owned()),
        ),
        (RunState::Failed, _) => {
            let exited = exit_code.map(|code| format!("the driver exited with code {code}")).unwrap_or_default();
            ([&*exited, text(&ended["message"]), text(&pod["status"]["message"])].join("\n").trim().to_owned(), None)
        }
        _ => (String::new(), None),
    };
    let milliseconds =
        |time: &Value| text(time).parse::<Timestamp>().ok().map(|time| time.as_millisecond());
    let mut variables =
        items(&pod["spec"]["containers"]).flat_map(|container| items(&container["env"]));
    RunStatus {
        id: format!("{}:{}", text(&metadata["namespace"]), text(&metadata["name"])),
        name: text(&metadata["labels"]["spark-app-name"]).to_owned(),
        user: variables
            .find(|variable| variable["name"] == "SPARK_USER")
            .map(|user| text(&user["value"]).to_owned())
            .unwrap_or_default(),
        queue: text(&metadata["namespace"]).to_owned(),
        submitted_at: milliseconds(&metadata["creationTimestamp"]),
        ended_at: milliseconds(&ended["finishedAt"]),
        url: None,
        exit_code: exit_code.and_then(|code| code.try_into().ok()),
        state,
        diagnostics,
        hint,
    }
}
