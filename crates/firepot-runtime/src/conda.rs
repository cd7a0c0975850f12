//! Programs from conda-forge, kept in the cache.

use std::path::PathBuf;

use anyhow::Result;
use firepot_content::Cache;
use firepot_fetch::{System, install_conda_package};
use firepot_report::step;

/// The prefix that holds that version of the package.
pub(crate) fn install(package: &str, version: &str, cache: &Cache) -> Result<PathBuf> {
    let name = format!("{package}-{version}");
    cache.entry(&name, |folder| {
        step(format!(
            "fetching {package} {version} from conda-forge, since none on this machine fits"
        ));
        let spec = format!("{package} {version}.*");
        install_conda_package(&spec, System::ThisMachine, folder, &cache.entry_path(&name), cache)
    })
}

/// A prefix for a Linux image of that architecture, made to work at `place` there.
pub fn install_for_image(
    package: &str,
    version: &str,
    architecture: &str,
    place: &str,
    cache: &Cache,
) -> Result<PathBuf> {
    cache.entry(
        &format!("image-{package}-{version}-{architecture}-{}", env!("CARGO_PKG_VERSION")),
        |folder| {
            step(format!("fetching {package} {version} for linux/{architecture} from conda-forge"));
            let spec = format!("{package} {version}.*");
            let system = System::linux(&format!("linux/{architecture}"), System::USUAL_GLIBC)?;
            install_conda_package(&spec, system, folder, place.as_ref(), cache)
        },
    )
}
