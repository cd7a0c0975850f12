//! Removing what must not outlive a run.

use anyhow::Result;
use firepot_content::Item;
use firepot_hadoop::HadoopConf;
use firepot_report::{causes, warn};
use firepot_spark::{Settings, properties};
use serde_json::Value;

use crate::Kubernetes;
use crate::api::{items, path, text};
use crate::configuration::{CONF_VOLUME, PROPERTIES_FILE};
use crate::credentials::SECRET_SUFFIX;
use crate::delivery::UPLOAD_ANNOTATION;
use crate::manager::TAG_LABEL;
use crate::pod_status::status;
use crate::secrets::FILES_VOLUME;
use crate::upload::RunFolder;

fn namespace_of(pod: &Value) -> &str {
    text(&pod["metadata"]["namespace"])
}

fn tag_of(pod: &Value) -> &str {
    text(&pod["metadata"]["labels"][TAG_LABEL])
}

fn volume<'a>(pod: &'a Value, name: &str) -> &'a Value {
    items(&pod["spec"]["volumes"]).find(|volume| volume["name"] == name).unwrap_or(&Value::Null)
}

pub(crate) fn warn_of_leftovers(removal: Result<()>) {
    if let Err(error) = removal {
        warn(format!(
            "uploaded files stay until a later submission: {}",
            causes(&error).join(": ")
        ));
    }
}

impl Kubernetes<'_> {
    /// With all that the pod owns, and its uploads.
    pub(crate) fn delete_driver(&self, pod: &Value) -> Result<()> {
        // First, as the run's settings go with its pod.
        let folder = self.folder_of(pod);
        let name = text(&pod["metadata"]["name"]);
        self.api.delete(&path(namespace_of(pod), &format!("pods/{name}")))?;
        warn_of_leftovers(folder.and_then(|folder| folder.iter().try_for_each(RunFolder::delete)));
        Ok(())
    }

    /// The pod stays for its log and result, but its files and credentials must not.
    pub(crate) fn clean_up_after(&self, pod: &Value) {
        let files = items(&volume(pod, FILES_VOLUME)["projected"]["sources"])
            .map(|source| text(&source["secret"]["name"]));
        let credentials = items(&pod["spec"]["containers"])
            .flat_map(|container| items(&container["env"]))
            .map(|variable| text(&variable["valueFrom"]["secretKeyRef"]["name"]))
            .find(|name| name.ends_with(SECRET_SUFFIX));
        for secret in files.chain(credentials) {
            if let Err(error) =
                self.api.delete(&path(namespace_of(pod), &format!("secrets/{secret}")))
            {
                warn(format!(
                    "a Secret stays until the driver's pod is deleted: {}",
                    causes(&error).join(": ")
                ));
            }
        }
        let folder = self.folder_of(pod);
        warn_of_leftovers(folder.and_then(|folder| folder.iter().try_for_each(RunFolder::delete)));
    }

    fn folder_of(&self, pod: &Value) -> Result<Option<RunFolder>> {
        let named = text(&pod["metadata"]["annotations"][UPLOAD_ANNOTATION]);
        let Some(url) = RunFolder::named_by_pod(named, tag_of(pod)) else { return Ok(None) };
        if let Some(own) = self.folder.get().filter(|own| own.url == url) {
            return Ok(Some(own.clone()));
        }
        let mut settings = self.settings.clone();
        self.add_hadoop_settings_of(pod, &mut settings);
        RunFolder::open(url, &HadoopConf::for_spark(&settings, &self.environment)?).map(Some)
    }

    /// `kill` is seldom given the endpoint and the keys that the submission had.
    fn add_hadoop_settings_of(&self, pod: &Value, settings: &mut Settings) -> Option<()> {
        let name = volume(pod, CONF_VOLUME)["configMap"]["name"].as_str()?;
        let map = self.api.get(&path(namespace_of(pod), &format!("configmaps/{name}"))).ok()??;
        let pairs = properties::parse(text(&map["data"][PROPERTIES_FILE])).ok()?;
        for (key, value) in pairs.into_iter().filter(|(key, _)| key.starts_with("spark.hadoop.")) {
            settings.derive(&key, value);
        }
        Some(())
    }

    /// Deletes the uploads of runs that ended, or were deleted, with no firepot watching.
    pub(crate) fn sweep_uploads(&self, own: &RunFolder, dry_run: bool) -> Result<Vec<Item>> {
        let (neighbours, mut swept) = (own.neighbours()?, Vec::new());
        if neighbours.is_empty() {
            return Ok(swept);
        }
        let drivers = self.drivers(&self.namespace, TAG_LABEL)?;
        for neighbour in neighbours {
            let is_over = match drivers.iter().find(|pod| tag_of(pod) == neighbour.tag) {
                Some(pod) => status(pod).state.has_ended(),
                // Its pod may have been created since that list, so only a later look counts.
                None => {
                    neighbour.is_past_submission()
                        && self.drivers_tagged(&self.namespace, &neighbour.tag)?.is_empty()
                }
            };
            if is_over {
                swept.push(neighbour.item()?);
                if !dry_run {
                    neighbour.folder.delete()?;
                }
            }
        }
        Ok(swept)
    }

    pub(crate) fn drivers_tagged(&self, namespace: &str, tag: &str) -> Result<Vec<Value>> {
        self.drivers(namespace, &format!("{TAG_LABEL}={tag}"))
    }

    fn drivers(&self, namespace: &str, selector: &str) -> Result<Vec<Value>> {
        self.api.pods(namespace, &format!("spark-role=driver,{selector}"))
    }
}

/// Spark's own client has had its turn by now, unless it took this process's place.
impl Drop for Kubernetes<'_> {
    fn drop(&mut self) {
        let Some((folder, tag)) = self.folder.get().zip(self.handed_over.get()) else { return };
        warn_of_leftovers(self.drivers_tagged(&self.namespace, tag).and_then(|pods| {
            if pods.iter().all(|pod| status(pod).state.has_ended()) {
                return folder.delete();
            }
            folder.mark_submitted();
            Ok(())
        }));
    }
}
