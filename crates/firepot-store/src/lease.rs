//! Leases: a submission's record of the pieces that it needs.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};

use firepot_content::{Blob, Digest, Process, map_parallel, time_in_name, unique_name, unix_time};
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
    pub(crate) const PUBLISHED: &str = "published";
    /// Nobody. The pieces count as last used when the lease was written.
    pub(crate) const RELEASED: &str = "released";
    pub(crate) const CLIENT: &str = "client";

    /// What `firepot ship` stored for a scheduler, which never expires.
    pub fn published(name: &str) -> Self {
        Self { kind: Self::PUBLISHED.to_owned(), cluster: String::new(), id: name.to_owned() }
    }

    /// What takes the place of a holder with this id once it is released.
    pub fn released(name: &str) -> Self {
        Self { kind: Self::RELEASED.to_owned(), ..Self::published(name) }
    }

    /// A driver that this process waits for, on a master that keeps no record of runs.
    pub fn this_process() -> Self {
        let Process { host, id } = Process::this();
        Self { kind: Self::CLIENT.to_owned(), cluster: host, id: id.to_string() }
    }

    pub(crate) fn is_published(&self) -> bool {
        self.kind == Self::PUBLISHED
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub holder: Holder,
    pub pieces: BTreeSet<Digest>,
    /// The process that wrote it, and may not have reached the cluster yet. Early leases have none.
    pub submitter: Option<Process>,
}

/// A lease as it lies in the store.
pub(crate) struct Filed {
    pub name: String,
    pub lease: Lease,
}

impl Filed {
    /// Without a time in its name, it is never old.
    pub fn written(&self) -> u64 {
        time_in_name(&self.name).unwrap_or(u64::MAX)
    }
}

impl Store {
    /// Its name is `<seconds>-<set>-<random>`, where equal `set`s mean equal pieces.
    pub(crate) fn write_lease(&self, holder: &Holder, pieces: &BTreeSet<Digest>) -> io::Result<()> {
        let set = Digest::of_key(pieces);
        let path = self.path(LEASES, &format!("{}-{set}-{}", unix_time(), unique_name()));
        let submitter = Some(Process::this());
        let lease = Lease { holder: holder.clone(), pieces: pieces.clone(), submitter };
        let blob = Blob::from_bytes("lease", serde_json::to_vec(&lease)?);
        self.files.write(&path, &blob, &()).inspect_err(|_| {
            let _ = self.files.delete(&path);
        })
    }

    /// Newest first, in the same order for every reader.
    pub(crate) fn lease_names(&self) -> io::Result<Vec<String>> {
        let mut names = self.names_in(LEASES)?;
        names.retain(|name| !name.starts_with('.'));
        names.sort_by(|left, right| (time_in_name(right), right).cmp(&(time_in_name(left), left)));
        Ok(names)
    }

    /// Leaves out those that are gone or unfinished. A writer relies on nothing until it is done.
    pub(crate) fn read_leases(&self, names: &[String]) -> io::Result<Vec<Filed>> {
        let read = |name: &String| {
            let lease = self.read_lease(name).map_err(|error| {
                io::Error::new(error.kind(), format!("cannot read {LEASES}/{name}: {error}"))
            })?;
            io::Result::Ok(lease.map(|lease| Filed { name: name.clone(), lease }))
        };
        Ok(map_parallel(names, read)?.into_iter().flatten().collect())
    }

    fn read_lease(&self, name: &str) -> io::Result<Option<Lease>> {
        let (path, mut json) = (self.path(LEASES, name), Vec::new());
        match self.files.open(&path).and_then(|mut file| file.read_to_end(&mut json)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            // HDFS has other errors for a file that is deleted while it is read.
            Err(_) if self.files.stat(&path)?.is_none() => return Ok(None),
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
