//! Whether the namespace would take the job's pods. The API server is asked by dry runs, since it
//! alone knows quota scopes and defaults, and answers even those who may not read a quota.

use serde_json::{Value, json};

use super::demand::{self, quantity};
use super::{K, Pods};
use crate::Finding;

pub(super) fn missing_namespace(pods: &Pods) -> Option<Finding> {
    let namespace = pods.namespace();
    refusal(pods, &["executor"])
        .filter(|text| *text == format!("namespaces \"{namespace}\" not found"))?;
    let finding = Finding::new(
        "missing-object",
        format!("there is no namespace `{namespace}`"),
        format!("create it, or correct {K}.namespace"),
    );
    Some(finding.because("Kubernetes refused a dry run of a pod in it").proven(true))
}

pub(super) fn check(pods: &Pods) -> Vec<Finding> {
    let of_role = |role: &&str| judge(pods, role, refusal(pods, &[role])?);
    let mut findings = Vec::from_iter(pods.roles().iter().filter_map(of_role));
    // A driver that fills the quota waits for ever for its first executor.
    let together = refusal(pods, pods.roles()).filter(|text| exceeds_whole_quota(text));
    if let Some(text) = together.filter(|_| findings.is_empty()) {
        let message = "the quota cannot hold the driver and one executor together";
        let is_certain = !pods.roles().iter().any(|role| pods.has_template(role));
        let finding = Finding::new("pod-refused", message, LESS).because(reason(text));
        findings.push(finding.proven(is_certain));
    }
    findings
}

const LESS: &str = "ask for less memory or fewer cores, or have the namespace's limit raised";

fn judge(pods: &Pods, role: &str, text: &str) -> Option<Finding> {
    let (says, is_plain) = (|words| text.contains(words), !pods.has_template(role));
    let refused = |fix: String| {
        let message = format!("namespace `{}` refuses the {role}'s pod", pods.namespace());
        Finding::new("pod-refused", message, fix).because(reason(text))
    };
    if says("error looking up service account") && says("not found") {
        let finding = Finding::new(
            "missing-object",
            format!(
                "namespace `{}` has no service account `{}`",
                pods.namespace(),
                pods.account(role)?
            ),
            format!(
                "correct {K}.authenticate.{role}.serviceAccountName; `firepot init --print kubernetes` prints an account"
            ),
        );
        Some(finding.because(reason(text)).proven(true))
    } else if says("exceeded quota") {
        // Executors wait for room that other jobs have taken, but a driver is not tried again.
        let is_lasting = exceeds_whole_quota(text);
        (is_lasting || role == "driver")
            .then(|| refused(LESS.into()).proven(is_lasting && is_plain))
    } else if says(" usage per Container") || says(" usage per Pod") && is_plain {
        let fix = format!(
            "fit spark.{role}.memory and {K}.{role}.{{request,limit}}.cores to the LimitRange"
        );
        (is_plain || says("maximum memory")).then(|| refused(fix).proven(true))
    } else if is_plain
        && (says("must specify limits.cpu") || says("less than or equal to cpu limit"))
    {
        Some(refused(format!("set {K}.{role}.limit.cores, to the request or more")).proven(true))
    } else if is_plain && (says("violates PodSecurity") || says("must specify")) {
        Some(refused(format!("add what is missing with {K}.{role}.podTemplateFile")).proven(true))
    } else {
        // A webhook may object to what only the stand-in lacks.
        None
    }
}

/// Without the stand-in's name.
fn reason(text: &str) -> &str {
    text.split_once(": ").map_or(text, |(_, reason)| reason)
}

/// Reads `exceeded quota: NAME, requested: a=1,b=2, used: ..., limited: ...`.
fn exceeds_whole_quota(text: &str) -> bool {
    let amounts = |label| {
        let list = text.split_once(label).unwrap_or_default().1.split(", ").next();
        let pairs = list.unwrap_or_default().split(',').filter_map(|pair| pair.split_once('='));
        pairs.map(|(_, amount)| quantity(amount))
    };
    amounts("requested: ")
        .zip(amounts("limited: "))
        .any(|(asked, most)| most.is_some() && asked > most)
}

/// Why a pod with a container for each of the roles is refused.
fn refusal<'a>(pods: &Pods<'a>, roles: &[&str]) -> Option<&'a str> {
    let containers = roles.iter().map(|role| container(pods, role)).collect::<Option<Vec<_>>>()?;
    let mut labels = json!({ "spark-role": roles[0] });
    for (name, value) in pods.submission.settings.under(&format!("{K}.{}.label.", roles[0])) {
        labels[name] = value.replace(['{', '}'], "").into();
    }
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "generateName": "firepot-check-", "labels": labels },
        "spec": { "restartPolicy": "Never", "serviceAccountName": pods.account(roles[0]), "containers": containers },
    });
    let path = format!("/api/v1/namespaces/{}/pods?dryRun=All", pods.namespace());
    pods.answers.to(path, Some(pod)).filter(|(status, _)| *status >= 400)?.1["message"].as_str()
}

fn container(pods: &Pods, role: &str) -> Option<Value> {
    let memory = format!("{}Mi", demand::mebibytes(pods.submission, role)?);
    let mut limits = json!({ "memory": memory });
    if let Some(cores) = pods.get(&format!("{role}.limit.cores")) {
        limits["cpu"] = cores.into();
    }
    let requests = json!({ "memory": memory, "cpu": demand::cores(pods.submission, role) });
    let image = pods.get(&format!("{role}.container.image")).or(pods.get("container.image"));
    Some(json!({
        "name": format!("spark-kubernetes-{role}"),
        "image": image.unwrap_or("spark"),
        "resources": { "requests": requests, "limits": limits },
    }))
}

#[test]
fn a_full_quota_is_told_from_a_small_one() {
    let text = |asked| {
        format!(
            "exceeded quota: q, requested: cpu=1,memory={asked}, used: cpu=2,memory=1Gi, limited: cpu=2,memory=2Gi"
        )
    };
    assert!(exceeds_whole_quota(&text("2049Mi")) && !exceeds_whole_quota(&text("2Gi")));
    assert!(!exceeds_whole_quota("forbidden"));
}
