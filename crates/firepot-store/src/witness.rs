//! Deciding whether a lease's holder still needs its pieces.

use anyhow::Result;
use firepot_content::{Item, Process, SWEEP_INTERVAL, unix_time};

use crate::lease::{Filed, Holder};

/// In seconds, how long a process that cannot be seen may take to bring a run to the cluster.
pub(crate) const GRACE: u64 = SWEEP_INTERVAL;

/// What a cluster says of a holder. Times are seconds since 1970, or 0 if it does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Queued, running, or waiting to be restarted.
    Live,
    /// It is another cluster's, or this one does not answer.
    Unknown,
    Ended(u64),
    /// Nothing has run since then, but the lease's submitter could still start something.
    Idle(u64),
    /// The cluster has no record of it. A JVM that outlived the submitter may yet bring it.
    Unheard,
}

/// The cluster manager through which a store is swept.
pub trait Witness {
    fn fate(&self, holder: &Holder) -> Fate;

    /// Deletes what else was left by runs, given those holders that are known to be over.
    fn clear_leftovers(&self, _over: &[&Holder], _dry_run: bool) -> Result<Vec<Item>> {
        Ok(Vec::new())
    }

    /// If so, even the daily sweep asks about every lease, and not only about the old ones.
    fn forgets_soon(&self) -> bool {
        false
    }
}

impl<F: Fn(&Holder) -> Fate> Witness for F {
    fn fate(&self, holder: &Holder) -> Fate {
        self(holder)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Proven to be in use, or about to be.
    InUse,
    /// Published, or with no proof either way. Only its owner can release it.
    Held,
    /// Last used at this time.
    Over(u64),
}

impl Filed {
    pub fn standing(&self, witness: &dyn Witness) -> Standing {
        let (holder, written) = (&self.lease.holder, self.written());
        let after_grace = |time: u64| match time.max(written) {
            time if time.saturating_add(GRACE) < unix_time() => Standing::Over(time),
            _ => Standing::InUse,
        };
        // Looked at first: what a dead process has not told the cluster, it never will.
        let is_submitting = self.lease.submitter.as_ref().and_then(Process::is_alive);
        match holder.kind.as_str() {
            Holder::PUBLISHED => Standing::Held,
            Holder::RELEASED => Standing::Over(written),
            Holder::CLIENT => {
                let client = |id| Process { host: holder.cluster.clone(), id }.is_alive();
                match holder.id.parse().ok().and_then(client) {
                    Some(true) => Standing::InUse,
                    // Its JVM may have outlived it.
                    Some(false) => after_grace(0),
                    None => Standing::Held,
                }
            }
            _ => match (witness.fate(holder), is_submitting) {
                (Fate::Ended(time), _) | (Fate::Idle(time), Some(false)) => {
                    Standing::Over(time.max(written))
                }
                (Fate::Live, _) | (_, Some(true)) => Standing::InUse,
                (Fate::Unknown, _) => Standing::Held,
                (Fate::Idle(time), None) => after_grace(time),
                (Fate::Unheard, _) => after_grace(0),
            },
        }
    }
}
