//! Leases: a submission's record of the pieces that it needs.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};

use firepot_content::{Blob, Digest, unique_name, unix_time};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use crate::store::{LEASES, Store};

/// Who needs the pieces. A sweep keeps the lease of any holder whose end it cannot prove.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub kind: String,
    /// The address of the cluster that knows `id`.
    pub cluster: String,
    pub id: String,
}

impl Holder {
    const PUBLISHED: &str = "published";
    const CLIENT: &str = "client";

    /// What `firepot ship` stored for a scheduler, which never expires.
    pub fn published(name: &str) -> Self {
        Self { kind: Self::PUBLISHED.to_owned(), cluster: String::new(), id: name.to_owned() }
    }

    /// A driver that this process waits for, on a master that keeps no record of runs.
    pub fn this_process() -> Self {
        Self {
            kind: Self::CLIENT.to_owned(),
            cluster: host_name(),
            id: std::process::id().to_string(),
        }
    }

    pub(crate) fn is_ended_process(&self) -> bool {
        let process = self.id.parse().ok().and_then(Pid::from_raw);
        self.kind == Self::CLIENT
            && self.cluster == host_name()
            && process.is_some_and(|process| test_kill_process(process) == Err(Errno::SRCH))
    }

    pub(crate) fn is_published(&self) -> bool {
        self.kind == Self::PUBLISHED
    }
}

fn host_name() -> String {
    whoami::hostname().unwrap_or_default()
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub holder: Holder,
    pub pieces: BTreeSet<Digest>,
}

impl Store {
    /// Its name is `<seconds>-<set>-<random>`, where equal `set`s mean equal pieces.
    pub(crate) fn write_lease(&self, lease: &Lease) -> io::Result<()> {
        let set = Digest::of_key(&lease.pieces);
        let path = self.path(LEASES, &format!("{}-{set}-{}", unix_time(), unique_name()));
        let blob = Blob::from_bytes("lease", serde_json::to_vec(lease)?);
        self.files.write(&path, &blob, &()).inspect_err(|_| {
            let _ = self.files.delete(&path);
        })
    }

    /// `None` if it is gone or unfinished. Its writer relies on nothing until it is finished.
    pub(crate) fn read_lease(&self, name: &str) -> io::Result<Option<Lease>> {
        let mut json = Vec::new();
        match self
            .files
            .open(&self.path(LEASES, name))
            .and_then(|mut file| file.read_to_end(&mut json))
        {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        match serde_json::from_slice(&json) {
            Err(error) if error.is_eof() => Ok(None),
            other => Ok(Some(other?)),
        }
    }
}

pub(crate) fn set_in_name(name: &str) -> &str {
    name.split('-').nth(1).unwrap_or(name)
}
