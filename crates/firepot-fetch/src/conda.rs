//! Installing a conda-forge package, with what it depends on, for this machine or for an image.

use std::path::Path;

use anyhow::{Context, Result};
use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, GenericVirtualPackage, MatchSpec, ParseStrictness, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::resolvo::Solver;
use rattler_solve::{SolverImpl, SolverTask};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};

use crate::condarc::conda_forge_url;
use crate::http::install_tls;

/// What an image's packages may assume of its base.
const IMAGE_SYSTEM: [(&str, &str); 3] = [("__unix", "0"), ("__linux", "4.18"), ("__glibc", "2.28")];
/// Later uploads are ignored, so that one firepot release picks the same packages everywhere.
const IMAGE_PACKAGES_UNTIL: &str = "2027-01-01T00:00:00Z";

fn system_package((name, version): &(&str, &str)) -> Result<GenericVirtualPackage> {
    Ok(GenericVirtualPackage {
        name: name.parse()?,
        version: version.parse()?,
        build_string: "0".parse()?,
    })
}

/// Installs `spec` into `folder`, made to work once that is renamed to `final_place`. Downloads go
/// to `scratch`, and each is checked against the channel's SHA-256.
pub fn install_conda_package(
    spec: &str,
    image_architecture: Option<&str>,
    folder: &Path,
    final_place: &Path,
    scratch: &Path,
) -> Result<()> {
    install_tls();
    let platform = match image_architecture {
        Some("arm64") => Subdir::LinuxAarch64,
        Some(_) => Subdir::Linux64,
        None => Subdir::current().context("conda-forge has no packages for this platform")?,
    };
    let channel = Channel::from_url(conda_forge_url()?);
    let wanted = MatchSpec::from_str(spec, ParseStrictness::Lenient)?;
    let install = async {
        let gateway = Gateway::builder().with_cache_dir(scratch.join("index")).finish();
        let query = gateway.query([channel], [platform, Subdir::NoArch], [wanted.clone()]);
        let index = query.recursive(true).await?.repodata;
        let virtual_packages = match image_architecture {
            Some(_) => IMAGE_SYSTEM.iter().map(system_package).collect::<Result<_>>()?,
            None => VirtualPackages::detect(&VirtualPackageOverrides::from_env(), None)?
                .into_generic_virtual_packages()
                .collect(),
        };
        let task = SolverTask {
            specs: vec![wanted],
            virtual_packages,
            exclude_newer: image_architecture
                .map(|_| IMAGE_PACKAGES_UNTIL.parse::<jiff::Timestamp>())
                .transpose()?
                .map(Into::into),
            ..SolverTask::from_iter(&index)
        };
        let records = Solver.solve(task)?.records;
        Installer::new()
            .with_package_cache(PackageCache::new(scratch.join("packages")))
            .with_target_platform(platform)
            .with_alternative_target_prefix(final_place)
            .install(folder, records)
            .await?;
        anyhow::Ok(())
    };
    let outcome = tokio::runtime::Runtime::new()?.block_on(install);
    outcome.with_context(|| format!("cannot install {spec} from conda-forge"))
}
