//! Small answers that the cache remembers. Each only saves time, so a damaged one is forgotten.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cache::create_private;
use crate::{Cache, Digest, RETENTION, unix_time};

/// Marks a memo that ends in its CRC-32. Those of earlier releases have neither.
const CHECKED: &str = ".crc";

/// Memos are filed by period, so that a whole folder of unused ones can go at once.
pub(crate) fn period(time: u64) -> u64 {
    time / RETENTION
}

impl Cache {
    /// The value last remembered under `key`.
    pub fn recall<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        serde_json::from_slice(&self.recall_bytes(key)?).ok()
    }

    pub fn recall_bytes(&self, key: &Digest) -> Option<Vec<u8>> {
        let Some(mut bytes) = self.read_memo(key, CHECKED) else { return self.read_memo(key, "") };
        let checksum = bytes.split_off(bytes.len().checked_sub(4)?);
        (checksum == crc32fast::hash(&bytes).to_le_bytes()).then_some(bytes)
    }

    fn read_memo(&self, key: &Digest, suffix: &str) -> Option<Vec<u8>> {
        let now = period(unix_time());
        let [earlier, path] = [now - 1, now].map(|period| self.memo_path(period, key, suffix));
        fs::read(&path).ok().or_else(|| {
            let bytes = fs::read(&earlier).ok()?;
            // Moving it to the current period is what records its use.
            let _ = create_private(path.parent()?).and_then(|()| fs::rename(earlier, &path));
            Some(bytes)
        })
    }

    pub fn remember(&self, key: &Digest, value: &impl Serialize) {
        match serde_json::to_vec(value) {
            Ok(json) => self.remember_bytes(key, &json),
            Err(_) => self.forget(key),
        }
    }

    pub fn remember_bytes(&self, key: &Digest, bytes: &[u8]) {
        let path = self.memo_path(period(unix_time()), key, CHECKED);
        match self.write_whole(&path, &[bytes, &crc32fast::hash(bytes).to_le_bytes()]) {
            Ok(()) => self.delete_memos(key, ""),
            Err(_) => self.forget(key),
        }
    }

    pub fn forget(&self, key: &Digest) {
        self.delete_memos(key, "");
        self.delete_memos(key, CHECKED);
    }

    fn delete_memos(&self, key: &Digest, suffix: &str) {
        let now = period(unix_time());
        for period in [now - 1, now] {
            let _ = fs::remove_file(self.memo_path(period, key, suffix));
        }
    }

    fn memo_path(&self, period: u64, key: &Digest, suffix: &str) -> PathBuf {
        self.root.join(format!("memos/{period}/{key}{suffix}"))
    }
}
