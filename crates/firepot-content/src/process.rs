//! Telling whether the process that left something behind still lives.

use std::fs;
use std::sync::LazyLock;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use crate::{Digest, unique_name, unix_time};

/// Linux's first namespace of process ids always has this number.
const FIRST_NAMESPACE: &str = "pid:[4026531836]";

/// A container may have its host's name, but cannot see the host's processes.
static HOST: LazyLock<String> = LazyLock::new(|| {
    let name = whoami::hostname().unwrap_or_default();
    match fs::read_link("/proc/self/ns/pid") {
        Ok(space) if space.as_os_str() != FIRST_NAMESPACE => format!("{name} {}", space.display()),
        _ => name,
    }
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub host: String,
    pub id: u32,
}

impl Process {
    pub fn this() -> Self {
        Self { host: HOST.clone(), id: std::process::id() }
    }

    /// `None` if it is on another host.
    pub fn is_alive(&self) -> Option<bool> {
        is_alive_here(self.id).filter(|_| self.host == *HOST)
    }
}

fn is_alive_here(id: u32) -> Option<bool> {
    Some(test_kill_process(Pid::from_raw(id.try_into().ok()?)?) != Err(Errno::SRCH))
}

/// `<seconds>-<random>-<host>-<process>`, for work that is of no use once this process is gone.
pub fn draft_name() -> String {
    let (host, id) = (Digest::of(&*HOST), std::process::id());
    format!("{}-{}-{}-{id}", unix_time(), unique_name(), host.short())
}

/// Whether the maker of a [`draft_name`] is gone. Where the name cannot tell, whether it is older
/// than `patience` seconds. A name that starts with no time is not firepot's.
pub fn is_abandoned(name: &str, patience: u64) -> bool {
    let is_alive = match name.split('-').collect::<Vec<_>>()[..] {
        [_, _, host, id] if host == Digest::of(&*HOST).short() => {
            id.parse().ok().and_then(is_alive_here)
        }
        _ => None,
    };
    time_in_name(name).is_some_and(|began| {
        is_alive.map_or(began.saturating_add(patience) < unix_time(), |is_alive| !is_alive)
    })
}

/// The time that a name of the form `<seconds>-...` starts with.
pub fn time_in_name(name: &str) -> Option<u64> {
    name.split_once('-')?.0.parse().ok()
}
