//! The one description of a build that `inspect`, `sbom` and `scan` share.

use std::fmt;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use firepot_content::{Blob, Cache};
use firepot_report::WithHint;
use serde::{Deserialize, Serialize};

use crate::File;
use crate::listing::Listing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Runtime,
    Platform,
    Dependencies,
    Application,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Supply {
    Shipped,
    /// The cluster has it already.
    Provided,
}

/// A store's piece, an image's layer, or something that the cluster provides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub name: String,
    pub tier: Tier,
    pub supply: Supply,
    /// As it travels.
    pub size: u64,
    /// `None` for what may hold secrets, and for what is not on this machine.
    pub digest: Option<String>,
    pub files: Vec<File>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    /// The entry point, or the image's name.
    pub subject: String,
    /// The digest of the image's manifest, if the build is an image.
    pub image: Option<String>,
    /// An image's come bottom first.
    pub pieces: Vec<Parcel>,
    /// What is part of the job, but could not be looked into.
    pub gaps: Vec<String>,
}

impl Parcel {
    pub fn of_blob(blob: Blob, tier: Tier, supply: Supply, cache: &Cache) -> Result<Self> {
        let piece = cache.piece(blob)?;
        let (name, size) = (piece.blob.name.clone(), piece.blob.size);
        let read = || Listing::read(&piece.blob, Some(&piece.digest), tier, cache);
        let listing = Listing::remembered(&piece.digest, &name, tier, cache, read);
        let files = listing.with_context(|| format!("cannot read {name}"))?.files;
        Ok(Self { name, tier, supply, size, digest: Some(piece.digest.oci()), files })
    }

    /// One of `--files` or `--archives`. Even a digest can give a short secret away, so nothing
    /// is kept of it but its size and the packages in it.
    pub fn for_one_run(blob: Blob, cache: &Cache) -> Result<Self> {
        let read = Listing::read(&blob, None, Tier::Dependencies, cache);
        let mut files = read.with_context(|| format!("cannot read {}", blob.name))?.files;
        files.retain(|file| !file.packages.is_empty());
        files.iter_mut().for_each(|file| file.digest.clear());
        let tier = if files.is_empty() { Tier::Application } else { Tier::Dependencies };
        let (name, size) = (blob.name, blob.size);
        Ok(Self { name, tier, supply: Supply::Shipped, size, digest: None, files })
    }
}

impl Inventory {
    /// From the output of `inspect --json`.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || Ok(serde_json::from_reader(BufReader::new(std::fs::File::open(path)?))?);
        anyhow::Result::<Self>::with_context(read(), || {
            format!("{} is not a saved inspection", path.display())
        })
        .with_hint("write one with `firepot inspect --json > FILE.json`")
    }

    /// Those that a job sees.
    pub fn files(&self) -> impl Iterator<Item = (&Parcel, &File)> {
        let all =
            self.pieces.iter().flat_map(|piece| piece.files.iter().map(move |file| (piece, file)));
        all.filter(|(_, file)| !file.hidden)
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}
