//! The kind of machine that packages are chosen for.

use std::fmt;

use anyhow::{Context, Result};
use firepot_report::refuse;
use rattler_conda_types::{GenericVirtualPackage, Subdir};
use rattler_virtual_packages::{LibC, VirtualPackageOverrides, VirtualPackages};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum System {
    /// With whatever it has, such as a GPU or an operating system other than Linux.
    ThisMachine,
    /// Any machine of that architecture with at least glibc 2.`glibc`.
    Linux { is_arm: bool, glibc: u64 },
}

impl System {
    /// That of RHEL 8 and Debian 10, and the oldest that most new wheels are built for.
    pub const USUAL_GLIBC: u64 = 28;

    /// `platform` is `linux/amd64` or `linux/arm64`.
    pub fn linux(platform: &str, glibc: u64) -> Result<Self> {
        match platform {
            "linux/amd64" | "linux/arm64" => {
                Ok(Self::Linux { is_arm: platform.ends_with("arm64"), glibc })
            }
            _ => refuse!("firepot cannot build for `{platform}`"; "use linux/amd64 or linux/arm64"),
        }
    }

    /// The platform and glibc of this machine, if it is a Linux with glibc.
    pub fn own_linux() -> Option<(&'static str, u64)> {
        let libc = LibC::current().ok()?.filter(|libc| libc.family == "glibc")?;
        let platform = if cfg!(target_arch = "aarch64") { "linux/arm64" } else { "linux/amd64" };
        Some((platform, libc.version.as_major_minor()?.1))
    }

    /// This machine, counting on no more than glibc 2.`most_glibc`, so that others are like it.
    pub fn like_this_machine(most_glibc: u64) -> Self {
        let linux = Self::own_linux()
            .and_then(|(platform, glibc)| Self::linux(platform, glibc.min(most_glibc)).ok());
        linux.unwrap_or(Self::ThisMachine)
    }

    pub(crate) fn subdir(self) -> Result<Subdir> {
        match self {
            Self::Linux { is_arm: true, .. } => Ok(Subdir::LinuxAarch64),
            Self::Linux { .. } => Ok(Subdir::Linux64),
            Self::ThisMachine => {
                Subdir::current().context("conda has no packages for this machine")
            }
        }
    }

    pub(crate) fn virtual_packages(self) -> Result<Vec<GenericVirtualPackage>> {
        let Self::Linux { glibc, .. } = self else {
            let detected = VirtualPackages::detect(&VirtualPackageOverrides::from_env(), None)?;
            return Ok(detected.into_generic_virtual_packages().collect());
        };
        let package = |(name, version): (&str, &str)| {
            Ok(GenericVirtualPackage {
                name: name.parse()?,
                version: version.parse()?,
                build_string: "0".parse()?,
            })
        };
        let (glibc, cuda) = (format!("2.{glibc}"), std::env::var("CONDA_OVERRIDE_CUDA").ok());
        let cuda = cuda.as_deref().filter(|version| !version.is_empty());
        let always = [("__unix", "0"), ("__linux", "4.18"), ("__glibc", &*glibc)];
        always.into_iter().chain(cuda.map(|version| ("__cuda", version))).map(package).collect()
    }
}

impl fmt::Display for System {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ThisMachine => {
                write!(formatter, "{}/{}", std::env::consts::OS, std::env::consts::ARCH)
            }
            Self::Linux { is_arm, glibc } => {
                let architecture = if *is_arm { "arm64" } else { "amd64" };
                write!(formatter, "linux/{architecture} with glibc 2.{glibc}")
            }
        }
    }
}
