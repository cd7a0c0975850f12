//! The programs that build packages on this machine, each fetched only when first needed.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest, map_parallel};
use firepot_fetch::{CONDA_FORGE, CondaPackage, CondaPrefix, CondaRequest, System};
use firepot_report::step;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::uv::find_uv;

pub(crate) struct Workshop<'a> {
    pub cache: &'a Cache,
    /// What the packages are for.
    pub system: System,
    /// The minor version of Python 3.
    pub python: u64,
    interpreter: Mutex<Option<PathBuf>>,
}

impl<'a> Workshop<'a> {
    pub fn new(system: System, python: u64, cache: &'a Cache) -> Self {
        // Each package in use holds locks open, and macOS allows 256 files unless asked.
        let limit = getrlimit(Resource::Nofile);
        let enough =
            limit.current.map(|current| current.max(limit.maximum.unwrap_or(u64::MAX).min(10_000)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current: enough, ..limit });
        Self { cache, system, python, interpreter: Mutex::default() }
    }

    pub fn with_interpreter(self, python: PathBuf) -> Self {
        Self { interpreter: Mutex::new(Some(python)), ..self }
    }

    pub fn uv(&self) -> Result<PathBuf> {
        find_uv(self.cache)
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
        let own = System::own_linux()
            .map(|(platform, glibc)| System::linux(platform, glibc.min(System::USUAL_GLIBC)));
        let system = own.transpose()?.unwrap_or(System::ThisMachine);
        let name = format!(
            "builder-{}",
            Digest::of_key(&(system, self.python, env!("CARGO_PKG_VERSION")))
        );
        self.cache.entry(&name, |folder| {
            let place = self.cache.entry_path(&name);
            let prefix = CondaPrefix { system, python: self.python, place: &place, channels: &[] };
            let packages = plain_interpreter(system, self.python, self.cache)?;
            let place =
                |package: &CondaPackage| package.place_in(Path::new(folder), &prefix, self.cache);
            map_parallel(&packages, place).map(drop)
        })
    }
}

/// What every environment holds, whatever else it asks for.
pub(crate) fn essentials(system: System) -> Vec<String> {
    // Wheels count on the system's C++ library, and Spark 3 on distutils, which setuptools has.
    let of_linux = matches!(system, System::Linux { .. }).then_some("libstdcxx");
    ["setuptools", "tzdata", "ca-certificates"]
        .into_iter()
        .chain(of_linux)
        .map(String::from)
        .collect()
}

/// The packages of conda-forge's Python, the same for one firepot release on any machine.
pub(crate) fn plain_interpreter(
    system: System,
    python: u64,
    cache: &Cache,
) -> Result<Vec<CondaPackage>> {
    // From 3.13 on there are also builds without the GIL, which take other wheels.
    let build = if python >= 13 { format!("*_cp3{python}") } else { "*_cpython".to_owned() };
    let specs = [vec![format!("python 3.{python}.* {build}")], essentials(system)].concat();
    let key = Digest::of_key(&("interpreter", system, &specs, env!("CARGO_PKG_VERSION")));
    if let Some(packages) = cache.recall(&key) {
        return Ok(packages);
    }
    step(format!("choosing Python 3.{python} for {system} from conda-forge"));
    let channels = [CONDA_FORGE.to_owned()];
    let request =
        CondaRequest { specs: &specs, channels: &channels, system, preferred: &[], is_dated: true };
    let packages = request
        .solve(cache)
        .with_context(|| format!("cannot find Python 3.{python} for {system}"))?;
    cache.remember(&key, &packages);
    Ok(packages)
}
