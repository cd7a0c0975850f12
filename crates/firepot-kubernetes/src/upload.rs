//! Files under `spark.kubernetes.file.upload.path`, which live as long as their run.
//!
//! A run's folder is `firepot-<place>/<seconds>-<tag>`. The place stands for the cluster, the
//! namespace and the user, so that whoever lists it can ask for each run's pod by its tag.

use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use firepot_content::{Blob, Digest, Item, SWEEP_INTERVAL, map_parallel, unix_time};
use firepot_hadoop::{FileSystem, HadoopConf, Stat, explain_failure, open_file_system};
use firepot_report::{Transfer, transfer};
use firepot_spark::{App, Location, Resource, Settings, Shipment, Url};

pub(crate) const UPLOAD_KEY: &str = "spark.kubernetes.file.upload.path";
const PLACE_PREFIX: &str = "firepot-";
/// Written once the pod exists. From then on, no pod means that the run is gone.
const SUBMITTED: &str = "submitted";

#[derive(Clone)]
pub(crate) struct RunFolder {
    files: Arc<dyn FileSystem>,
    pub url: Url,
}

/// Another run's folder in the same place.
pub(crate) struct Neighbour {
    pub folder: RunFolder,
    pub tag: String,
    began: u64,
    entry: Stat,
}

impl RunFolder {
    /// As for Spark, a bare path is on this machine.
    pub fn upload_path(settings: &Settings) -> Result<Option<Url>> {
        let Some(text) = settings.get(UPLOAD_KEY) else { return Ok(None) };
        Ok(Some(match Url::parse(text) {
            Some(url) => url,
            None => Url::of_path("file", std::path::absolute(text)?),
        }))
    }

    /// Nothing is written yet.
    pub fn new(upload_path: &Url, namespace: &str, tag: &str, conf: &HadoopConf) -> Result<Self> {
        let root = conf.qualify(upload_path)?;
        let files = open_file_system(&root, conf)?;
        let place = Digest::of_key(&(namespace, files.user()));
        let url = root.join(&format!("{PLACE_PREFIX}{}/{}-{tag}", place.short(), unix_time()));
        Ok(Self { files, url })
    }

    /// The folder that a pod names. Anyone may have made that pod, so no other shape is deleted.
    pub fn named_by_pod(text: &str, tag: &str) -> Option<Url> {
        let url = Url::parse(text)?;
        let mut names = url.path.rsplit('/');
        (read_name(names.next()?)?.1 == tag && names.next()?.starts_with(PLACE_PREFIX))
            .then_some(url)
    }

    pub fn open(url: Url, conf: &HadoopConf) -> Result<Self> {
        Ok(Self { files: open_file_system(&url, conf)?, url })
    }

    /// Uploads all of `app` that is on this machine, and points it at the copies.
    pub fn send(&self, app: &mut App) -> Result<Shipment> {
        let (mut uploads, mut shipment) = (Vec::new(), Shipment::default());
        let mut place = |resource: &mut Resource, is_plain_file: bool| {
            let Some(blob) = resource.blob()? else { return anyhow::Ok(()) };
            // Spark gives an alias to archives only, so a file is uploaded under its own.
            let name = resource.alias.take_if(|_| is_plain_file).unwrap_or(blob.name.clone());
            let name = name.rsplit('/').next().unwrap_or_default();
            let url = self.url.join(&format!("{}/{name}", uploads.len()));
            resource.location = Location::Remote(url.clone());
            shipment.count_sent(blob.size);
            uploads.push((url, blob));
            Ok(())
        };
        app.list_libraries()?;
        app.code().try_for_each(|code| place(code, false))?;
        app.files.iter_mut().try_for_each(|file| place(file, true))?;
        app.archives.iter_mut().try_for_each(|archive| place(archive, false))?;
        let progress = transfer("uploading", shipment.bytes_sent);
        map_parallel(&uploads, |(url, blob)| self.write(&url.path, blob, progress.as_ref()))
            .map_err(|error| explain_failure(error, "upload to", &self.url))?;
        Ok(shipment)
    }

    fn write(&self, path: &str, blob: &Blob, progress: &dyn Transfer) -> io::Result<()> {
        if self.url.scheme != "file" {
            return self.files.write(path, blob, progress);
        }
        // The pods mount this folder and run under another uid, so the umask decides, as for Spark.
        Path::new(path).parent().into_iter().try_for_each(std::fs::create_dir_all)?;
        blob.save_as(Path::new(path)).map_err(io::Error::other)
    }

    /// Without the mark, the folder of a pod that is deleted unseen only stays longer.
    pub fn mark_submitted(&self) {
        let _ = self.write(&self.url.join(SUBMITTED).path, &Blob::from_bytes("", "yes"), &());
    }

    pub fn delete(&self) -> Result<()> {
        self.files
            .delete(&self.url.path)
            .map_err(|error| explain_failure(error, "delete", &self.url))
    }

    /// This one is among them, if it exists.
    pub fn neighbours(&self) -> Result<Vec<Neighbour>> {
        let place = self.url.with_path(self.url.path.rsplit_once('/').unwrap_or_default().0);
        let entries =
            self.files.list(&place.path).map_err(|error| explain_failure(error, "list", &place))?;
        let neighbours = entries.iter().filter_map(|entry| {
            let (began, tag) = read_name(entry.name())?;
            let folder = Self { files: self.files.clone(), url: place.join(entry.name()) };
            Some(Neighbour { folder, tag: tag.to_owned(), began, entry: entry.clone() })
        });
        Ok(neighbours.collect())
    }
}

impl Neighbour {
    pub fn item(&self) -> Result<Item> {
        let RunFolder { files, url } = &self.folder;
        let size =
            files.measure(&self.entry).map_err(|error| explain_failure(error, "list", url))?;
        Ok(Item::new("staging", url.to_string(), size, Some(self.began)))
    }

    /// Whether its submission is over, so that no pod can yet appear for it.
    pub fn is_past_submission(&self) -> bool {
        let RunFolder { files, url } = &self.folder;
        self.began.saturating_add(SWEEP_INTERVAL) < unix_time()
            || matches!(files.stat(&url.join(SUBMITTED).path), Ok(Some(_)))
    }
}

fn read_name(name: &str) -> Option<(u64, &str)> {
    let (seconds, tag) = name.split_once('-')?;
    let is_tag = tag.len() == 16 && tag.bytes().all(|digit| digit.is_ascii_hexdigit());
    Some((seconds.parse().ok()?, is_tag.then_some(tag)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_can_name_only_its_own_folder() {
        let tag = "0123456789abcdef";
        for (url, is_own) in [
            ("s3a://b/up/firepot-1f/17-0123456789abcdef", true),
            ("s3a://b/up/firepot-1f/17-ffffffffffffffff", false),
            ("s3a://b/up/firepot-1f/17-0123456789abcdef/..", false),
            ("s3a://b/data/17-0123456789abcdef", false),
            ("file:///home", false),
        ] {
            assert_eq!(RunFolder::named_by_pod(url, tag).is_some(), is_own, "{url}");
        }
    }
}
