//! Noticing that a cache entry's files are no longer those that were made.
//!
//! A seal has a line of JSON for each file. A check costs a `stat` per file, and reads only one
//! whose mtime has moved, as in a cache that was copied.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::Cache;

/// How many levels of an entry's folders to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// As far as Spark's `jars/`. Every use can afford this.
    Top,
    Whole,
}

impl Depth {
    fn levels(self) -> usize {
        if self == Self::Top { 2 } else { usize::MAX }
    }
}

#[derive(Serialize, Deserialize)]
struct Sealed {
    path: PathBuf,
    size: u64,
    modified: (i64, i64),
    checksum: u32,
}

fn modified(metadata: &Metadata) -> (i64, i64) {
    (metadata.mtime(), metadata.mtime_nsec())
}

fn checksum(path: &Path) -> io::Result<u32> {
    let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
    let mut hasher = crc32fast::Hasher::new();
    while let chunk @ [_, ..] = file.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hasher.finalize())
}

impl Cache {
    pub(crate) fn seal_path(&self, name: &str) -> PathBuf {
        self.root.join("seals").join(name)
    }

    /// Records the files in `folder` as those of the entry `name`.
    pub(crate) fn seal(&self, name: &str, folder: &Path, depth: Depth) -> Result<()> {
        let walk = WalkDir::new(folder).max_depth(depth.levels());
        let mut files = walk.into_iter().collect::<Result<Vec<_>, _>>()?;
        files.retain(|file| file.file_type().is_file() && file.path().to_str().is_some());
        // So a check of the top reads only the first lines.
        files.sort_by_key(walkdir::DirEntry::depth);
        let mut lines = Vec::new();
        for file in files {
            let metadata = file.metadata()?;
            // A layer may hold a file that even its owner cannot read.
            let Ok(checksum) = checksum(file.path()) else { continue };
            let path = file.path().strip_prefix(folder)?.to_owned();
            let sealed =
                Sealed { path, size: metadata.len(), modified: modified(&metadata), checksum };
            serde_json::to_writer(&mut lines, &sealed)?;
            lines.push(b'\n');
        }
        self.write_whole(&self.seal_path(name), &[&lines])
    }

    /// An entry from before there were seals has none, and is taken as it is.
    pub(crate) fn is_intact(&self, name: &str, depth: Depth) -> bool {
        let (folder, mut was_touched) = (self.entry_path(name), false);
        let seal = match File::open(self.seal_path(name)) {
            Ok(seal) => BufReader::new(seal),
            Err(error) => return error.kind() == ErrorKind::NotFound,
        };
        let mut checked = Vec::new();
        let mut lines = seal.split(b'\n').map_while(Result::ok);
        for line in &mut lines {
            let Ok(mut file) = serde_json::from_slice::<Sealed>(&line) else { return false };
            if file.path.iter().count() > depth.levels() {
                checked.push(line);
                break;
            }
            let path = folder.join(&file.path);
            let found = fs::metadata(&path).ok().filter(|found| found.len() == file.size);
            let Some(found) = found else { return false };
            if modified(&found) == file.modified {
                checked.push(line);
            } else if checksum(&path).is_ok_and(|sum| sum == file.checksum) {
                (file.modified, was_touched) = (modified(&found), true);
                checked.extend(serde_json::to_vec(&file));
            } else {
                return false;
            }
        }
        if was_touched {
            // Only to spare the next check the reading.
            checked.extend(lines);
            let _ = self.write_whole(&self.seal_path(name), &[&checked.join(&b'\n')]);
        }
        true
    }
}
