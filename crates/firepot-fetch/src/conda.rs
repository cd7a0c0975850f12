//! Installing a program from conda-forge, with what it depends on, for this machine or an image.

use std::path::Path;

use anyhow::{Context, Result};
use firepot_content::Cache;
use rattler::install::Installer;
use rattler::package_cache::PackageCache;

use crate::{CONDA_FORGE, CondaRequest, System};

/// Installs `spec` into `folder`, made to work once that is renamed to `final_place`. Each download
/// is checked against the channel's SHA-256.
pub fn install_conda_package(
    spec: &str,
    system: System,
    folder: &Path,
    final_place: &Path,
    cache: &Cache,
) -> Result<()> {
    let request = CondaRequest {
        specs: &[spec.to_owned()],
        channels: &[CONDA_FORGE.to_owned()],
        system,
        preferred: &[],
        is_dated: system != System::ThisMachine,
    };
    let install = || {
        let records = request.records(cache)?.into_iter().map(|(_, record)| record);
        let scratch = cache.scratch()?;
        let installer = Installer::new()
            .with_package_cache(PackageCache::new(scratch.path()))
            .with_target_platform(system.subdir()?)
            .with_alternative_target_prefix(final_place);
        tokio::runtime::Runtime::new()?.block_on(installer.install(folder, records))?;
        anyhow::Ok(())
    };
    install().with_context(|| format!("cannot install {spec} from conda-forge"))
}
