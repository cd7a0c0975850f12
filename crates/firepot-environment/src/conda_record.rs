//! What is kept of conda's record of a package: enough for an SBOM, and nothing of this machine.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use firepot_content::list_folder;
use firepot_fetch::CondaPackage;
use serde::{Deserialize, Serialize};

/// Conda's own also holds cache paths, and URLs that may have a login in them.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CondaRecord {
    pub name: String,
    version: String,
    build: String,
    subdir: String,
    /// What it installed, by paths from the prefix.
    #[serde(skip_serializing)]
    pub files: Vec<String>,
}

impl CondaRecord {
    pub(crate) fn of_package(package: &CondaPackage) -> Self {
        // A channel's files are called SUBDIR/NAME-VERSION-BUILD.
        let (subdir, file) = package.file.split_once('/').unwrap_or_default();
        let build = file.trim_end_matches(".conda").trim_end_matches(".tar.bz2").rsplit('-').next();
        Self {
            name: package.name.clone(),
            version: package.version.clone(),
            build: build.unwrap_or_default().to_owned(),
            subdir: subdir.to_owned(),
            files: Vec::new(),
        }
    }

    /// Those of an installed prefix.
    pub fn all_in(prefix: &Path) -> Result<Vec<Self>> {
        let mut paths = list_folder(&prefix.join("conda-meta"));
        paths.retain(|path| path.extension() == Some("json".as_ref()));
        let read = |path: &Path| anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
        paths
            .iter()
            .map(|path| read(path).with_context(|| format!("cannot read {}", path.display())))
            .collect()
    }

    /// From the prefix. Scanners look for it there.
    pub fn path(&self) -> String {
        // A lock file supplies the words, and must not choose the folder.
        let stem = format!("{}-{}-{}", self.name, self.version, self.build).replace('/', "_");
        format!("conda-meta/{stem}.json")
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it holds only text")
    }

    pub(crate) fn write_in(&self, prefix: &Path) -> Result<()> {
        fs::create_dir_all(prefix.join("conda-meta"))?;
        Ok(fs::write(prefix.join(self.path()), self.to_json())?)
    }
}

#[test]
fn a_locked_package_gets_a_record_that_names_no_channel() {
    for extension in ["conda", "tar.bz2"] {
        let record = CondaRecord::of_package(&CondaPackage {
            name: "ca-certificates".into(),
            version: "2026.1".into(),
            channel: "https://mirror.example.com/t/token".into(),
            file: format!("noarch/ca-certificates-2026.1-h4c_0.{extension}"),
            sha256: "ab".into(),
        });
        assert_eq!(record.path(), "conda-meta/ca-certificates-2026.1-h4c_0.json");
        assert_eq!(
            record.to_json(),
            br#"{"name":"ca-certificates","version":"2026.1","build":"h4c_0","subdir":"noarch"}"#
        );
    }
}
