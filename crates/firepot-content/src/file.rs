//! Files on this machine, and noticing cheaply that one has changed.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// What the file system says of a file. Any write moves the change time, which unlike the
/// modification time cannot be put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub size: u64,
    inode: u64,
    mode: u32,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Fingerprint {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            inode: metadata.ino(),
            mode: metadata.mode(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn modified(&self) -> SystemTime {
        system_time(self.modified)
    }

    pub fn changed(&self) -> SystemTime {
        system_time(self.changed)
    }

    pub fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }

    /// Whether a write after `seen` is sure to give another fingerprint. One in the same tick of
    /// the file system's clock as the last would not.
    pub fn was_settled_at(&self, seen: SystemTime) -> bool {
        let tick = Duration::from_millis(if self.changed.1 == 0 { 2000 } else { 20 });
        self.changed() + tick < seen
    }
}

fn system_time((seconds, nanoseconds): (i64, i64)) -> SystemTime {
    UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32)
}

/// A regular file as it was when first looked at. Reading it fails if it has changed since, so
/// bytes never travel under the digest of other bytes.
#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub fingerprint: Fingerprint,
    /// Whether the fingerprint may stand for the bytes in a later process.
    pub is_settled: bool,
}

impl SourceFile {
    pub fn at(path: impl Into<PathBuf>) -> Result<Self> {
        let (path, now) = (path.into(), SystemTime::now());
        let metadata = fs::metadata(&path).with_context(|| cannot_read(&path))?;
        ensure!(metadata.is_file(), "{} is not a file", path.display());
        let fingerprint = Fingerprint::of(&metadata);
        Ok(Self { path, fingerprint, is_settled: fingerprint.was_settled_at(now) })
    }

    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let file = File::open(&self.path).map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", cannot_read(&self.path)))
        })?;
        let capacity = self.fingerprint.size.clamp(1, 256 << 10) as usize;
        let limited = (&file).take(self.fingerprint.size);
        io::copy(&mut io::BufReader::with_capacity(capacity, limited), out)?;
        if Fingerprint::of(&file.metadata()?) != self.fingerprint {
            let path = self.path.display();
            return Err(io::Error::other(format!("{path} changed while it was being read")));
        }
        Ok(())
    }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// A UTF-8 file's text, less the byte-order mark that Windows editors add.
pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| cannot_read(path))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// A folder's entries in order of name; none if it cannot be listed.
pub fn list_folder(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    paths
}
