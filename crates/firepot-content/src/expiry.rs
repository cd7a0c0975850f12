//! How long unused things stay, and sweeping them from the local cache.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::cache::LASTING;
use crate::memo::period;
use crate::{Cache, Chore, Cleaned, Item, Limits, Task, is_abandoned, time_in_name};

/// Seconds for which a piece stays after its last use.
pub const RETENTION: u64 = 14 * SWEEP_INTERVAL;
/// Seconds between two automatic sweeps.
pub const SWEEP_INTERVAL: u64 = 24 * 60 * 60;

pub fn unix_time() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Cache {
    /// Sweeps at most once a day. Whatever it fails to delete is left for the next time.
    pub fn sweep_if_due(&self) {
        let (now, stamp) = (unix_time(), self.root.join("swept"));
        let due = read_time(&stamp).is_none_or(|last| now.abs_diff(last) >= SWEEP_INTERVAL);
        if due && fs::write(&stamp, now.to_string()).is_ok() {
            // Measuring would visit every file of every runtime.
            let _ = self.sweep(&Limits::default(), false, |_| 0);
        }
    }

    pub fn clean(&self, Chore { task, dry_run }: &Chore) -> Result<Cleaned> {
        let place = self.root.parent().unwrap_or(&self.root).display().to_string();
        let (items, bytes_kept) = match task {
            Task::Sweep(limits) => {
                self.sweep(limits, *dry_run, size_of).map(|(items, kept)| (items, Some(kept)))
            }
            Task::List => Ok((self.lasting_items(|_| true), None)),
            Task::Release(name) => self.release(name, *dry_run).map(|items| (items, None)),
        }
        .with_context(|| format!("cannot clean the cache {place}"))?;
        Ok(Cleaned { place, items, bytes_kept })
    }

    /// Returns what went, and how many bytes stay.
    fn sweep(
        &self,
        limits: &Limits,
        dry_run: bool,
        measure: fn(&Path) -> u64,
    ) -> Result<(Vec<Item>, u64)> {
        let mut gone = self.delete_leftovers(dry_run, measure);
        let (mut idle, mut total) = (Vec::new(), measure(&self.root.join(LASTING)));
        for name in BTreeSet::from_iter(self.names_in("usage").chain(self.names_in("entries"))) {
            let bytes = measure(&self.entry_path(&name));
            total += bytes;
            if self.lock_if_idle(&name).is_some() {
                idle.push(Item::new("entry", &name, bytes, read_time(&self.usage_path(&name))));
            }
        }
        for item in limits.choose(idle, total) {
            let is_entry = self.entry_path(&item.name).exists();
            if (dry_run || self.expire(&item)?) && is_entry {
                total -= item.bytes;
                gone.push(item);
            }
        }
        Ok((gone, total))
    }

    /// Whether it went, which it does not if anyone has used it since it was chosen.
    fn expire(&self, Item { name, time, .. }: &Item) -> Result<bool> {
        let lock = self.lock_if_idle(name).filter(|_| read_time(&self.usage_path(name)) == *time);
        if lock.is_some() {
            self.discard(&self.entry_path(name))?;
            let _ = fs::remove_file(self.seal_path(name));
            fs::remove_file(self.usage_path(name))?;
        }
        Ok(lock.is_some())
    }

    fn lock_if_idle(&self, name: &str) -> Option<File> {
        let file = self.open_usage(name).ok()?;
        file.try_lock().ok()?;
        // If another sweep deleted this file, the entry's users now lock a new one.
        (file.metadata().ok()?.nlink() > 0).then_some(file)
    }

    /// Memos keep to their periods: some say what no build can find out again.
    fn delete_leftovers(&self, dry_run: bool, measure: fn(&Path) -> u64) -> Vec<Item> {
        let current = period(unix_time());
        let is_past = |name: &String| name.parse().is_ok_and(|number: u64| number < current - 1);
        let memos = self.names_in("memos").filter(is_past).map(|name| ("memos", name));
        let scratch = self.names_in("scratch").filter(|name| is_abandoned(name, RETENTION));
        let delete = |(area, name): (&str, String)| {
            let path = self.root.join(area).join(&name);
            let item = Item::new(area, &name, measure(&path), time_in_name(&name));
            let delete = || fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
            (dry_run || delete().is_ok()).then_some(item)
        };
        memos.chain(scratch.map(|name| ("scratch", name))).filter_map(delete).collect()
    }

    fn lasting_items(&self, is_wanted: impl Fn(&String) -> bool) -> Vec<Item> {
        let item = |name: String| {
            let path = self.root.join(LASTING).join(&name);
            let made = fs::metadata(&path).ok().map(|folder| folder.mtime() as u64);
            Item::new(LASTING, name, size_of(&path), made)
        };
        self.names_in(LASTING).filter(is_wanted).map(item).collect()
    }

    fn release(&self, name: &str, dry_run: bool) -> Result<Vec<Item>> {
        let items = self.lasting_items(|found| found == name);
        for item in items.iter().filter(|_| !dry_run) {
            self.discard(&self.root.join(LASTING).join(&item.name))?;
        }
        Ok(items)
    }
}

/// A file that several folders link to counts in equal shares.
fn size_of(folder: &Path) -> u64 {
    let files = WalkDir::new(folder).into_iter().flatten().filter_map(|file| file.metadata().ok());
    files.filter(|file| file.is_file()).map(|file| file.len() / file.nlink().max(1)).sum()
}

fn read_time(path: &Path) -> Option<u64> {
    fs::read_to_string(path).ok()?.parse().ok()
}
