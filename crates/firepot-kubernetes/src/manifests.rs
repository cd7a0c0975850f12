//! Manifests for people to apply: a SparkApplication, and what a namespace needs.

use std::collections::BTreeMap;

use anyhow::Result;
use firepot_spark::{Language, Resource, Setting, Submission};
use serde_json::{Value, json};

use crate::K;
use crate::names::Names;

/// For the Kubeflow Spark operator. Of the settings, it carries those that `keep` accepts.
pub fn operator_manifest(
    submission: &Submission,
    keep: impl Fn(&str, &Setting) -> bool,
) -> Result<String> {
    let Submission { app, settings, runtime, .. } = submission;
    let kept = settings.iter().filter(|(key, setting)| keep(key, setting));
    let mut conf: BTreeMap<&str, &str> =
        kept.map(|(key, setting)| (key, &*setting.value)).collect();
    // The operator sets these itself, from the manifest's own fields.
    let mut take = |key: &str| conf.remove(key);
    for key in ["spark.master", "spark.submit.deployMode", "spark.app.name"] {
        take(key);
    }
    let (namespace, image) =
        (take(&format!("{K}.namespace")), take(&format!("{K}.container.image")));
    let account = take(&format!("{K}.authenticate.driver.serviceAccountName"));
    let instances = take("spark.executor.instances").map(str::parse::<u32>).transpose()?;
    let list = |resources: &[Resource]| Vec::from_iter(resources.iter().map(Resource::to_string));
    let name = Some(Names::new(submission.name()).app_label)
        .filter(|name| !name.is_empty())
        .unwrap_or("spark".to_owned());
    let mut manifest = json!({
        "apiVersion": "sparkoperator.k8s.io/v1beta2",
        "kind": "SparkApplication",
        "metadata": { "name": name, "namespace": namespace },
        "spec": {
            "type": if app.language == Language::Python { "Python" } else { "Java" },
            "mode": "cluster",
            "sparkVersion": runtime.version,
            "image": image,
            "mainClass": app.main_class,
            "mainApplicationFile": app.primary.to_string(),
            "arguments": app.args,
            "deps": { "jars": list(&app.jars), "pyFiles": list(&app.py_files), "files": list(&app.files), "archives": list(&app.all_archives()) },
            "sparkConf": conf,
            "driver": { "serviceAccount": account },
            "executor": { "instances": instances },
        },
    });
    prune(&mut manifest);
    Ok(serde_saphyr::to_string(&manifest)?)
}

fn prune(value: &mut Value) {
    if let Some(map) = value.as_object_mut() {
        map.retain(|_, inner| {
            !inner.is_null() && inner.as_array().is_none_or(|list| !list.is_empty())
        });
        map.values_mut().for_each(prune);
    }
}

/// The driver's service account and role, and the command that makes a pull secret.
pub fn setup_manifest() -> &'static str {
    include_str!("setup.yaml")
}
