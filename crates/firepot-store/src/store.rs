//! Where a store is, and where things lie in it.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use firepot_content::{FIXED_TIME, Piece};
use firepot_hadoop::{FileSystem, HadoopConf, explain_failure};
use firepot_spark::{Settings, Url};

use crate::borrow::Borrowed;
use crate::bucket::InBucket;
use crate::folders::InFolders;
use crate::protocol::Protocol;

pub const STORE_KEY: &str = "spark.firepot.store";

/// Every stored file's mtime, in milliseconds. YARN's nodes key their caches by path and mtime,
/// so with one fixed time even a piece that was swept and sent again is still a hit.
pub const STORED_TIME: u64 = FIXED_TIME * 1000;

pub(crate) const PIECES: &str = "pieces";
pub(crate) const LEASES: &str = "leases";
pub(crate) const OFFERS: &str = "offers";
pub(crate) const SWEEPS: &str = "sweeps";
pub(crate) const UPLOADS: &str = "uploads";

pub struct Store {
    pub(crate) files: Arc<dyn FileSystem>,
    pub(crate) root: Url,
    pub(crate) protocol: &'static dyn Protocol,
    /// Whether this is itself a shared store, as its owner sees it.
    pub(crate) is_shared: bool,
    /// The shared store to look in first.
    pub(crate) shared: Option<Box<Borrowed>>,
    pub(crate) sweep_is_due: AtomicBool,
    /// The mtimes that surveys saw, by piece.
    pub(crate) times: Mutex<HashMap<String, u64>>,
}

impl Store {
    pub fn new(files: Arc<dyn FileSystem>, root: Url) -> Self {
        let protocol: &dyn Protocol = if files.is_object_store() { &InBucket } else { &InFolders };
        Self {
            files,
            root,
            protocol,
            is_shared: false,
            shared: None,
            sweep_is_due: AtomicBool::new(false),
            times: Mutex::default(),
        }
    }

    /// The store that the settings name, if any. As for `--files`, a bare path is on this machine.
    pub fn named(settings: &Settings, conf: &HadoopConf) -> Result<Option<Url>> {
        settings.get(STORE_KEY).map(|text| Self::locate(text, conf)).transpose()
    }

    pub fn locate(text: &str, conf: &HadoopConf) -> Result<Url> {
        Ok(match Url::parse(text) {
            Some(url) => conf.qualify(&url)?,
            None => Url::of_path("file", std::path::absolute(Path::new(text))?),
        })
    }

    /// In the shared store, if a survey found the piece there.
    pub fn url(&self, piece: &Piece) -> Url {
        let home = self.home_of(piece);
        home.root.with_path(home.piece_path(piece))
    }

    pub(crate) fn piece_path(&self, piece: &Piece) -> String {
        self.path(PIECES, &piece.key())
    }

    /// Whether [`Store::modified`] is known before a piece is there.
    pub fn has_fixed_times(&self) -> bool {
        self.protocol.has_attributes()
    }

    /// The mtime, in milliseconds, of a piece that was provided.
    pub fn modified(&self, piece: &Piece) -> u64 {
        let times = self.home_of(piece).times.lock().expect("no holder panics");
        times.get(&piece.key()).copied().unwrap_or(STORED_TIME)
    }

    pub(crate) fn folder(&self, area: &str) -> String {
        self.root.join("v1").join(area).path
    }

    pub(crate) fn path(&self, area: &str, name: &str) -> String {
        format!("{}/{name}", self.folder(area))
    }

    pub(crate) fn names_in(&self, area: &str) -> io::Result<Vec<String>> {
        Ok(self.files.list(&self.folder(area))?.iter().map(|entry| entry.name().into()).collect())
    }

    pub(crate) fn failure(&self, error: io::Error) -> anyhow::Error {
        explain_failure(error, "use the store", &self.root)
    }
}
