//! Whether the submitter and the driver may do what this job needs, by access reviews.

use firepot_spark::{DeployMode, Location};
use serde_json::{Value, json};

use super::{K, Pods};
use crate::Finding;

/// A verb, a resource, and whether the job fails without the right.
type Right = (&'static str, &'static str, bool);

pub(super) fn check(pods: &Pods) -> Vec<Finding> {
    let has_own_login =
        ["oauthToken", "clientKeyFile", "mounted.oauthTokenFile", "mounted.clientKeyFile"]
            .iter()
            .any(|name| pods.get(&format!("authenticate.driver.{name}")).is_some());
    let findings = match pods.submission.deploy_mode {
        DeployMode::Client => vec![judge(pods, None, &of_driver(pods))],
        DeployMode::Cluster => {
            let account = pods.account("driver").filter(|_| !has_own_login);
            let of_account = account.and_then(|name| judge(pods, Some(name), &of_driver(pods)));
            vec![judge(pods, None, &of_submitter(pods)), of_account]
        }
    };
    findings.into_iter().flatten().collect()
}

fn of_driver(pods: &Pods) -> Vec<Right> {
    let is_in_pod = pods.submission.deploy_mode == DeployMode::Cluster;
    let mut rights = vec![
        ("create", "pods", true),
        ("get", "pods", is_in_pod),
        ("list", "pods", false),
        ("watch", "pods", false),
        ("deletecollection", "pods", false),
    ];
    if pods.get("executor.disableConfigMap") != Some("true") {
        rights.push(("create", "configmaps", true));
    }
    let mut volumes = pods.submission.settings.under("spark.kubernetes.executor.volumes.");
    if volumes.any(|(key, _)| key.ends_with(".options.storageClass")) {
        rights.push(("create", "persistentvolumeclaims", false));
    }
    rights
}

fn of_submitter(pods: &Pods) -> Vec<Right> {
    let app = &pods.submission.app;
    let mut resources = vec!["pods", "services", "configmaps"];
    let mut files = app.files.iter().chain(&app.archives);
    if files.any(|file| matches!(file.location, Location::Client(_)))
        && pods.get("file.upload.path").is_none()
    {
        resources.push("secrets");
    }
    if pods.submission.runtime.line >= (4, 2)
        && pods.get("driver.pod.excludedFeatureSteps").is_none()
    {
        resources.push("networkpolicies");
    }
    resources.into_iter().map(|resource| ("create", resource, true)).collect()
}

fn group(resource: &str) -> &'static str {
    if resource == "networkpolicies" { "networking.k8s.io" } else { "" }
}

/// Of a service account, or else of whoever asks.
fn is_denied(pods: &Pods, account: Option<&str>, (verb, resource, _): &Right) -> bool {
    let namespace = pods.namespace();
    let kind = if account.is_some() { "SubjectAccessReview" } else { "SelfSubjectAccessReview" };
    let wanted = json!({ "namespace": namespace, "verb": verb, "group": group(resource), "resource": resource });
    let mut spec = json!({ "resourceAttributes": wanted });
    if let Some(account) = account {
        spec["user"] = format!("system:serviceaccount:{namespace}:{account}").into();
        let own = format!("system:serviceaccounts:{namespace}");
        spec["groups"] = json!(["system:authenticated", "system:serviceaccounts", own]);
    }
    let review = json!({ "apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec });
    let path = format!("/apis/authorization.k8s.io/v1/{}s", kind.to_lowercase());
    pods.answers.to(path, Some(review)).is_some_and(|(_, review)| {
        review["status"]["allowed"] == false && review["status"]["evaluationError"].is_null()
    })
}

fn judge(pods: &Pods, account: Option<&str>, rights: &[Right]) -> Option<Finding> {
    let denied = Vec::from_iter(rights.iter().filter(|right| is_denied(pods, account, right)));
    let list =
        Vec::from_iter(denied.iter().map(|(verb, resource, _)| format!("{verb} {resource}")));
    let namespace = pods.namespace();
    let (who, subject) = match account {
        Some(name) => (
            format!("the driver's service account `{name}`"),
            json!({ "kind": "ServiceAccount", "name": name, "namespace": namespace }),
        ),
        None => ("your login".to_owned(), json!({ "kind": "User", "name": "YOUR_NAME" })),
    };
    let other =
        account.map(|_| format!("name another in {K}.authenticate.driver.serviceAccountName, or "));
    let finding = Finding::new(
        "missing-role",
        format!("{who} lacks rights in namespace `{namespace}`"),
        format!(
            "{}have this applied with `kubectl apply`:\n{}",
            other.unwrap_or_default(),
            manifests(namespace, &subject, rights)
        ),
    );
    let finding = finding.because(format!("it may not {}", list.join(", ")));
    (!denied.is_empty()).then(|| finding.proven(denied.iter().any(|(.., is_vital)| *is_vital)))
}

/// A Role and its binding, with the rights to clean up as well.
fn manifests(namespace: &str, subject: &Value, rights: &[Right]) -> String {
    let mut resources =
        vec!["pods", "pods/log", "services", "configmaps", "persistentvolumeclaims"];
    resources.extend(Vec::from_iter(
        rights.iter().map(|right| right.1).filter(|name| !resources.contains(name)),
    ));
    let mut groups = Vec::from_iter(resources.iter().map(|resource| group(resource)));
    groups.dedup();
    let name = match subject["kind"].as_str() {
        Some("User") => "spark-submitter".to_owned(),
        _ => format!("spark-driver-{}", subject["name"].as_str().unwrap_or_default()),
    };
    let head = |kind| {
        format!(
            "apiVersion: rbac.authorization.k8s.io/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: {namespace}}}"
        )
    };
    format!(
        "{}\nrules:\n- apiGroups: {groups:?}\n  resources: [{}]\n  \
         verbs: [get, list, watch, create, patch, update, delete, deletecollection]\n---\n{}\n\
         roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: {name}}}\nsubjects: [{subject}]",
        head("Role"),
        resources.join(", "),
        head("RoleBinding"),
    )
}
