//! Choosing an environment's Python version and its conda packages.

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest};
use firepot_fetch::{CONDA_FORGE, CondaPackage, CondaRequest, System, without_logins};
use firepot_report::step;

use crate::conda_file::CondaFile;
use crate::lockfile::Resolution;
use crate::pin::{Pin, normalize, split_name};
use crate::python_choice::best_python;
use crate::resolve::Given;
use crate::{Requirements, Target};

impl Requirements {
    /// A resolution that lacks only its Python packages. `earlier` ones are kept where they hold.
    pub(crate) fn choose_interpreter(
        &self,
        target: &Target,
        locked: &[Pin],
        earlier: &[Resolution],
        cache: &Cache,
    ) -> Result<Resolution> {
        let Target { system, pythons, base } = target;
        let file = self.conda.as_ref();
        let inputs = |file: &CondaFile| {
            let text = file.channels.iter().chain(&file.specs).map(|text| without_logins(text));
            Digest::of_key(&(Vec::from_iter(text), &self.choices.skip)).short().to_owned()
        };
        let mut chosen = Resolution {
            source: self.source.clone(),
            system: system.to_string(),
            on_base: base.is_some(),
            conda_inputs: file.map(inputs).unwrap_or_default(),
            ..Resolution::default()
        };
        let fits =
            |other: &&Resolution| other.minor().is_some_and(|minor| pythons.contains(&minor));
        let fitting = Vec::from_iter(earlier.iter().filter(fits));
        let python = file
            .is_none()
            .then(|| self.choose_python(pythons, locked, &fitting, cache))
            .transpose()?;
        let same = fitting.iter().find(|other| {
            (&other.system, other.on_base, &other.conda_inputs)
                == (&chosen.system, chosen.on_base, &chosen.conda_inputs)
                && python.is_none_or(|python| other.minor() == Some(python))
        });
        chosen.conda = match (same, file, python) {
            (Some(same), ..) => same.conda.clone(),
            (_, Some(file), _) => self.solve_conda(file, target, earlier, cache)?,
            (.., Some(python)) if base.is_none() => plain_interpreter(*system, python, cache)?,
            _ => Vec::new(),
        };
        let solved = || {
            let python = chosen.conda.iter().find(|package| package.name == "python")?;
            python.version.split('.').nth(1)?.parse().ok()
        };
        chosen.python =
            format!("3.{}", python.or_else(solved).context("the environment has no Python")?);
        Ok(chosen)
    }

    fn choose_python(
        &self,
        pythons: &[u64],
        locked: &[Pin],
        earlier: &[&Resolution],
        cache: &Cache,
    ) -> Result<u64> {
        let unchanged = earlier.iter().find(|other| {
            let inputs = self.pypi_inputs(&Given { locked, present: &[] }, &other.pypi, cache);
            inputs.is_ok_and(|inputs| inputs == other.pypi_inputs)
        });
        // One that was chosen before stays for as long as it does as well as any.
        let ranked = Vec::from_iter(
            earlier.iter().filter_map(|other| other.minor()).chain(pythons.iter().copied()),
        );
        let python = match (pythons.iter().min(), unchanged) {
            (_, Some(unchanged)) => unchanged.minor(),
            _ if self.is_locked => best_python(pythons, &[locked, &self.candidates].concat()),
            (Some(oldest), _) if pythons.len() > 1 && self.needs_resolving() => {
                best_python(&ranked, &self.named_packages(*oldest, cache)?)
            }
            _ => ranked.first().copied(),
        };
        python.context("no Python version fits")
    }

    fn solve_conda(
        &self,
        file: &CondaFile,
        target: &Target,
        earlier: &[Resolution],
        cache: &Cache,
    ) -> Result<Vec<CondaPackage>> {
        let system = target.system;
        step(format!("resolving {} for {system}", self.source));
        let pythons =
            Vec::from_iter(target.pythons.iter().map(|minor| format!("3.{minor}.*"))).join("|");
        let mut specs =
            [&file.specs[..], &[format!("python {pythons}")], &essentials(system)].concat();
        specs.retain(|spec| {
            split_name(spec).is_none_or(|(name, _)| !self.choices.skip.contains(&name))
        });
        let preferred = Vec::from_iter(earlier.iter().flat_map(|other| other.conda.clone()));
        let request = CondaRequest {
            specs: &specs,
            channels: &file.channels,
            system,
            preferred: &preferred,
            is_dated: false,
        };
        let mut packages = request
            .solve(cache)
            .with_context(|| format!("cannot resolve {} for {system}", self.source))?;
        packages.retain(|package| self.ships(&normalize(&package.name)));
        Ok(packages)
    }
}

/// What every environment holds, whatever else it asks for.
fn essentials(system: System) -> Vec<String> {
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
