//! Whether any node could take a pod. An autoscaler may add one, so nothing here is certain.

use serde_json::Value;

use super::answers::items;
use super::demand::{self, quantity};
use super::{K, Pods};
use crate::Finding;

/// `None` unless that is all of them; a large cluster's list takes too long.
pub(super) fn nodes<'a>(pods: &Pods<'a>) -> Option<Vec<&'a Value>> {
    let (status, list) = pods.answers.to("/api/v1/nodes?limit=100".to_owned(), None)?;
    let is_whole = list["metadata"]["continue"].as_str().is_none_or(str::is_empty);
    Some(Vec::from_iter(items(&list["items"])))
        .filter(|all| status == 200 && is_whole && !all.is_empty())
}

pub(super) fn check(pods: &Pods) -> Vec<Finding> {
    let Some(nodes) = nodes(pods) else { return Vec::new() };
    pods.roles().iter().filter_map(|role| judge(pods, role, &nodes)).collect()
}

fn judge(pods: &Pods, role: &str, nodes: &[&Value]) -> Option<Finding> {
    let settings = &pods.submission.settings;
    let prefixes = [format!("{K}.node.selector."), format!("{K}.{role}.node.selector.")];
    let labels = std::collections::BTreeMap::from_iter(
        prefixes.iter().flat_map(|prefix| settings.under(prefix)),
    );
    let chosen = Vec::from_iter(nodes.iter().filter(|node| {
        labels.iter().all(|(name, value)| node["metadata"]["labels"][name] == *value)
    }));
    let message = format!("no node can take the {role}'s pod");
    if chosen.is_empty() {
        let list = Vec::from_iter(labels.iter().map(|(name, value)| format!("{name}={value}")));
        let finding = Finding::new("no-node-fits", message, "correct the node selector");
        return Some(finding.because(format!("none has the labels {}", list.join(", "))));
    }
    let size = |node: &&&Value| {
        let amount = |name| quantity(node["status"]["allocatable"][name].as_str()?);
        Some(((amount("memory")? / 1048576.0) as i64, amount("cpu")?))
    };
    let sizes = chosen.iter().map(size).collect::<Option<Vec<_>>>()?;
    let memory = demand::mebibytes(pods.submission, role)?;
    let cores = quantity(demand::cores(pods.submission, role))?;
    if sizes.iter().any(|size| size.0 >= memory && size.1 >= cores) {
        return None;
    }
    let (most_memory, its_cores) = sizes.into_iter().max_by_key(|size| size.0)?;
    let fix = format!("lower spark.{role}.memory or {K}.{role}.request.cores");
    Some(Finding::new("no-node-fits", message, fix).because(format!(
        "it asks for {memory} MiB and {cores} cores; the largest has {most_memory} MiB and {its_cores}"
    )))
}
