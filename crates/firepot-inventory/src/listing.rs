//! The files of one piece or layer, remembered by its digest so that each is read once.

use std::io::{self, BufReader, Read, Write};

use anyhow::Result;
use firepot_content::{Blob, Cache, Digest, Piece, both};
use flate2::write::MultiGzDecoder;
use serde::{Deserialize, Serialize};

use crate::file::Held;
use crate::{File, Tier};

/// Part of every key. Raise it when the same bytes would get another listing.
const FORMAT: u32 = 1;

/// How a tar is compressed.
#[derive(Clone, Copy)]
pub(crate) enum Packing {
    Plain,
    Gzip,
    Zstd,
}

impl Packing {
    /// `None` if that is not a tar's name.
    pub fn of_file(name: &str) -> Option<Self> {
        let kinds = [(".tar", Self::Plain), (".tar.gz", Self::Gzip), (".tgz", Self::Gzip)];
        kinds.into_iter().find(|(suffix, _)| name.ends_with(suffix)).map(|(_, packing)| packing)
    }

    pub fn of_media_type(media_type: &str) -> Self {
        match media_type {
            kind if kind.ends_with("gzip") => Self::Gzip,
            kind if kind.ends_with("zstd") => Self::Zstd,
            _ => Self::Plain,
        }
    }

    fn unpack(self, blob: &Blob, mut out: impl Write) -> io::Result<()> {
        match self {
            Self::Plain => blob.write_to(&mut out),
            Self::Gzip => {
                let mut decoder = MultiGzDecoder::new(out);
                blob.write_to(&mut decoder).and_then(|()| decoder.try_finish())
            }
            Self::Zstd => {
                let mut decoder = zstd::stream::write::Decoder::new(out)?;
                blob.write_to(&mut decoder).and_then(|()| decoder.flush())
            }
        }
    }

    /// Unpacks on a second core while `read` works on the first.
    fn stream<T>(self, blob: &Blob, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let (reader, writer) = io::pipe()?;
        let consume = move || {
            let mut reader = BufReader::with_capacity(64 << 10, reader);
            let value = read(&mut reader)?;
            // The checksum comes last.
            io::copy(&mut reader, &mut io::sink())?;
            Ok(value)
        };
        match both(consume, || self.unpack(blob, writer)) {
            (_, Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            (value, _) => value,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub files: Vec<File>,
    /// What it removes from the layers below; with a final slash, only what that folder holds.
    pub deleted: Vec<String>,
}

impl Listing {
    /// `fetch` is called only the first time.
    pub fn of_tar(
        digest: &Digest,
        packing: Packing,
        tier: Tier,
        fetch: impl FnOnce() -> Result<Blob>,
        cache: &Cache,
    ) -> Result<Self> {
        remembered(digest, "", tier, cache, || Self::read(&fetch()?, packing, tier, cache))
    }

    pub fn of_file(Piece { digest, blob }: &Piece, tier: Tier, cache: &Cache) -> Result<Self> {
        remembered(digest, &blob.name, tier, cache, || {
            Self::read_file(blob, Some(digest), tier, cache)
        })
    }

    pub fn read_file(
        blob: &Blob,
        digest: Option<&Digest>,
        tier: Tier,
        cache: &Cache,
    ) -> Result<Self> {
        let name = blob.name.clone();
        let file = match blob.path().zip(digest) {
            Some((path, digest)) => {
                let held = Held::Disk(std::fs::File::open(path)?, blob.size);
                File::of_held(name, digest, &held, tier, cache)
            }
            None => Packing::Plain
                .stream(blob, |bytes| File::read(name, blob.size, bytes, tier, cache))?,
        };
        Ok(Self { files: vec![file], deleted: Vec::new() })
    }

    pub fn read(blob: &Blob, packing: Packing, tier: Tier, cache: &Cache) -> Result<Self> {
        packing.stream(blob, |bytes| {
            let mut listing = Self::default();
            // umoci ends a layer with neither the last file's padding nor an end mark.
            let ended = bytes.chain(&[0; 1024][..]);
            for entry in tar::Archive::new(ended).entries()? {
                listing.add(entry?, tier, cache)?;
            }
            listing.files.shrink_to_fit();
            Ok(listing)
        })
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

fn remembered(
    digest: &Digest,
    name: &str,
    tier: Tier,
    cache: &Cache,
    read: impl FnOnce() -> Result<Listing>,
) -> Result<Listing> {
    let key = Digest::of_key(&("listing", FORMAT, digest, name, tier == Tier::Application));
    cache.recall(&key).map_or_else(|| read().inspect(|listing| cache.remember(&key, listing)), Ok)
}
