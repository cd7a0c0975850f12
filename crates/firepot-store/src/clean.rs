//! `gc` on a store: sweeping it now, and listing and releasing what no sweep takes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;

use anyhow::Result;
use firepot_content::{Chore, Cleaned, Item, Task, map_parallel, time_in_name};

use crate::census::NEEDED;
use crate::lease::{Filed, Holder, set_in_name};
use crate::store::{LEASES, Store};
use crate::sweep::Sweep;
use crate::witness::{Standing, Witness};

/// Digits of a set's digest that tell one edition of an application from another.
const EDITION_LENGTH: usize = 8;

impl Store {
    pub fn clean(&self, chore: &Chore, witness: &dyn Witness) -> Result<Cleaned> {
        self.clean_up_to(NEEDED, chore, witness)
    }

    /// A sweep leaves whatever was used after `horizon`.
    pub(crate) fn clean_up_to(
        &self,
        horizon: u64,
        chore: &Chore,
        witness: &dyn Witness,
    ) -> Result<Cleaned> {
        let (dry_run, failure) = (chore.dry_run, |error| self.failure(error));
        // A folder that is not this user's store may be anyone's.
        self.trusted_survey(Vec::new())?;
        let (items, bytes_kept) = match &chore.task {
            Task::Sweep(limits) => {
                // Where there is no store, a sweep must not begin one.
                let layout = self.files.list(&self.root.join("v1").path).map_err(failure)?;
                let dry_run = dry_run || layout.is_empty();
                let sweep =
                    Sweep { limits: *limits, horizon, witness, is_on_demand: true, dry_run };
                self.sweep(sweep).map(|(items, kept)| (items, Some(kept)))?
            }
            Task::List => {
                let held = self.held(|_| true, witness).map_err(failure)?;
                (self.items_of(&held).map_err(failure)?, None)
            }
            Task::Release(name) => {
                let is_named =
                    |filed: &Filed| [&filed.lease.holder.id, &label(filed)].contains(&name);
                let held = self.held(is_named, witness).map_err(failure)?;
                let items = self.items_of(&held).map_err(failure)?;
                if !dry_run {
                    self.let_go(&held).map_err(failure)?;
                }
                (items, None)
            }
        };
        Ok(Cleaned { place: self.root.to_string(), items, bytes_kept })
    }

    /// From now on the pieces of these holders age as those of any run that has ended.
    pub fn release(&self, holders: &[&Holder]) -> Result<()> {
        let release = || {
            let mut leases = self.read_leases(&self.lease_names()?)?;
            leases.retain(|filed| holders.contains(&&filed.lease.holder));
            self.let_go(&leases)
        };
        release().map_err(|error| self.failure(error))
    }

    fn let_go(&self, leases: &[Filed]) -> io::Result<()> {
        leases.iter().try_for_each(|Filed { name, lease }| {
            self.write_lease(&Holder::released(&lease.holder.id), &lease.pieces)?;
            self.files.delete(&self.path(LEASES, name))
        })
    }

    fn held(
        &self,
        is_wanted: impl Fn(&Filed) -> bool,
        witness: &dyn Witness,
    ) -> io::Result<Vec<Filed>> {
        let mut leases = self.read_leases(&self.lease_names()?)?;
        leases.retain(|filed| is_wanted(filed) && filed.standing(witness) == Standing::Held);
        Ok(leases)
    }

    /// A piece counts for each lease that names it.
    fn items_of(&self, leases: &[Filed]) -> io::Result<Vec<Item>> {
        let digests = BTreeSet::from_iter(leases.iter().flat_map(|filed| &filed.lease.pieces));
        let digests = Vec::from_iter(digests);
        let pieces = map_parallel(&digests, |digest| self.describe(digest.as_str()))?;
        let sizes: HashMap<_, _> = digests.into_iter().zip(pieces).collect();
        let item = |filed: &Filed| {
            let bytes = filed.lease.pieces.iter().map(|digest| sizes[digest].bytes).sum();
            Item::new(&filed.lease.holder.kind, label(filed), bytes, time_in_name(&filed.name))
        };
        let mut labels = HashSet::new();
        Ok(leases.iter().map(item).filter(|item| labels.insert(item.name.clone())).collect())
    }
}

/// `NAME@EDITION` for what was published, and otherwise the run's id.
fn label(Filed { name, lease }: &Filed) -> String {
    if !lease.holder.is_published() {
        return lease.holder.id.clone();
    }
    format!("{}@{:.EDITION_LENGTH$}", lease.holder.id, set_in_name(name))
}
