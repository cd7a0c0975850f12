//! From what a project asks for to the packages of its environment.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest, both, map_parallel};
use firepot_fetch::System;
use firepot_report::{causes, note, warn};

use crate::lockfile::{Resolution, read_lock, record};
use crate::package::{Distribution, Package};
use crate::pin::Pin;
use crate::resolve::{Given, is_present};
use crate::startup::startup_package;
use crate::workshop::Workshop;
use crate::{Contents, PythonEnvironment, Requirements};

#[derive(Clone, Debug)]
pub struct Target {
    pub system: System,
    /// The minor versions of Python 3 that would do, best first.
    pub pythons: Vec<u64>,
    /// An image's Python to add packages to, in place of bringing one.
    pub base: Option<Contents>,
}

impl Requirements {
    /// `None` if the job turns out to need nothing beyond Spark.
    pub fn build(&self, target: &Target, cache: &Cache) -> Result<Option<PythonEnvironment>> {
        if self.is_empty() {
            return Ok(None);
        }
        let mut locked = self.locked.clone();
        if let Some(lock) = &self.uv_lock {
            locked.extend(self.export_uv_lock(lock, cache)?);
        }
        locked.retain(|pin| self.ships(&pin.name));
        let memo = Digest::of_key(&(
            "resolution",
            env!("CARGO_PKG_VERSION"),
            &self.root,
            &self.source,
            target.system,
            &target.pythons,
        ));
        let mut earlier = read_lock(&self.root)?;
        earlier.retain(|other| other.source == self.source);
        earlier.extend(cache.recall(&memo));
        let mut chosen = self.choose_interpreter(target, &locked, &earlier, cache)?;
        let python = chosen.minor().context("the environment has no Python 3")?;
        let workshop = Workshop::new(target.system, python, cache);

        let channels = self.conda.as_ref().map(|file| &file.channels[..]).unwrap_or_default();
        let from_conda = || {
            map_parallel(&chosen.conda, |package| Package::of_conda(package, channels, &workshop))
        };
        let mut present =
            target.base.as_ref().map(|base| base.distributions.clone()).unwrap_or_default();
        if self.conda.is_some() {
            present.extend(from_conda()?.iter().flat_map(|package| package.distributions(python)));
        }
        let given = Given { locked: &locked, present: &present };
        // Resolving mostly waits for the index.
        let (conda, choice) =
            both(from_conda, || self.choose_packages(&chosen, &given, &earlier, &workshop));
        let (pypi_inputs, pypi) = choice?;
        let is_own = |pin: &&Pin| {
            pin.path.as_ref().is_some_and(|path| {
                self.root.join(path).canonicalize().is_ok_and(|path| path == self.root)
            })
        };
        let pins = Vec::from_iter(
            locked.iter().chain(&pypi).filter(|pin| !is_own(pin) && !is_present(pin, &present)),
        );
        let is_needed = !pins.is_empty() || self.conda.is_some() || self.choices.always;

        let (conda, wheels) = (conda?, map_parallel(&pins, |pin| self.install(pin, &workshop))?);
        (chosen.pypi_inputs, chosen.pypi) = (pypi_inputs, pypi);
        if !earlier.contains(&chosen) {
            self.keep(&chosen, is_needed, &memo, cache);
        }
        is_needed.then(|| self.assemble(conda, wheels, target, &workshop)).transpose()
    }

    /// In `firepot.lock`, unless the project has a lock or nothing to lock.
    fn keep(&self, chosen: &Resolution, is_needed: bool, memo: &Digest, cache: &Cache) {
        if is_needed && (!self.is_locked || !self.choices.shared.is_empty()) {
            match record(chosen, &self.root, cache) {
                Ok(()) => return cache.forget(memo),
                Err(error) => warn(format!(
                    "{}, so other machines may choose other versions",
                    causes(&error).join(": ")
                )),
            }
        }
        cache.remember(memo, chosen);
    }

    /// The Python packages to add to `given`, after the digest of what asked for them.
    fn choose_packages(
        &self,
        chosen: &Resolution,
        given: &Given,
        earlier: &[Resolution],
        workshop: &Workshop,
    ) -> Result<(String, Vec<Pin>)> {
        let inputs = |pins: &[Pin]| self.pypi_inputs(given, pins, workshop.cache);
        let (same, others): (Vec<_>, Vec<_>) =
            earlier.iter().partition(|other| other.subject() == chosen.subject());
        for other in &same {
            if inputs(&other.pypi)? == other.pypi_inputs {
                return Ok((other.pypi_inputs.clone(), other.pypi.clone()));
            }
        }
        // Other targets' versions too, so that a job runs the same code on all of them.
        let preferred =
            Vec::from_iter(others.iter().chain(&same).flat_map(|other| other.pypi.clone()));
        let pins = if self.needs_resolving() {
            self.resolve(given, &preferred, workshop)?
        } else {
            Vec::new()
        };
        Ok((inputs(&pins)?, pins))
    }

    fn assemble(
        &self,
        mut conda: Vec<Package>,
        wheels: Vec<Package>,
        target: &Target,
        workshop: &Workshop,
    ) -> Result<PythonEnvironment> {
        let python = workshop.python;
        let names = |package: &Package| {
            package.distributions(python).into_iter().map(|found: Distribution| found.name)
        };
        let installed = BTreeSet::from_iter(wheels.iter().flat_map(names));
        conda.retain(|package| {
            let is_replaced = names(package).any(|name| installed.contains(&name));
            if is_replaced && self.conda.is_some() {
                note(format!("pip's {} replaces conda's", package.name));
            }
            !is_replaced && self.ships(&package.name)
        });
        for package in &mut conda {
            package.is_interpreter = self.conda.is_none();
        }
        if target.base.is_none() {
            let variables =
                self.conda.as_ref().map(|file| file.variables.clone()).unwrap_or_default();
            conda.push(startup_package(&conda, &variables, workshop)?);
        }
        conda.extend(wheels);
        Ok(PythonEnvironment::new(conda, target.system, python))
    }
}
