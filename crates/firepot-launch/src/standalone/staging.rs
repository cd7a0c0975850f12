//! `--files` and `--archives` on their way to a worker. They may hold secrets, so they are no
//! pieces: each run's lie in a folder beside the pieces, which goes when its driver has ended.

use std::io::{self, Read};

use anyhow::Result;
use firepot_content::{
    Blob, Item, SWEEP_INTERVAL, is_abandoned, time_in_name, unique_name, unix_time,
};
use firepot_hadoop::explain_failure;
use firepot_report::{transfer, warn};
use firepot_spark::{Location, Resource, Shipment, Url};
use firepot_store::Holder;

use crate::named_store::NamedStore;

const STAGING: &str = "staging";
/// The file that names the driver.
const RECORD: &str = "driver";

impl NamedStore {
    /// Returns the run's folder, and points the resources into it.
    pub(super) fn stage(
        &self,
        resources: Vec<&mut Resource>,
        shipment: &mut Shipment,
    ) -> Result<Url> {
        let folder = self.root.join(STAGING).join(&format!("{}-{}", unix_time(), unique_name()));
        let mut staged = Vec::new();
        for (index, resource) in resources.into_iter().enumerate() {
            let url = |blob: &Blob| folder.join(&format!("{index}/{}", blob.name));
            staged.extend(resource.blob()?.map(|blob| (url(&blob), blob, resource)));
        }
        let progress = transfer("staging", staged.iter().map(|(_, blob, _)| blob.size).sum());
        for (url, blob, _) in &staged {
            if let Err(error) = self.files.write(&url.path, blob, progress.as_ref()) {
                self.unstage(&folder.path);
                return Err(explain_failure(error, "write to", &folder));
            }
        }
        for (url, blob, resource) in staged {
            shipment.count_sent(blob.size);
            resource.location = Location::Remote(url);
        }
        Ok(folder)
    }

    pub(super) fn record_driver(&self, folder: &Url, driver: &Holder) -> Result<()> {
        let record = Blob::from_bytes(RECORD, serde_json::to_vec(driver)?);
        let written = self.files.write(&folder.join(RECORD).path, &record, &());
        written.map_err(|error| explain_failure(error, "write to", folder))
    }

    pub(super) fn unstage(&self, folder: &str) {
        if let Err(error) = self.files.delete(folder) {
            warn(format!("cannot delete {}: {error}", self.root.with_path(folder)));
        }
    }

    /// Deletes the folders of drivers that have ended, and of submissions that broke off.
    pub(super) fn clear_staging(
        &self,
        has_ended: impl Fn(&Holder) -> bool,
        dry_run: bool,
    ) -> io::Result<Vec<Item>> {
        let mut cleared = Vec::new();
        for folder in self.files.list(&self.root.join(STAGING).path)? {
            let mut record = Vec::new();
            match self.files.open(&format!("{}/{RECORD}", folder.path)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
                file => file?.read_to_end(&mut record)?,
            };
            let is_over = match serde_json::from_slice(&record) {
                Ok(driver) => has_ended(&driver),
                Err(_) => is_abandoned(folder.name(), SWEEP_INTERVAL),
            };
            if is_over {
                let (name, size) = (folder.name(), self.files.measure(&folder)?);
                cleared.push(Item::new(STAGING, name, size, time_in_name(name)));
                if !dry_run {
                    self.unstage(&folder.path);
                }
            }
        }
        Ok(cleared)
    }
}
