//! Which class cache goes with a Spark. Two trainings never give the same bytes, so the first is
//! pinned, and every client of the store sends that one.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::Result;
use firepot_content::{Digest, draft_name, time_in_name, unix_time};
use firepot_spark::Url;

use crate::store::{PIECES, Store, UPLOADS};

const PINS: &str = "class-caches";

/// The mark `<seconds>-<jvm>-<piece>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pin {
    time: u64,
    /// Stands for the JVM that it was trained with.
    pub jvm: String,
    pub piece: Digest,
}

impl Store {
    /// Those for the Spark that `key` stands for, oldest first.
    pub fn pins(&self, key: &Digest) -> Result<Vec<Pin>> {
        self.trusted_survey(Vec::new())?;
        let listed = self.files.list(&self.path(PINS, key.as_str()));
        let pin = |name: &str| {
            let (jvm, piece) = name.split_once('-')?.1.split_once('-')?;
            let piece = Digest::parse_oci(&format!("sha256:{piece}"))?;
            Some(Pin { time: time_in_name(name)?, jvm: jvm.to_owned(), piece })
        };
        let listed = listed.map_err(|error| self.failure(error))?;
        let own = listed.iter().filter(|file| file.owner == self.files.user());
        let mut pins = Vec::from_iter(own.filter_map(|file| pin(file.name())));
        pins.sort();
        Ok(pins)
    }

    pub fn pin(&self, key: &Digest, jvm: &str, piece: &Digest) -> Result<()> {
        let path = self.path(PINS, &format!("{key}/{}-{jvm}-{piece}", unix_time()));
        self.protocol.mark(self, &path).map_err(|error| self.failure(error))
    }

    /// `None` if it has been swept.
    pub fn open_piece(&self, digest: &Digest, name: &str) -> Result<Option<impl io::Read + use<>>> {
        let path = self.path(PIECES, &format!("{digest}/{name}"));
        let open = || self.files.stat(&path)?.map(|_| self.files.open(&path)).transpose();
        open().map_err(|error| self.failure(error))
    }

    /// Where a job may leave a file for [`Self::collect`]. A sweep removes one that nobody collects.
    pub fn drop_point(&self) -> Result<Url> {
        self.files.create_folder(&self.folder(UPLOADS)).map_err(|error| self.failure(error))?;
        Ok(self.root.with_path(self.path(UPLOADS, &draft_name())))
    }

    /// Moves it to this machine.
    pub fn collect(&self, url: &Url, to: &Path) -> Result<()> {
        let copy = || io::copy(&mut self.files.open(&url.path)?, &mut File::create(to)?);
        copy().and(self.files.delete(&url.path)).map_err(|error| self.failure(error))
    }
}
