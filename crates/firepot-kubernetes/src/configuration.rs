//! The ConfigMaps: Hadoop's settings, the executors' template, and Spark's own configuration.

use std::collections::BTreeMap;
use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use firepot_content::{list_folder, read_text, unique_name};
use firepot_report::{refuse, warn};
use firepot_spark::properties;
use serde_json::json;

use crate::K;
use crate::spec::{Spec, file_name};

pub(crate) const PROPERTIES_PATH: &str = "/opt/spark/conf/spark.properties";
pub(crate) const PROPERTIES_FILE: &str = "spark.properties";
pub(crate) const CONF_VOLUME: &str = "spark-conf-volume-driver";
const SPARK_FOLDER: &str = "/opt/spark/conf";
const HADOOP_FOLDER: &str = "/opt/hadoop/conf";
const TEMPLATE_FOLDER: &str = "/opt/spark/pod-template";
const LARGEST_MAP: usize = 1 << 20;

impl Spec<'_> {
    pub fn add_hadoop_conf(&mut self) -> Result<()> {
        let map = match (
            self.submission.environment.path("HADOOP_CONF_DIR"),
            self.get("hadoop.configMapName"),
        ) {
            (None, None) => return Ok(()),
            (Some(_), Some(_)) => {
                refuse!("both HADOOP_CONF_DIR and {K}.hadoop.configMapName are set"; "unset one")
            }
            (None, Some(name)) => json!({ "name": name }),
            (Some(folder), None) => {
                let read = |path: &std::path::PathBuf| {
                    Some((
                        file_name(path),
                        String::from_utf8_lossy(&fs::read(path).ok()?).into_owned(),
                    ))
                };
                let files: Vec<(String, String)> =
                    list_folder(&folder).iter().filter_map(read).collect();
                let items = Vec::from_iter(
                    files.iter().map(|(name, _)| json!({ "key": name, "path": name })),
                );
                json!({ "name": self.add_data("ConfigMap", self.name("hadoop-config"), files), "items": items })
            }
        };
        if self.submission.runtime.line >= (3, 5) {
            self.set("executor.hadoopConfigMapName", map["name"].as_str().unwrap_or_default());
        }
        self.mount(
            "hadoop-properties",
            json!({ "configMap": map }),
            json!({ "mountPath": HADOOP_FOLDER }),
        );
        self.add_variable("HADOOP_CONF_DIR", HADOOP_FOLDER);
        Ok(())
    }

    pub fn add_executor_template(&mut self) -> Result<()> {
        let Some(path) = self.file("executor.podTemplateFile")? else { return Ok(()) };
        let (key, file) = ("podspec-configmap-key", "pod-spec-template.yml");
        let name = self.add_data(
            "ConfigMap",
            self.name("driver-podspec-conf-map"),
            [(key.to_owned(), read_text(&path)?)],
        );
        let source =
            json!({ "configMap": { "name": name, "items": [{ "key": key, "path": file }] } });
        self.mount("pod-template-volume", source, json!({ "mountPath": TEMPLATE_FOLDER }));
        self.set("executor.podTemplateFile", format!("{TEMPLATE_FOLDER}/{file}"));
        Ok(())
    }

    /// Last, since it holds the settings that the other steps made.
    pub fn add_spark_conf(&mut self) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        self.settings.derive("spark.app.submitTime", now.as_millis().to_string());
        let text =
            properties::write(self.settings.iter().map(|(key, setting)| (key, &*setting.value)));
        let mut files = self.spark_conf_files(LARGEST_MAP.saturating_sub(text.len() + 1024));
        files.insert(PROPERTIES_FILE.to_owned(), text);
        let items = Vec::from_iter(
            files.keys().map(|name| json!({ "key": name, "path": name, "mode": 0o644 })),
        );
        files.insert(format!("{K}.namespace"), self.namespace.to_owned());
        let name =
            self.add_data("ConfigMap", format!("spark-drv-{}-conf-map", unique_name()), files);
        self.add_variable("SPARK_CONF_DIR", SPARK_FOLDER);
        self.mount(
            CONF_VOLUME,
            json!({ "configMap": { "name": name, "items": items } }),
            json!({ "mountPath": SPARK_FOLDER }),
        );
    }

    /// The text files of the client's conf folder, smallest first while there is room.
    fn spark_conf_files(&self, mut room: usize) -> BTreeMap<String, String> {
        let is_for_client = |name: &str| {
            [".template", ".gz", ".zip", ".jar", ".tar"].iter().any(|suffix| name.ends_with(suffix))
                || name.starts_with("spark")
                    && (name.ends_with("conf") || name.ends_with("properties"))
        };
        let paths =
            list_folder(&self.submission.environment.path("SPARK_CONF_DIR").unwrap_or_default());
        let wanted = paths.iter().filter(|path| !is_for_client(&file_name(path)));
        let mut files = Vec::from_iter(
            wanted.filter_map(|path| Some((file_name(path), fs::read_to_string(path).ok()?))),
        );
        files.sort_by_key(|(_, text)| text.len());
        files.retain(|(name, text)| match room.checked_sub(name.len() + text.len()) {
            Some(left) => {
                room = left;
                true
            }
            None => {
                warn(format!("{name} of Spark's conf folder is left out, since a ConfigMap holds 1 MiB at most"));
                false
            }
        });
        files.into_iter().collect()
    }
}
