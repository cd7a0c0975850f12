//! Blobs named by their digest.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::blob::Content;
use crate::{Blob, Cache, Digest, SourceFile};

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
        let files: Vec<(&str, &SourceFile)> = match &blob.content {
            Content::Bytes(_) => Vec::new(),
            Content::File(file) => vec![("", file)],
            Content::Tar(members) => members.iter().map(|(name, file)| (&**name, file)).collect(),
        };
        let remember = blob.size >= WORTH_REMEMBERING
            && !files.is_empty()
            && files.iter().all(|(_, file)| file.is_settled);
        let key = remember.then(|| {
            let identities = files
                .iter()
                .map(|(name, file)| (name, file.path.to_string_lossy(), file.fingerprint));
            Digest::of_key(&("digest", identities.collect::<Vec<_>>()))
        });
        if let Some(digest) = key.as_ref().and_then(|key| self.recall(key)) {
            return Ok(Piece { digest, blob });
        }
        let digest = Digest::of_stream(|out| blob.write_to(out))?;
        if let Some(key) = &key {
            self.remember(key, &digest);
        }
        Ok(Piece { digest, blob })
    }

    /// A copy of `blob` under its own name that no later build will change.
    pub fn keep(&self, blob: Blob) -> Result<PathBuf> {
        let piece = self.piece(blob)?;
        let entry = format!("file-{}", Digest::of(piece.key()));
        let folder =
            self.entry(&entry, |folder| piece.blob.save_as(&folder.join(&piece.blob.name)))?;
        Ok(folder.join(&piece.blob.name))
    }

    /// Whether a file from an earlier [`Cache::keep`] is still there. If so it now stays.
    pub fn still_keeps(&self, path: &Path) -> bool {
        let entry = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        self.find_entry(&entry).is_ok_and(|found| found.is_some()) && path.is_file()
    }
}
