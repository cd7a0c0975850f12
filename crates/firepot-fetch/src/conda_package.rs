//! One conda package: fetching it, and placing its files in a prefix.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::{Cache, Depth, Digest};
use rattler::install::{InstallOptions, PythonInfo, link_package_sync};
use rattler_conda_types::prefix::Prefix;
use serde::{Deserialize, Serialize};

use crate::condarc::channel_url;
use crate::{Checksum, System, download, without_logins};

/// It names no mirror and holds no login, so that it can stand in a lock file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CondaPackage {
    pub name: String,
    pub version: String,
    pub channel: String,
    /// Under the channel.
    pub file: String,
    pub sha256: String,
}

/// What a package's files are adjusted to.
pub struct CondaPrefix<'a> {
    pub system: System,
    /// The minor version of Python 3.
    pub python: u64,
    /// Where the files will be used.
    pub place: &'a Path,
    /// As the user wrote them, with any login.
    pub channels: &'a [String],
}

impl CondaPackage {
    /// Runs none of the package's scripts.
    pub fn place_in(&self, folder: &Path, prefix: &CondaPrefix, cache: &Cache) -> Result<()> {
        let place = || {
            let (platform, python) = (prefix.system.subdir()?, format!("3.{}", prefix.python));
            let options = InstallOptions {
                target_prefix: Some(prefix.place.to_owned()),
                platform: Some(platform),
                python_info: Some(PythonInfo::from_version(&python.parse()?, None, platform)?),
                ..InstallOptions::default()
            };
            let unpacked = self.unpacked(prefix.channels, cache)?;
            link_package_sync(&unpacked, &Prefix::create(folder)?, Default::default(), options)?;
            anyhow::Ok(())
        };
        place().with_context(|| {
            format!("cannot install {} {} from {}", self.name, self.version, self.channel)
        })
    }

    fn unpacked(&self, channels: &[String], cache: &Cache) -> Result<PathBuf> {
        let digest = Digest::parse_oci(&format!("sha256:{}", self.sha256));
        let digest = digest.context("its sha256 is not 64 hexadecimal digits")?;
        cache.source_entry(&format!("conda-{digest}"), Depth::Whole, |folder| {
            let given = channels.iter().find(|channel| without_logins(channel) == self.channel);
            let url = channel_url(given.unwrap_or(&self.channel))?.join(&self.file)?;
            let scratch = cache.scratch()?;
            let archive =
                scratch.path().join(Path::new(&self.file).file_name().unwrap_or_default());
            let save =
                |bytes: &mut dyn io::Read| Ok(io::copy(bytes, &mut File::create(&archive)?)?);
            download(&url, &Checksum::Sha256(self.sha256.clone()), save)?;
            rattler_package_streaming::fs::extract(&archive, folder)?;
            Ok(())
        })
    }
}
