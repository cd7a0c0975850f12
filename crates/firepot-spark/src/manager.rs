//! What every cluster manager can do with a submission.

use std::time::Duration;

use anyhow::Result;
use firepot_content::{Chore, Cleaned};
use serde::Serialize;

use crate::{RunStatus, Runs, Submission, Warming, Warmth};

pub trait ClusterManager {
    /// What [`Self::start`] would send, without writing anything.
    fn preview(&self, submission: &Submission) -> Result<Preview>;

    /// Stores the code for good, and rewrites `submission` so that stock spark-submit finds it.
    fn publish(&self, submission: &mut Submission) -> Result<Shipment>;

    /// Rewrites `submission` so that its containers start sooner. An error says why they get no
    /// class cache, and leaves a submission that runs.
    fn warm(&self, _: &mut Submission, _: Warming) -> Result<Warmth> {
        anyhow::bail!("this manager delivers none")
    }

    fn start(&self, submission: &mut Submission) -> Result<Started>;

    /// `None` where the manager keeps no record of runs.
    fn runs(&self) -> Option<&dyn Runs>;

    /// Housekeeping that no job should wait for. It never fails a run.
    fn tidy(&self);

    /// Housekeeping on demand. `None` if the settings lead to no store.
    fn clean(&self, chore: &Chore) -> Result<Option<Cleaned>>;
}

/// A manager that reports on a run in spark-submit's own words, which schedulers parse.
///
/// Neither method relays the driver's output or ends the run.
pub trait Monitor: ClusterManager {
    /// Says that the cluster has accepted the run. Returns its status, if that is known.
    fn announce(&self, id: &str, submission: &Submission) -> Option<RunStatus>;

    /// Reports each change until the run's end.
    fn monitor(&self, id: &str, submission: &Submission) -> Result<RunStatus>;
}

pub struct Started {
    pub start: Start,
    pub shipment: Shipment,
    /// How much of the start went into shipping.
    pub shipping_time: Duration,
}

pub enum Start {
    /// The cluster accepted the run under this id.
    Accepted(String),
    /// The rewritten submission is now for a JVM on this machine, which in client mode is the
    /// driver. If the run will be known to the cluster, `tag` finds it there.
    OnClient { tag: Option<String> },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Shipment {
    pub pieces_reused: usize,
    pub bytes_reused: u64,
    pub files_sent: usize,
    pub bytes_sent: u64,
}

impl std::ops::AddAssign for Shipment {
    fn add_assign(&mut self, more: Self) {
        self.pieces_reused += more.pieces_reused;
        self.bytes_reused += more.bytes_reused;
        self.files_sent += more.files_sent;
        self.bytes_sent += more.bytes_sent;
    }
}

impl Shipment {
    pub fn count_reused(&mut self, bytes: u64) {
        self.pieces_reused += 1;
        self.bytes_reused += bytes;
    }

    pub fn count_sent(&mut self, bytes: u64) {
        self.files_sent += 1;
        self.bytes_sent += bytes;
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Preview {
    pub uploads: Vec<Upload>,
    /// The entries of a container's working folder; folders end in `/`.
    pub working_folder: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Upload {
    pub name: String,
    pub size: u64,
    pub placement: Placement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    AlreadyStored,
    ToStore,
    AlreadyInRegistry,
    ToRegistry,
    /// Sent for this run and deleted after it.
    ToStaging,
}
