//! Removing what must not outlive a run.

use anyhow::Result;
use firepot_report::{causes, warn};
use serde_json::Value;

use crate::Kubernetes;
use crate::api::{items, path, text};
use crate::secrets::FILES_VOLUME;

impl Kubernetes<'_> {
    /// With all that the pod owns.
    pub(crate) fn delete_driver(&self, pod: &Value) -> Result<()> {
        let (namespace, name) =
            (text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"]));
        self.api.delete(&path(namespace, &format!("pods/{name}"))).map(drop)
    }

    /// The pod stays for its log and result, but `--files` must not outlive the run.
    pub(crate) fn clean_up_after(&self, pod: &Value) {
        let volumes =
            items(&pod["spec"]["volumes"]).filter(|volume| volume["name"] == FILES_VOLUME);
        for source in volumes.flat_map(|volume| items(&volume["projected"]["sources"])) {
            let secret = path(
                text(&pod["metadata"]["namespace"]),
                &format!("secrets/{}", text(&source["secret"]["name"])),
            );
            if let Err(error) = self.api.delete(&secret) {
                warn(format!(
                    "a file stays until the driver's pod is deleted: {}",
                    causes(&error).join(": ")
                ));
            }
        }
    }
}
