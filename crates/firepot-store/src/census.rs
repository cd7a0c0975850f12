//! Reading a store's leases into the time at which each piece was last needed.

use std::collections::{HashMap, HashSet};
use std::io;

use firepot_content::{Limits, SWEEP_INTERVAL, is_abandoned, time_in_name};

use crate::Store;
use crate::lease::{Holder, set_in_name};
use crate::witness::{Standing, Witness};

/// The last use of what is still needed.
pub(crate) const NEEDED: u64 = u64::MAX;

#[derive(Default)]
pub(crate) struct Census {
    /// By digest. A piece that no lease names has none.
    pub last_use: HashMap<String, u64>,
    /// The leases that `last_use` accounts for.
    pub counted: HashSet<String>,
    /// Those that no longer protect anything.
    pub spent: Vec<String>,
    pub over: Vec<Holder>,
}

impl Store {
    /// Only reads. Unless `is_thorough`, a lease written since the cutoff simply counts as needed,
    /// so that of the thousands that a scheduler writes only one per set of pieces is read.
    pub(crate) fn census(
        &self,
        limits: &Limits,
        is_thorough: bool,
        witness: &dyn Witness,
    ) -> io::Result<Census> {
        let is_judged = |name: &str| {
            is_thorough || time_in_name(name).is_some_and(|time| time <= limits.cutoff)
        };
        let (mut sets, names) = (HashSet::new(), self.lease_names()?);
        let to_read =
            names.iter().filter(|name| is_judged(name) || sets.insert(set_in_name(name))).cloned();
        let to_read = Vec::from_iter(to_read);
        let (mut census, mut editions) = (Census::default(), HashSet::new());
        let mut needed_sets = HashSet::new();
        for filed in self.read_leases(&to_read)? {
            let (holder, set) = (&filed.lease.holder, set_in_name(&filed.name).to_owned());
            let is_repeat =
                holder.is_published() && !editions.insert((holder.id.clone(), set.clone()));
            let last_use = match is_judged(&filed.name).then(|| filed.standing(witness)) {
                Some(Standing::Over(time)) => time,
                _ => NEEDED,
            };
            for digest in &filed.lease.pieces {
                let latest = census.last_use.entry(digest.to_string()).or_default();
                *latest = last_use.max(*latest);
            }
            if last_use == NEEDED {
                needed_sets.insert(set);
            } else {
                census.over.push(holder.clone());
            }
            if is_repeat || (last_use != NEEDED && last_use <= limits.cutoff) {
                census.spent.push(filed.name.clone());
            }
            census.counted.insert(filed.name);
        }
        let unfinished = to_read.into_iter().filter(|name| !census.counted.contains(name));
        census.spent.extend(unfinished.filter(|name| is_abandoned(name, SWEEP_INTERVAL)));
        let is_covered =
            |name: &String| !is_judged(name) && needed_sets.contains(set_in_name(name));
        census.counted.extend(names.into_iter().filter(is_covered));
        Ok(census)
    }
}
