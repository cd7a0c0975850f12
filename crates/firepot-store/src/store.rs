//! Where a store is, and where things lie in it.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use firepot_content::{FIXED_TIME, Piece};
use firepot_hadoop::{FileSystem, HadoopConf, explain_failure};
use firepot_spark::{Settings, Url};

pub const STORE_KEY: &str = "spark.firepot.store";

/// Every stored file's mtime, in milliseconds. YARN's nodes key their caches by path and mtime,
/// so with one fixed time even a piece that was swept and sent again is still a hit.
pub const STORED_TIME: u64 = FIXED_TIME * 1000;

pub(crate) const PIECES: &str = "pieces";
pub(crate) const LEASES: &str = "leases";
pub(crate) const SWEEPS: &str = "sweeps";
pub(crate) const UPLOADS: &str = "uploads";

pub struct Store {
    pub(crate) files: Arc<dyn FileSystem>,
    pub(crate) root: Url,
    pub(crate) sweep_is_due: AtomicBool,
}

impl Store {
    pub fn new(files: Arc<dyn FileSystem>, root: Url) -> Self {
        Self { files, root, sweep_is_due: AtomicBool::new(false) }
    }

    /// The store that the settings name, if any. As for `--files`, a bare path is on this machine.
    pub fn named(settings: &Settings, conf: &HadoopConf) -> Result<Option<Url>> {
        let Some(text) = settings.get(STORE_KEY) else { return Ok(None) };
        Ok(Some(match Url::parse(text) {
            Some(url) => conf.qualify(&url)?,
            None => Url::of_path("file", std::path::absolute(Path::new(text))?),
        }))
    }

    pub fn url(&self, piece: &Piece) -> Url {
        self.root.with_path(self.path(PIECES, &piece.key()))
    }

    pub(crate) fn folder(&self, area: &str) -> String {
        self.root.join("v1").join(area).path
    }

    pub(crate) fn path(&self, area: &str, name: &str) -> String {
        format!("{}/{name}", self.folder(area))
    }

    pub(crate) fn failure(&self, error: io::Error) -> anyhow::Error {
        explain_failure(error, "use the store", &self.root)
    }
}

/// The time that a name of the form `<seconds>-...` starts with.
pub(crate) fn time_in_name(name: &str) -> Option<u64> {
    name.split('-').next()?.parse().ok()
}
