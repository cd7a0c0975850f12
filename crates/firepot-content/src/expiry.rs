//! How long unused things stay, and sweeping them from the local cache.

use std::fs::{self, File};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::{Cache, list_folder};

/// Seconds for which a piece stays after its last use.
pub const RETENTION: u64 = 14 * SWEEP_INTERVAL;
/// Seconds between two automatic sweeps.
pub const SWEEP_INTERVAL: u64 = 24 * 60 * 60;

pub fn unix_time() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// Memos are filed by period, so that a whole folder of unused ones can go at once.
pub(crate) fn period(time: u64) -> u64 {
    time / RETENTION
}

impl Cache {
    /// Sweeps at most once a day. Whatever it fails to delete is left for the next time.
    pub fn sweep_if_due(&self) {
        let (now, stamp) = (unix_time(), self.root.join("swept"));
        let due = read_time(&stamp).is_none_or(|last| now.abs_diff(last) >= SWEEP_INTERVAL);
        if due && fs::write(&stamp, now.to_string()).is_ok() {
            self.sweep(now);
        }
    }

    /// Deletes what nothing has used in the [`RETENTION`] before `now`.
    pub fn sweep(&self, now: u64) {
        for usage in list_folder(&self.root.join("usage")) {
            let _ = self.expire_entry(&usage, now);
        }
        self.delete_numbered("memos", |number| number + 1 < period(now));
        self.delete_numbered("scratch", |started| started + RETENTION < now);
    }

    fn expire_entry(&self, usage: &Path, now: u64) -> Result<()> {
        let lock = File::options().read(true).write(true).open(usage)?;
        lock.try_lock()?;
        if read_time(usage).is_some_and(|used| used + RETENTION < now) {
            let entry = self.root.join("entries").join(usage.file_name().unwrap_or_default());
            if entry.exists() {
                // Moved first, so that an interrupted deletion leaves no half of an entry.
                fs::rename(&entry, self.scratch()?.path().join("expired"))?;
            }
            fs::remove_file(usage)?;
        }
        Ok(())
    }

    fn delete_numbered(&self, folder: &str, is_expired: impl Fn(u64) -> bool) {
        for path in list_folder(&self.root.join(folder)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let number = name.split('-').next().and_then(|digits| digits.parse().ok());
            if number.is_some_and(&is_expired) {
                let _ = fs::remove_dir_all(&path);
            }
        }
    }
}

fn read_time(path: &Path) -> Option<u64> {
    fs::read_to_string(path).ok()?.parse().ok()
}
