//! A job against a YARN cluster's queues and largest container.

use firepot_spark::{DeployMode, Submission};
use serde_json::Value;

use super::answers::items;
use super::demand;
use crate::Finding;

#[derive(Default)]
pub struct YarnFacts {
    /// The cluster's largest container, in mebibytes and cores.
    pub largest: Option<(i64, i64)>,
    /// The answer to `/ws/v1/cluster/scheduler`.
    pub scheduler: String,
    /// Whether it is known that no rule places a job in another queue than the one it names.
    pub obeys_queue: bool,
}

pub fn check_yarn(submission: &Submission, facts: &YarnFacts) -> Vec<Finding> {
    let named = submission.settings.get("spark.yarn.queue");
    let answer: Value = serde_json::from_str(&facts.scheduler).unwrap_or_default();
    let root = &answer["scheduler"]["schedulerInfo"];
    let (mut findings, mut limits) = (Vec::new(), Vec::new());
    limits.extend(facts.largest.map(|largest| ("the cluster".to_owned(), largest, true)));
    // The fair scheduler makes queues as they are named.
    if root["type"] == "capacityScheduler" && (named.is_some() || facts.obeys_queue) {
        let name = named.unwrap_or("default");
        match usable_queue(name, root) {
            Ok(queue) => {
                let most = |key| queue?["maximumAllocation"][key].as_i64().filter(|most| *most > 0);
                let largest = most("memory").zip(most("vCores"));
                limits.extend(
                    largest.map(|size| (format!("queue `{name}`"), size, facts.obeys_queue)),
                );
            }
            Err(finding) => findings.push(finding.proven(facts.obeys_queue)),
        }
    }
    let first = if submission.deploy_mode == DeployMode::Cluster { "driver" } else { "yarn.am" };
    for role in [first, "executor"] {
        findings.extend(limits.iter().find_map(|(owner, largest, is_certain)| {
            Some(too_large(submission, role, owner, *largest)?.proven(*is_certain))
        }));
    }
    findings
}

/// `None` if there is no such queue yet, but the scheduler may make it.
fn usable_queue<'a>(name: &str, root: &'a Value) -> Result<Option<&'a Value>, Finding> {
    let mut all = vec![root];
    let mut next = 0;
    while let Some(queue) = all.get(next) {
        all.extend(items(&queue["queues"]["queue"]));
        next += 1;
    }
    let is_parent = |queue: &Value| queue["type"] != "capacitySchedulerLeafQueueInfo";
    let is_open = |queue: &Value| queue["state"] == "RUNNING" && !is_parent(queue);
    let path = |queue: &'a Value| queue["queuePath"].as_str().or(queue["queueName"].as_str());
    // Hadoop before 3.3 gives no paths, and its last names are unique.
    let is_named = |queue: &&&Value| match queue["queuePath"].as_str() {
        Some(path) => path == name || path.ends_with(&format!(".{name}")),
        None => queue["queueName"].as_str() == name.rsplit('.').next(),
    };
    let may_create = |queue: &&Value| {
        queue["autoCreateChildQueueEnabled"] == true
            || queue["autoCreationEligibility"].as_str().is_some_and(|kind| kind != "off")
    };
    let problem = match all.iter().filter(is_named).max_by_key(|queue| is_open(queue)) {
        Some(queue) if is_open(queue) => return Ok(Some(queue)),
        Some(queue) if is_parent(queue) => format!("queue `{name}` only holds other queues"),
        Some(_) => format!("queue `{name}` is stopped"),
        None if all.iter().any(may_create) => return Ok(None),
        None => format!("the cluster has no queue `{name}`"),
    };
    let open = all.iter().filter(|queue| is_open(queue)).filter_map(|queue| path(queue));
    let evidence = format!("open queues: {}", Vec::from_iter(open.take(20)).join(", "));
    Err(Finding::new("unusable-queue", problem, "pass another --queue").because(evidence))
}

fn too_large(
    submission: &Submission,
    role: &str,
    owner: &str,
    (most_memory, most_cores): (i64, i64),
) -> Option<Finding> {
    let cores = submission.settings.number(&format!("spark.{role}.cores")).ok()?.unwrap_or(1);
    let (key, needed, most, unit) = match demand::mebibytes(submission, role)? {
        memory if memory > most_memory => ("memory", memory, most_memory, "MiB, overhead included"),
        _ if cores > most_cores => ("cores", cores, most_cores, "cores"),
        _ => return None,
    };
    let who = role.replace("yarn.am", "ApplicationMaster");
    let finding = Finding::new(
        "container-too-large",
        format!("the {who} needs {needed} {unit}"),
        format!("lower spark.{role}.{key}, or use a --queue that allows more"),
    );
    Some(finding.because(format!("{owner} allows a container {most} at most")))
}

#[test]
fn a_queue_must_be_an_open_leaf_unless_it_can_be_made() {
    use serde_json::json;
    let leaf = |name: &str, state| json!({ "type": "capacitySchedulerLeafQueueInfo", "queueName": name, "queuePath": format!("root.team.{name}"), "state": state });
    let team = json!({ "queuePath": "root.team", "state": "RUNNING", "queues": { "queue": [leaf("a", "RUNNING"), leaf("b", "STOPPED")] } });
    let mut root = json!({ "queuePath": "root", "queues": { "queue": [team] } });
    let problem = |name, root: &Value| usable_queue(name, root).err().map(|found| found.message);
    assert_eq!([problem("a", &root), problem("root.team.a", &root)], [None, None]);
    for (name, expected) in [("b", "is stopped"), ("team", "only holds"), ("c", "has no queue")] {
        assert!(problem(name, &root).unwrap().contains(expected), "{name}");
    }
    root["autoCreationEligibility"] = "flexible".into();
    assert_eq!(problem("root.c", &root), None);
}
