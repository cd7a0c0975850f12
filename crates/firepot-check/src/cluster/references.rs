//! Secrets, ConfigMaps and claims that the settings name.

use super::{K, Pods};
use crate::Finding;

struct Reference<'a> {
    /// The setting, under `spark.kubernetes.`.
    key: &'a str,
    kind: &'static str,
    name: &'a str,
    /// What a Secret must hold.
    item: Option<&'a str>,
}

pub(super) fn check(pods: &Pods) -> Vec<Finding> {
    references(pods).iter().filter_map(|reference| judge(pods, reference)).collect()
}

fn references<'a>(pods: &Pods<'a>) -> Vec<Reference<'a>> {
    let mut found = Vec::new();
    let has_driver = pods.roles().contains(&"driver");
    for (key, value) in pods.submission.settings.under("spark.kubernetes.") {
        let mut add = |kind, name, item| found.push(Reference { key, kind, name, item });
        let (role, rest) = key.split_once('.').unwrap_or_default();
        let of_pod = if pods.roles().contains(&role) { rest } else { "" };
        if key == "container.image.pullSecrets" {
            value.split(',').for_each(|name| add("Secret", name.trim(), None));
        } else if let Some(name) = of_pod.strip_prefix("secrets.") {
            add("Secret", name, None);
        } else if let Some((name, item)) =
            value.split_once(':').filter(|_| of_pod.starts_with("secretKeyRef."))
        {
            add("Secret", name, Some(item));
        } else if let Some(options) = key.strip_suffix("claimName").filter(|_| !of_pod.is_empty()) {
            // With a class and a size, Spark makes the claim itself.
            let has = |option| pods.get(&format!("{options}{option}")).is_some();
            if !(has("storageClass") && has("sizeLimit")) {
                add("PersistentVolumeClaim", value, None);
            }
        } else if has_driver
            && ["hadoop.configMapName", "kerberos.krb5.configMapName"].contains(&key)
        {
            add("ConfigMap", value, None);
        } else if has_driver && key == "kerberos.tokenSecret.name" {
            add("Secret", value, pods.get("kerberos.tokenSecret.itemKey"));
        }
    }
    // Names with `OnDemand` or `SPARK_EXECUTOR_ID` are filled in later.
    let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
    found.retain(|reference| !reference.name.is_empty() && reference.name.bytes().all(is_plain));
    found
}

fn judge(pods: &Pods, Reference { key, kind, name, item }: &Reference) -> Option<Finding> {
    let namespace = pods.namespace();
    let path = format!("/api/v1/namespaces/{namespace}/{}s/{name}", kind.to_lowercase());
    let message = match (pods.answers.to(path, None)?, item) {
        ((404, status), _) if status["details"]["name"] == *name => {
            format!("namespace `{namespace}` has no {kind} `{name}`")
        }
        ((200, secret), Some(item)) if secret["data"][item].is_null() => {
            format!("the Secret `{name}` has no key `{item}`")
        }
        _ => return None,
    };
    // Without its pull secret, a node still tries to pull.
    let is_certain = !key.ends_with("pullSecrets");
    let finding = Finding::new("missing-object", message, "create it, or correct the setting");
    Some(finding.because(format!("{K}.{key} names it")).proven(is_certain))
}
