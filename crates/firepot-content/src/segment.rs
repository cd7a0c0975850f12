//! Runs of tar members that are compressed once, and then joined into any number of archives.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;

use anyhow::Result;
use flate2::write::GzDecoder;

use crate::blob::Content;
use crate::gzip::{Checksum, HEADER, deflate, trailer};
use crate::{Blob, Cache, Digest, Effort, Member, Piece, tarball};

#[derive(Clone, Debug)]
pub struct Segment {
    deflated: Blob,
    checksum: Checksum,
}

impl Segment {
    /// Once compressed.
    pub fn size(&self) -> u64 {
        self.deflated.size
    }
}

/// A `.tar.gz` of one gzip member, which no reader can tell from any other.
#[derive(Clone, Debug)]
pub struct SegmentedTar(pub Blob);

impl SegmentedTar {
    pub fn of<'a>(name: &str, segments: impl IntoIterator<Item = &'a Segment>) -> Result<Self> {
        let (mut blobs, mut checksum) = (vec![Blob::from_bytes("", HEADER)], Checksum::default());
        for segment in segments {
            blobs.push(segment.deflated.clone());
            checksum.append(segment.checksum);
        }
        let mut end = Vec::new();
        checksum.append(deflate(Effort::Compress, &mut end, |out| out.write_all(&tarball::END))?);
        blobs.push(Blob::from_bytes("", [end, trailer(&checksum)].concat()));
        let size = blobs.iter().map(|blob| blob.size).sum();
        Ok(Self(Blob { name: name.to_owned(), size, content: Content::Joined(blobs.into()) }))
    }

    /// The digest of the tar inside, and the whole as a piece.
    pub fn digests(&self, cache: &Cache) -> Result<(Digest, Piece)> {
        let piece = cache.piece(self.0.clone())?;
        let key = Digest::of_key(&("gunzip", &piece.digest));
        if let Some(digest) = cache.recall(&key) {
            return Ok((digest, piece));
        }
        let digest = Digest::of_stream(|out| {
            let mut decoder = GzDecoder::new(out);
            self.0.write_to(&mut decoder)?;
            decoder.try_finish()
        })?;
        cache.remember(&key, &digest);
        Ok((digest, piece))
    }
}

impl Cache {
    /// If so it now stays, and [`Cache::segment`] will not ask for its members.
    pub fn has_segment(&self, key: &Digest) -> bool {
        self.find_entry(&entry_name(key)).is_ok_and(|found| found.is_some())
    }

    /// `key` must cover all that decides the members.
    pub fn segment(
        &self,
        key: &Digest,
        members: impl FnOnce() -> Result<BTreeMap<String, Member>>,
    ) -> Result<Segment> {
        let folder = self.entry(&entry_name(key), |folder| {
            let (members, mut out) = (members()?, File::create(folder.join("deflated"))?);
            let produce = |out: &mut dyn Write| tarball::write_members(&members, out);
            let checksum = deflate(Effort::Compress, &mut out, produce)?;
            Ok(fs::write(folder.join("checksum"), serde_json::to_vec(&checksum)?)?)
        })?;
        Ok(Segment {
            deflated: Blob::from_file("", folder.join("deflated"))?,
            checksum: serde_json::from_slice(&fs::read(folder.join("checksum"))?)?,
        })
    }
}

fn entry_name(key: &Digest) -> String {
    format!("segment-{key}")
}
