//! Blobs named by their digest.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::blob::Content;
use crate::{Blob, Cache, Digest, Effort, Member, gzip};

/// Below this, hashing the bytes is as quick as looking the digest up.
const WORTH_REMEMBERING: u64 = 64 << 10;

#[derive(Clone, Debug)]
pub struct Piece {
    pub digest: Digest,
    pub blob: Blob,
}

impl Piece {
    /// `<digest>/<name>`, the piece's place in any store.
    pub fn key(&self) -> String {
        format!("{}/{}", self.digest, self.blob.name)
    }
}

impl Cache {
    /// Hashes `blob`, unless its files have the fingerprints that they had when it last was.
    pub fn piece(&self, blob: Blob) -> Result<Piece> {
        let mut identity = String::from("digest");
        let is_settled = blob.size >= WORTH_REMEMBERING && describe(&blob, &mut identity).is_some();
        let key = is_settled.then(|| Digest::of(identity));
        if let Some(digest) = key.as_ref().and_then(|key| self.recall(key)) {
            return Ok(Piece { digest, blob });
        }
        let digest = Digest::of_stream(|out| blob.write_to(out))?;
        if let Some(key) = &key {
            self.remember(key, &digest);
        }
        Ok(Piece { digest, blob })
    }

    /// The gzip of `piece`, called `name`. Compressed bytes are kept, since they are slow to make;
    /// stored ones are made again when someone wants them.
    pub fn gzipped(&self, piece: &Piece, effort: Effort, name: &str) -> Result<Piece> {
        let produce = |out: &mut dyn Write| gzip(effort, out, |out| piece.blob.write_to(out));
        let key = Digest::of_key(&("gzip", &piece.digest, effort, name));
        if effort == Effort::Compress {
            let folder = self.entry(&format!("gzip-{key}"), |folder| {
                Ok(produce(&mut File::create(folder.join(name))?)?)
            })?;
            return self.piece(Blob::from_file(name, folder.join(name))?);
        }
        let (digest, size) = match self.recall(&key) {
            Some(known) => known,
            None => {
                let measured = Digest::with_size(produce)?;
                self.remember(&key, &measured);
                measured
            }
        };
        Ok(Piece {
            digest,
            blob: Blob {
                name: name.to_owned(),
                size,
                content: Content::Stored(Box::new(piece.blob.clone())),
            },
        })
    }

    /// A copy of `blob` under its own name that no later build will change.
    pub fn keep(&self, blob: Blob) -> Result<PathBuf> {
        let piece = self.piece(blob)?;
        let entry = format!("file-{}", Digest::of(piece.key()));
        let folder =
            self.entry(&entry, |folder| piece.blob.save_as(&folder.join(&piece.blob.name)))?;
        Ok(folder.join(&piece.blob.name))
    }

    /// Whether a file is still there. If it is from an earlier [`Cache::keep`], it now stays.
    pub fn still_keeps(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(self.entry_path("")).ok();
        let entry = inside.and_then(|inside| inside.iter().next()?.to_str());
        entry.is_none_or(|entry| self.find_entry(entry).is_ok_and(|found| found.is_some()))
            && path.exists()
    }
}

/// Appends all that decides the blob's bytes; `None` if a fingerprint cannot vouch for them yet.
fn describe(blob: &Blob, out: &mut String) -> Option<()> {
    match &blob.content {
        Content::Bytes(bytes) => write!(out, " {}", Digest::of(bytes)).ok(),
        Content::File(file) => {
            write!(out, " {:?} {:?}", file.path, file.is_settled.then_some(file.fingerprint)?).ok()
        }
        Content::Stored(inner) => write!(out, " gzip").ok().and_then(|()| describe(inner, out)),
        Content::Cached(_) | Content::Unnamed(_) => None,
        Content::Joined(blobs) => blobs.iter().try_for_each(|inner| describe(inner, out)),
        Content::Tar(members) => members.iter().try_for_each(|(name, member)| {
            write!(out, "\n{name:?} {:?}", member.fields()).ok()?;
            if let Member::File(inner, _) = member { describe(inner, out) } else { Some(()) }
        }),
    }
}
