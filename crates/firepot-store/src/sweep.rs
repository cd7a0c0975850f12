//! Deleting pieces that nothing needs, safely against submissions that start meanwhile.
//!
//! A sweep makes a folder, reads the leases, and removes pieces only by renaming them into that
//! folder. A submission writes its lease, deletes every such folder, and only then looks for its
//! pieces. So either the sweep sees the lease, or its renames fail from before that look. Nobody
//! waits, and a sweeper that stalls or dies blocks nothing.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering;

use anyhow::Result;
use firepot_content::{Blob, Digest, RETENTION, SWEEP_INTERVAL, unique_name, unix_time};
use firepot_report::{causes, warn};

use crate::lease::{Holder, set_in_name};
use crate::store::{LEASES, PIECES, SWEEPS, Store, UPLOADS, time_in_name};

const LAST_SWEEP_SUFFIX: &str = "-last";

/// When a holder stopped needing its pieces, in seconds since 1970. `None` if it still does, or
/// if that is unknown.
type EndOf<'a> = &'a dyn Fn(&Holder) -> Option<u64>;

/// The digests that leases name, and the sets that they were read from.
#[derive(Default)]
struct Needed {
    digests: BTreeSet<String>,
    sets: HashSet<String>,
    published_sets: HashSet<String>,
    /// Expired leases that were judged already, and stay.
    kept: HashSet<String>,
}

impl Store {
    pub(crate) fn cancel_sweeps(&self, needed: &BTreeSet<Digest>) -> io::Result<()> {
        let mut last_sweep = 0;
        for entry in self.files.list(&self.folder(SWEEPS))? {
            match entry.name().strip_suffix(LAST_SWEEP_SUFFIX) {
                Some(time) => last_sweep = last_sweep.max(time_in_name(time).unwrap_or_default()),
                None if self.files.is_object_store() => self.wait_out(&entry, needed)?,
                None => self.files.delete(&entry.path)?,
            }
        }
        self.sweep_is_due
            .store(unix_time().abs_diff(last_sweep) >= SWEEP_INTERVAL, Ordering::Relaxed);
        Ok(())
    }

    /// Sweeps if [`Store::provide`] saw that nobody has for a day.
    pub fn sweep_if_due(&self, end_of: EndOf) -> Result<usize> {
        if !self.sweep_is_due.swap(false, Ordering::Relaxed) {
            return Ok(0);
        }
        self.sweep(unix_time().saturating_sub(RETENTION), end_of)
    }

    /// As [`Store::sweep_if_due`], after a run that its failure must not spoil.
    pub fn tidy(&self, end_of: EndOf) {
        if let Err(error) = self.sweep_if_due(end_of) {
            warn(format!("the store was not swept: {}", causes(&error).join(": ")));
        }
    }

    /// Deletes the pieces that nothing has used since `cutoff`, and returns how many.
    pub fn sweep(&self, cutoff: u64, end_of: EndOf) -> Result<usize> {
        let sweep = || {
            self.mark_swept()?;
            self.delete_abandoned_uploads()?;
            // The slow reading comes first, so that submissions seldom have a sweep to cancel.
            let mut needed = Needed::default();
            self.read_leases(cutoff, end_of, &mut needed)?;
            let bin = self.path(SWEEPS, &format!("{}-{}", unix_time(), unique_name()));
            if self.files.is_object_store() {
                return self.delete_with_notice(&bin, self.unneeded(&needed)?, |mut digests| {
                    self.read_leases(cutoff, end_of, &mut needed)?;
                    digests.retain(|digest| !needed.digests.contains(digest));
                    Ok(digests)
                });
            }
            self.files.create_folder(&bin)?;
            let moved = self
                .read_leases(cutoff, end_of, &mut needed)
                .and_then(|()| self.move_unneeded(&needed, &bin));
            self.files.delete(&bin)?;
            moved
        };
        sweep().map_err(|error| self.failure(error))
    }

    fn mark_swept(&self) -> io::Result<()> {
        let earlier = self.files.list(&self.folder(SWEEPS))?;
        for mark in earlier.iter().filter(|entry| entry.name().ends_with(LAST_SWEEP_SUFFIX)) {
            self.files.delete(&mark.path)?;
        }
        let mark = self.path(SWEEPS, &format!("{}{LAST_SWEEP_SUFFIX}", unix_time()));
        if !self.files.is_object_store() {
            return self.files.create_folder(&mark);
        }
        self.write_unless_there(&mark, &Blob::from_bytes("mark", ""), &())
    }

    fn delete_abandoned_uploads(&self) -> io::Result<()> {
        for draft in self.files.list(&self.folder(UPLOADS))? {
            if time_in_name(draft.name())
                .is_some_and(|started| started + SWEEP_INTERVAL < unix_time())
            {
                self.files.delete(&draft.path)?;
            }
        }
        Ok(())
    }

    /// Adds what the leases need, deleting those that have expired.
    fn read_leases(&self, cutoff: u64, end_of: EndOf, needed: &mut Needed) -> io::Result<()> {
        for entry in self.files.list(&self.folder(LEASES))? {
            let (name, set) = (entry.name(), set_in_name(entry.name()).to_owned());
            let written = time_in_name(name).unwrap_or(u64::MAX);
            if needed.kept.contains(name) || (written >= cutoff && needed.sets.contains(&set)) {
                continue;
            }
            let Some(lease) = self.read_lease(name)? else {
                if written < cutoff.min(unix_time() - SWEEP_INTERVAL) {
                    self.files.delete(&entry.path)?;
                }
                continue;
            };
            let has_expired = written < cutoff
                && match lease.holder.is_published() {
                    true => !needed.published_sets.insert(format!("{set} {}", lease.holder.id)),
                    false if lease.holder.is_ended_process() => true,
                    false => end_of(&lease.holder).is_some_and(|ended| ended < cutoff),
                };
            if has_expired {
                self.files.delete(&entry.path)?;
            } else {
                needed.digests.extend(lease.pieces.iter().map(ToString::to_string));
                needed.sets.insert(set);
                needed.kept.insert(name.to_owned());
            }
        }
        Ok(())
    }

    fn unneeded(&self, needed: &Needed) -> io::Result<Vec<String>> {
        let pieces = self.files.list(&self.folder(PIECES))?;
        let digests = pieces.iter().map(|piece| piece.name().to_owned());
        Ok(digests.filter(|digest| !needed.digests.contains(digest)).collect())
    }

    fn move_unneeded(&self, needed: &Needed, bin: &str) -> io::Result<usize> {
        let mut moved = 0;
        for digest in self.unneeded(needed)? {
            match self.files.rename(&self.path(PIECES, &digest), &format!("{bin}/{digest}")) {
                Ok(()) => moved += 1,
                // A submission cancelled this sweep.
                Err(error) if error.kind() == ErrorKind::NotFound => break,
                Err(error) => return Err(error),
            }
        }
        Ok(moved)
    }
}
