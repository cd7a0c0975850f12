//! A project's files as one `.tar.gz`. No other format keeps execute bits under every cluster manager.

use std::collections::BTreeMap;

use anyhow::Result;
use firepot_content::{Blob, Cache, Digest, Effort, SegmentedTar, map_parallel};
use firepot_report::{bytes, refuse};

use crate::PythonProject;
use crate::launcher::ARCHIVE_NAME;

const MOST_BYTES: u64 = 1 << 30;
/// How many files are compressed together, on average.
const SEGMENT_FILES: u32 = 2000;

impl PythonProject {
    /// An edit compresses only its own segment again. Names choose where each ends, so that a new
    /// file moves no other segment's bounds.
    pub fn archive(&self, cache: &Cache) -> Result<Blob> {
        let names = Vec::from_iter(&self.files);
        let is_large = names.len() > SEGMENT_FILES as usize;
        let ends_segment = |name: &&String| {
            is_large && crc32fast::hash(name.as_bytes()).is_multiple_of(SEGMENT_FILES)
        };
        let runs = Vec::from_iter(names.split_inclusive(ends_segment));
        let mut tars = map_parallel(&runs, |run| self.tar_of(run))?;
        self.refuse_too_much(tars.iter().map(|tar| tar.size).sum())?;
        if !is_large {
            let tar = tars.pop().unwrap_or_else(|| Blob::tar_of(ARCHIVE_NAME, BTreeMap::new()));
            return Ok(cache.gzipped(&cache.piece(tar)?, Effort::Compress, ARCHIVE_NAME)?.blob);
        }
        let segments = map_parallel(&tars, |tar| {
            let key = Digest::of_key(&("project files", cache.piece(tar.clone())?.digest));
            cache.segment(&key, || Ok(tar.members().cloned().unwrap_or_default()))
        })?;
        Ok(SegmentedTar::of(ARCHIVE_NAME, &segments)?.0)
    }

    fn tar_of(&self, names: &[&String]) -> Result<Blob> {
        Blob::tar(ARCHIVE_NAME, names.iter().map(|name| ((*name).clone(), self.root.join(name))))
    }

    fn refuse_too_much(&self, total: u64) -> Result<()> {
        if total > MOST_BYTES {
            let size =
                |name: &&String| self.root.join(name).metadata().map_or(0, |file| file.len());
            let largest = self.files.iter().max_by_key(size).map_or("", String::as_str);
            refuse!(
                "the project's files come to {}, over the limit of 1 GiB; the largest is {largest}", bytes(total);
                "list data in .gitignore, or under `exclude` in the [python] table of firepot.toml"
            );
        }
        Ok(())
    }
}
