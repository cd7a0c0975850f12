//! The driver's pod and its objects while the steps build them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::read_text;
use firepot_report::warn;
use firepot_spark::{Location, Resource, Settings, Submission};
use serde_json::{Map, Value, json};

use crate::K;
use crate::api::items;
use crate::names::Names;

pub(crate) struct Spec<'a> {
    pub submission: &'a Submission,
    pub namespace: &'a str,
    pub names: Names,
    pub pod: Value,
    /// Spark's container, which joins the pod at the end.
    pub container: Value,
    /// What the driver will read as `spark.properties`.
    pub settings: Settings,
    /// For the pod to own.
    pub objects: Vec<Value>,
}

impl<'a> Spec<'a> {
    /// Spark's feature steps, in their order. A main jar that `is_only_listed` is in `spark.jars`
    /// and not in the command.
    pub fn build(
        submission: &'a Submission,
        namespace: &'a str,
        is_only_listed: bool,
    ) -> Result<Self> {
        let mut spec = Self {
            submission,
            namespace,
            names: Names::new(submission.name()),
            pod: json!({}),
            container: json!({}),
            settings: submission.settings.clone(),
            objects: Vec::new(),
        };
        spec.load_template()?;
        spec.add_basics()?;
        spec.add_credentials()?;
        spec.add_service()?;
        spec.add_secrets()?;
        spec.add_forwarded_credentials()?;
        spec.add_volumes()?;
        spec.add_command(is_only_listed);
        spec.add_hadoop_conf()?;
        spec.add_kerberos()?;
        spec.add_executor_template()?;
        spec.add_local_folders()?;
        spec.add_files()?;
        spec.add_spark_conf();
        (spec.pod["apiVersion"], spec.pod["kind"]) = (json!("v1"), json!("Pod"));
        push(&mut spec.pod["spec"]["containers"], spec.container.clone());
        Ok(spec)
    }

    fn load_template(&mut self) -> Result<()> {
        let Some(path) = self.file("driver.podTemplateFile")? else { return Ok(()) };
        let template: Map<String, Value> = serde_saphyr::from_str(&read_text(&path)?)
            .with_context(|| format!("{} is not a pod template", path.display()))?;
        self.pod = template.into();
        let is_map = |value: &Value| value.is_object() || value.is_null();
        let mut containers = Vec::from_iter(items(&self.pod["spec"]["containers"]).cloned());
        let are_maps = containers
            .iter()
            .flat_map(|container| {
                [
                    container,
                    &container["resources"],
                    &container["resources"]["limits"],
                    &container["resources"]["requests"],
                ]
            })
            .all(is_map);
        let (spec, metadata) = (&self.pod["spec"], &self.pod["metadata"]);
        let is_pod = are_maps
            && [
                spec,
                &spec["nodeSelector"],
                metadata,
                &metadata["labels"],
                &metadata["annotations"],
            ]
            .into_iter()
            .all(is_map);
        anyhow::ensure!(is_pod, "{} is not a pod template", path.display());
        let named = self
            .get("driver.podTemplateContainerName")
            .map(|name| containers.iter().position(|container| container["name"] == name));
        if named == Some(None) {
            warn(format!(
                "{} has no container of the given name, so its first is the driver",
                path.display()
            ));
        }
        if !containers.is_empty() {
            self.container = containers.remove(named.flatten().unwrap_or(0));
        }
        self.pod["spec"]["containers"] = containers.into();
        Ok(())
    }

    /// A setting under `spark.kubernetes.`.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.submission.settings.get(&format!("{K}.{name}"))
    }

    pub fn under(&self, name: &str) -> Vec<(String, String)> {
        self.submission
            .settings
            .under(&format!("{K}.{name}."))
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect()
    }

    /// The file on this machine that a setting names.
    pub fn file(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(self.submission.settings.resources(&format!("{K}.{name}"))?.pop().and_then(client_path))
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.settings.derive(&format!("{K}.{name}"), value);
    }

    pub fn add_variable(&mut self, name: &str, value: &str) {
        push(&mut self.container["env"], json!({ "name": name, "value": value }));
    }

    /// `source` is the volume without its name, and `mount` the mount without its.
    pub fn mount(&mut self, name: &str, mut source: Value, mut mount: Value) {
        (source["name"], mount["name"]) = (name.into(), name.into());
        push(&mut self.pod["spec"]["volumes"], source);
        push(&mut self.container["volumeMounts"], mount);
    }

    /// An immutable ConfigMap or Secret; returns its name.
    pub fn add_data(
        &mut self,
        kind: &str,
        name: String,
        data: impl IntoIterator<Item = (String, String)>,
    ) -> String {
        let data: Map<String, Value> =
            data.into_iter().map(|(key, value)| (key, value.into())).collect();
        self.objects.push(json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name }, "immutable": true, "data": data }));
        name
    }

    pub fn name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.names.prefix)
    }
}

pub(crate) fn client_path(resource: Resource) -> Option<PathBuf> {
    if let Location::Client(path) = resource.location { Some(path) } else { None }
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}

pub(crate) fn put_all(map: &mut Value, pairs: impl IntoIterator<Item = (String, String)>) {
    pairs.into_iter().for_each(|(key, value)| map[key] = value.into());
}
