//! A JVM on this machine, and what tells its build from others.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use firepot_content::{Digest, read_text};
use firepot_runtime::release_version;

pub struct Jvm {
    pub home: PathBuf,
    /// The same on every machine with this build.
    pub build: Digest,
    pub version: u32,
    /// Such as `Java 17.0.15+6`.
    pub name: String,
}

impl Jvm {
    /// Fails, with the reason, for one that cannot have a class cache.
    pub fn at(home: &Path) -> Result<Self> {
        let release = read_text(&home.join("release")).unwrap_or_default();
        let (version, name) = Self::described_in(&release)?;
        let size = |name: &str| home.join(name).metadata().map(|file| file.len()).ok();
        let library = size("lib/server/libjvm.so").or(size("lib/server/libjvm.dylib"));
        let build = Digest::of_key(&(&release, size("lib/modules"), library));
        Ok(Self { home: home.to_owned(), build, version, name })
    }

    /// The version and name in the text of a `release` file. Fails as [`Self::at`] does.
    pub fn described_in(release: &str) -> Result<(u32, String)> {
        let version = release_version(release).filter(|version| *version >= 11);
        let version = version.context("a class cache needs Java 11 or later")?;
        ensure!(!release.to_lowercase().contains("openj9"), "OpenJ9 has class caches of its own");
        let full = release.lines().find_map(|line| line.strip_prefix("JAVA_RUNTIME_VERSION="));
        let full = full.map_or(version.to_string(), |text| text.replace('"', ""));
        Ok((version, format!("Java {full}")))
    }
}
