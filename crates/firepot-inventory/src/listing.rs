//! The files of one piece or layer, remembered by its digest so that each is read once.

use std::io::{self, BufReader, Read};

use anyhow::Result;
use firepot_content::{Blob, Cache, Digest};
use flate2::bufread::MultiGzDecoder;
use serde::{Deserialize, Serialize};

use crate::file::Held;
use crate::{File, Tier};

/// Part of every key. Raise it when the same bytes would get another listing.
const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub files: Vec<File>,
    /// What it removes from the layers below; with a final slash, only what that folder holds.
    pub deleted: Vec<String>,
}

impl Listing {
    /// `read` is called only the first time.
    pub fn remembered(
        digest: &Digest,
        name: &str,
        tier: Tier,
        cache: &Cache,
        read: impl FnOnce() -> Result<Self>,
    ) -> Result<Self> {
        let key = Digest::of_key(&("listing", FORMAT, digest, name, tier == Tier::Application));
        let read = || read().inspect(|listing| cache.remember(&key, listing));
        cache.recall(&key).map_or_else(read, Ok)
    }

    /// A tar's files, by its name; any other blob is one file.
    pub fn read(blob: &Blob, digest: Option<&Digest>, tier: Tier, cache: &Cache) -> Result<Self> {
        let name = blob.name.clone();
        if name.ends_with(".tar") {
            return blob.read_with(|bytes| Self::read_tar(bytes, tier, cache));
        } else if name.ends_with(".tar.gz") || name.ends_with(".tgz") {
            return blob
                .read_with(|bytes| Self::read_tar(&mut MultiGzDecoder::new(bytes), tier, cache));
        }
        let file = match blob.path().zip(digest) {
            Some((path, digest)) => {
                let held = Held::Disk(std::fs::File::open(path)?, blob.size);
                File::of_held(name, digest, &held, tier, cache)
            }
            None => blob.read_with(|bytes| File::read(name, blob.size, bytes, tier, cache))?,
        };
        Ok(Self { files: vec![file], deleted: Vec::new() })
    }

    pub fn read_tar(bytes: &mut dyn Read, tier: Tier, cache: &Cache) -> Result<Self> {
        let (mut listing, mut bytes) = (Self::default(), BufReader::with_capacity(64 << 10, bytes));
        for entry in tar::Archive::new(&mut bytes).entries()? {
            listing.add(entry?, tier, cache)?;
        }
        // A gzip's checksum comes last.
        io::copy(&mut bytes, &mut io::sink())?;
        listing.files.shrink_to_fit();
        Ok(listing)
    }

    fn add(&mut self, mut entry: tar::Entry<impl Read>, tier: Tier, cache: &Cache) -> Result<()> {
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let path = path.trim_start_matches("./").trim_matches('/');
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        if let Some(removed) = name.strip_prefix(".wh.") {
            self.deleted
                .push(format!("{folder}{}", if removed == ".wh..opq" { "" } else { removed }));
        } else if let Some(target) = entry.link_name_bytes() {
            let digest = Digest::of(target).oci();
            self.files.push(File { path: path.to_owned(), digest, ..File::default() });
        } else if entry.header().entry_type().is_file() {
            self.files.push(File::read(path.to_owned(), entry.size(), &mut entry, tier, cache)?);
        }
        Ok(())
    }
}
