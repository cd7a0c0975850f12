//! The programs that build packages on this machine, each fetched only when first needed.

use std::path::PathBuf;
use std::sync::{Mutex, Once};

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest, map_parallel};
use firepot_fetch::{CondaPackage, CondaPrefix, System};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::interpreter::plain_interpreter;

pub(crate) struct Workshop<'a> {
    pub cache: &'a Cache,
    /// What the packages are for.
    pub system: System,
    /// The minor version of Python 3.
    pub python: u64,
    interpreter: Mutex<Option<PathBuf>>,
    /// Conda packages come by the dozen, and get one line between them.
    pub conda_notice: Once,
}

impl<'a> Workshop<'a> {
    pub fn new(system: System, python: u64, cache: &'a Cache) -> Self {
        // Each package in use holds locks open, and macOS allows 256 files unless asked.
        let limit = getrlimit(Resource::Nofile);
        let enough =
            limit.current.map(|current| current.max(limit.maximum.unwrap_or(u64::MAX).min(10_000)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current: enough, ..limit });
        Self { cache, system, python, interpreter: Mutex::default(), conda_notice: Once::new() }
    }

    pub fn with_interpreter(self, python: PathBuf) -> Self {
        Self { interpreter: Mutex::new(Some(python)), ..self }
    }

    /// A Python of the target's version that runs here. Byte code is the same for every platform.
    pub fn interpreter(&self) -> Result<PathBuf> {
        let mut known = self.interpreter.lock().expect("no holder panics");
        if known.is_none() {
            *known = Some(self.install_interpreter()?.join("bin/python"));
        }
        known.clone().context("it was just set")
    }

    fn install_interpreter(&self) -> Result<PathBuf> {
        let system = System::like_this_machine(System::USUAL_GLIBC);
        let name = format!(
            "builder-{}",
            Digest::of_key(&(system, self.python, env!("CARGO_PKG_VERSION")))
        );
        self.cache.entry(&name, |folder| {
            let place = self.cache.entry_path(&name);
            let prefix = CondaPrefix { system, python: self.python, place: &place, channels: &[] };
            let packages = plain_interpreter(system, self.python, self.cache)?;
            let place = |package: &CondaPackage| package.place_in(folder, &prefix, self.cache);
            map_parallel(&packages, place).map(drop)
        })
    }
}
