//! One package's files in the cache, ready to be part of any environment.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::{Depth, Digest};
use firepot_fetch::{CondaPackage, CondaPrefix};
use firepot_report::step;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::compile::compile;
use crate::pin::normalize;
use crate::relocate::relocate;
use crate::workshop::Workshop;
use crate::{CondaRecord, PLACE, site_packages};

/// Part of every key. Raise it when the same package would get other files.
const FORMAT: u32 = 2;

#[derive(Clone, Debug)]
pub(crate) struct Package {
    pub name: String,
    pub key: Digest,
    /// Laid out as an environment that holds nothing else.
    pub folder: PathBuf,
    /// Files and links, sorted.
    pub files: Vec<String>,
    /// Whether it is Python itself or a library of it, and so seldom changes.
    pub is_interpreter: bool,
    pub is_conda: bool,
}

/// A package as Python sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Distribution {
    pub name: String,
    pub version: String,
    /// What it has directly in `site-packages`.
    pub entries: Vec<String>,
}

impl Package {
    /// `identity` must cover all that decides what `install` puts into the folder that it is given.
    pub fn make(
        name: &str,
        identity: &impl Serialize,
        workshop: &Workshop,
        install: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let key = Digest::of_key(&(FORMAT, workshop.system, workshop.python, identity));
        let check = if workshop.cache.has_segment(&key) { Depth::Top } else { Depth::Whole };
        let entry = workshop.cache.source_entry(&format!("package-{key}"), check, |entry| {
            let folder = entry.join("files");
            fs::create_dir(&folder)?;
            install(&folder)?;
            let finish = || {
                let files = list_files(&folder)?;
                relocate(&folder, &files)?;
                compile(&folder, &files, workshop)
            };
            finish().with_context(|| format!("cannot prepare {name}"))?;
            Ok(fs::write(entry.join("list"), list_files(&folder)?.join("\0"))?)
        })?;
        let list = fs::read_to_string(entry.join("list"))?;
        let files = list.split_terminator('\0').map(String::from).collect();
        Ok(Self {
            name: name.to_owned(),
            key,
            folder: entry.join("files"),
            files,
            is_interpreter: false,
            is_conda: false,
        })
    }

    pub fn of_conda(
        package: &CondaPackage,
        channels: &[String],
        workshop: &Workshop,
    ) -> Result<Self> {
        let Workshop { system, python, cache, .. } = *workshop;
        let prefix = CondaPrefix { system, python, place: PLACE.as_ref(), channels };
        let record = CondaRecord::of_package(package);
        let install = |folder: &Path| {
            workshop
                .conda_notice
                .call_once(|| step(format!("installing conda packages for Python 3.{python}")));
            package.place_in(folder, &prefix, cache)?;
            record.write_in(folder)
        };
        Ok(Self {
            is_conda: true,
            ..Self::make(&package.name, &(&package.sha256, &record), workshop, install)?
        })
    }

    pub fn distributions(&self, python: u64) -> Vec<Distribution> {
        let site = format!("{}/", site_packages(python));
        let inside =
            self.files.iter().filter_map(|file| file.strip_prefix(&site)?.split('/').next());
        let mut entries = Vec::from_iter(inside.map(String::from));
        entries.dedup();
        let distribution = |entry: &String| {
            let stem = entry.strip_suffix(".dist-info").or(entry.strip_suffix(".egg-info"))?;
            let mut words = stem.split('-');
            let (name, version) = (normalize(words.next()?), words.next()?.to_owned());
            Some(Distribution { name, version, entries: entries.clone() })
        };
        entries.iter().filter_map(distribution).collect()
    }
}

/// The files and links under `folder`, sorted, by their paths from it.
pub(crate) fn list_files(folder: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            let name = entry.path().strip_prefix(folder)?.to_str();
            files.push(
                name.with_context(|| {
                    format!("the name of {} is not UTF-8", entry.path().display())
                })?
                .to_owned(),
            );
        }
    }
    files.sort();
    Ok(files)
}
