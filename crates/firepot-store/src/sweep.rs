//! Deleting pieces that nothing needs, safely against submissions that start meanwhile.
//!
//! The slow reading comes first, so that submissions seldom have a sweep to get past. A lease that
//! is over never comes back to life, so the last look reads only the leases that are new.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::sync::atomic::Ordering;

use anyhow::Result;
use firepot_content::{
    Digest, Item, Limits, SWEEP_INTERVAL, is_abandoned, map_parallel, time_in_name, unique_name,
    unix_time,
};
use firepot_report::{causes, warn};

use crate::census::{Census, NEEDED};
use crate::store::{LEASES, OFFERS, PIECES, SWEEPS, Store, UPLOADS};
use crate::witness::Witness;

const LAST_SWEEP_SUFFIX: &str = "-last";

#[derive(Clone, Copy)]
pub(crate) struct Sweep<'a> {
    pub limits: Limits,
    /// What was used after this time stays, whatever the limits.
    pub horizon: u64,
    pub witness: &'a dyn Witness,
    /// Someone asked for it, and wants names and sizes.
    pub is_on_demand: bool,
    pub dry_run: bool,
}

impl Store {
    pub(crate) fn get_past_sweeps(&self, needed: &BTreeSet<Digest>) -> io::Result<()> {
        let mut last_sweep = 0;
        for entry in self.files.list(&self.folder(SWEEPS))? {
            if entry.name().ends_with(LAST_SWEEP_SUFFIX) {
                last_sweep = last_sweep.max(time_in_name(entry.name()).unwrap_or_default());
            } else {
                self.protocol.get_past(self, &entry, needed)?;
            }
        }
        self.sweep_is_due
            .store(unix_time().abs_diff(last_sweep) >= SWEEP_INTERVAL, Ordering::Relaxed);
        Ok(())
    }

    /// Sweeps if [`Store::provide`] saw that nobody has for a day. A failure must not spoil the run.
    pub fn tidy(&self, witness: &dyn Witness) {
        let limits = Limits::default();
        let sweep = Sweep { limits, horizon: NEEDED, witness, is_on_demand: false, dry_run: false };
        if self.sweep_is_due.swap(false, Ordering::Relaxed)
            && let Err(error) = self.sweep(sweep)
        {
            warn(format!("the store was not swept: {}", causes(&error).join(": ")));
        }
    }

    /// Returns what went, and how many bytes of pieces stay.
    pub(crate) fn sweep(&self, mut sweep: Sweep) -> Result<(Vec<Item>, u64)> {
        sweep.limits.cutoff = sweep.limits.cutoff.min(sweep.horizon);
        let Sweep { limits, witness, is_on_demand, dry_run, .. } = sweep;
        let failure = |error| self.failure(error);
        if !dry_run {
            self.mark_swept().map_err(failure)?;
        }
        let is_thorough = is_on_demand || witness.forgets_soon();
        let census = self.census(&limits, is_thorough, witness).map_err(failure)?;
        // Before the leases go, as they are the proof of whose these are.
        let mut gone = witness.clear_leftovers(&Vec::from_iter(&census.over), dry_run)?;
        gone.extend(self.delete_abandoned(dry_run).map_err(failure)?);
        let (pieces, bytes_kept) = self.delete_unneeded(&census, sweep).map_err(failure)?;
        gone.extend(pieces);
        if !dry_run {
            let delete = |name: &String| self.files.delete(&self.path(LEASES, name));
            map_parallel(&census.spent, delete).map_err(failure)?;
        }
        Ok((gone, bytes_kept))
    }

    fn mark_swept(&self) -> io::Result<()> {
        for name in self.names_in(SWEEPS)?.iter().filter(|name| name.ends_with(LAST_SWEEP_SUFFIX)) {
            self.files.delete(&self.path(SWEEPS, name))?;
        }
        self.protocol.mark(self, &self.path(SWEEPS, &format!("{}{LAST_SWEEP_SUFFIX}", unix_time())))
    }

    /// What uploads and sweeps left when their process died.
    fn delete_abandoned(&self, dry_run: bool) -> io::Result<Vec<Item>> {
        let mut gone = Vec::new();
        for (area, kind) in [(UPLOADS, "upload"), (SWEEPS, "sweep")] {
            for entry in self.files.list(&self.folder(area))? {
                let name = entry.name();
                if is_abandoned(name, SWEEP_INTERVAL) && !name.ends_with(LAST_SWEEP_SUFFIX) {
                    gone.push(Item::new(
                        kind,
                        name,
                        self.files.measure(&entry)?,
                        time_in_name(name),
                    ));
                    match (dry_run, area) {
                        (true, _) => {}
                        (false, UPLOADS) => self.files.discard_draft(&entry.path)?,
                        (false, _) => self.files.delete(&entry.path)?,
                    }
                }
            }
        }
        Ok(gone)
    }

    fn delete_unneeded(&self, census: &Census, sweep: Sweep) -> io::Result<(Vec<Item>, u64)> {
        let mut digests = self.names_in(PIECES)?;
        digests.retain(|name| Digest::parse(name).is_some());
        let describe = |digest: &String| {
            let time = census.last_use.get(digest).copied();
            if sweep.is_on_demand {
                return self.describe(digest).map(|item| Item { time, ..item });
            }
            Ok(Item::new("piece", digest, 0, time))
        };
        let mut pieces = map_parallel(&digests, describe)?;
        let total = Item::total(&pieces);
        let offered: HashSet<String> = self.names_in(OFFERS)?.into_iter().collect();
        pieces.retain(|piece| {
            piece.time.is_none_or(|time| time < sweep.horizon)
                && !offered.contains(digest_of(piece))
        });
        let mut chosen = sweep.limits.choose(pieces, total);
        if !sweep.dry_run && !chosen.is_empty() {
            let digests = Vec::from_iter(chosen.iter().map(|piece| digest_of(piece).to_owned()));
            let sign = self.path(SWEEPS, &format!("{}-{}", unix_time(), unique_name()));
            let last_look = || self.not_newly_leased(&digests, census);
            let deleted = self.protocol.delete_pieces(self, &sign, &digests, &last_look)?;
            let deleted: HashSet<String> = deleted.into_iter().collect();
            chosen.retain(|piece| deleted.contains(digest_of(piece)));
        }
        let bytes_kept = total - Item::total(&chosen);
        Ok((chosen, bytes_kept))
    }

    fn not_newly_leased(&self, digests: &[String], census: &Census) -> io::Result<Vec<String>> {
        let mut names = self.lease_names()?;
        names.retain(|name| !census.counted.contains(name));
        let leases = self.read_leases(&names)?;
        let leased = leases.iter().flat_map(|filed| &filed.lease.pieces).map(Digest::as_str);
        let leased: HashSet<&str> = leased.collect();
        Ok(digests.iter().filter(|digest| !leased.contains(digest.as_str())).cloned().collect())
    }

    /// As `<digest>/<name>`, with the size of every file that has this digest.
    pub(crate) fn describe(&self, digest: &str) -> io::Result<Item> {
        let files = self.files.list(&self.path(PIECES, digest))?;
        let name = files.first().map(|file| file.name()).unwrap_or_default();
        let bytes = files.iter().map(|file| file.size).sum();
        Ok(Item::new("piece", format!("{digest}/{name}"), bytes, None))
    }
}

fn digest_of(piece: &Item) -> &str {
    piece.name.split('/').next().unwrap_or_default()
}
