//! The driver's volumes and its folders for Spark's scratch files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use firepot_content::unique_name;
use firepot_report::refuse;
use serde_json::{Value, json};

use crate::K;
use crate::api::{items, text};
use crate::driver::APP_ID_LABEL;
use crate::spec::{Spec, put_all};

impl Spec<'_> {
    pub fn add_volumes(&mut self) -> Result<()> {
        let all = self.under("driver.volumes");
        let kind_and_name = |key: &'_ str| key.split('.').take(2).collect::<Vec<_>>().join(".");
        let volumes: BTreeSet<String> = all.iter().map(|(key, _)| kind_and_name(key)).collect();
        for (index, volume) in volumes.iter().enumerate() {
            let options: BTreeMap<String, String> =
                self.under(&format!("driver.volumes.{volume}")).into_iter().collect();
            let (kind, name) = volume.split_once('.').unwrap_or_default();
            let required = |key: &str| {
                options
                    .get(key)
                    .with_context(|| format!("{K}.driver.volumes.{volume}.{key} is not set"))
            };
            let is_read_only = options
                .get("mount.readOnly")
                .is_some_and(|value| value.eq_ignore_ascii_case("true"));
            let source = match kind {
                "hostPath" => {
                    json!({ "path": required("options.path")?, "type": options.get("options.type").filter(|_| self.submission.runtime.line >= (4, 0)) })
                }
                "emptyDir" => {
                    json!({ "medium": options.get("options.medium"), "sizeLimit": options.get("options.sizeLimit") })
                }
                "nfs" => {
                    json!({ "path": required("options.path")?, "server": required("options.server")? })
                }
                "persistentVolumeClaim" => {
                    let claim = required("options.claimName")?
                        .replace("OnDemand", &self.name(&format!("driver-pvc-{index}")));
                    self.objects.extend(self.new_claim(&claim, volume, &options)?);
                    json!({ "claimName": claim, "readOnly": is_read_only })
                }
                _ => {
                    refuse!("Spark has no volumes of type `{kind}`"; "use hostPath, emptyDir, nfs or persistentVolumeClaim, or a pod template")
                }
            };
            let mount = json!({
                "mountPath": required("mount.path")?,
                "readOnly": is_read_only,
                "subPath": options.get("mount.subPath"),
                "subPathExpr": options.get("mount.subPathExpr"),
            });
            self.mount(name, json!({ kind: source }), mount);
        }
        Ok(())
    }

    fn new_claim(
        &self,
        name: &str,
        volume: &str,
        options: &BTreeMap<String, String>,
    ) -> Result<Option<Value>> {
        let Some((class, size)) =
            options.get("options.storageClass").zip(options.get("options.sizeLimit"))
        else {
            return Ok(None);
        };
        let is_legacy = self
            .submission
            .settings
            .boolean(&format!("{K}.legacy.useReadWriteOnceAccessMode"))?
            .unwrap_or(self.submission.runtime.line < (4, 0));
        let mut claim = json!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": { "name": name, "labels": { APP_ID_LABEL: self.names.app_id } },
            "spec": {
                "storageClassName": class,
                "accessModes": [if is_legacy { "ReadWriteOnce" } else { "ReadWriteOncePod" }],
                "resources": { "requests": { "storage": size } },
            },
        });
        put_all(
            &mut claim["metadata"]["labels"],
            self.under(&format!("driver.volumes.{volume}.label")),
        );
        put_all(
            &mut claim["metadata"]["annotations"],
            self.under(&format!("driver.volumes.{volume}.annotation")),
        );
        Ok(Some(claim))
    }

    pub fn add_local_folders(&mut self) -> Result<()> {
        let mounts = items(&self.container["volumeMounts"])
            .filter(|mount| text(&mount["name"]).starts_with("spark-local-dir-"));
        let mut folders = Vec::from_iter(mounts.map(|mount| text(&mount["mountPath"]))).join(",");
        if folders.is_empty() {
            let firepot_spark::Submission { settings, environment, .. } = self.submission;
            let named = environment.get("SPARK_LOCAL_DIRS").or(settings.get("spark.local.dir"));
            folders =
                named.map_or_else(|| format!("/var/data/spark-{}", unique_name()), String::from);
            let medium = settings
                .boolean(&format!("{K}.local.dirs.tmpfs"))?
                .and_then(|in_memory| in_memory.then_some("Memory"));
            for (folder, number) in folders.split(',').zip(1..) {
                self.mount(
                    &format!("spark-local-dir-{number}"),
                    json!({ "emptyDir": { "medium": medium } }),
                    json!({ "mountPath": folder }),
                );
            }
        }
        self.add_variable("SPARK_LOCAL_DIRS", &folders);
        Ok(())
    }
}
