//! A set of packages as a folder or an archive.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use firepot_content::{Blob, Cache, Digest, Member, Segment, SegmentedTar, map_parallel};
use firepot_fetch::System;
use firepot_report::refuse;
use regex::bytes::Regex;

use crate::PLACE;
use crate::package::Package;

const ARCHIVE_NAME: &str = "firepot-environment.tar.gz";
/// Of use only to people and their terminals. YARN sets the mode of each file, one at a time.
const NOT_SHIPPED: [&str; 8] = [
    "man/",
    "share/man/",
    "share/doc/",
    "share/info/",
    "share/gtk-doc/",
    "etc/conda/test-files/",
    "share/terminfo/",
    "lib/terminfo",
];

#[derive(Clone, Debug)]
pub struct PythonEnvironment {
    pub system: System,
    /// The minor version of Python 3.
    pub python: u64,
    /// No two have a file in common.
    pub(crate) packages: Vec<Package>,
}

impl PythonEnvironment {
    /// Of two packages' files with one name, the later package's stays.
    pub(crate) fn new(mut packages: Vec<Package>, system: System, python: u64) -> Self {
        let mut taken = HashSet::new();
        let mut lost = Vec::new();
        for package in packages.iter().rev() {
            lost.push(Vec::from_iter(
                package.files.iter().filter(|file| !taken.insert(*file)).cloned(),
            ));
        }
        for (package, lost) in
            packages.iter_mut().rev().zip(lost).filter(|(_, lost)| !lost.is_empty())
        {
            package.files.retain(|file| lost.binary_search(file).is_err());
            package.key = Digest::of_key(&(&package.key, lost));
        }
        packages.retain(|package| !package.files.is_empty());
        Self { system, python, packages }
    }

    /// The same for environments with the same files.
    pub fn key(&self) -> Digest {
        Digest::of_key(&Vec::from_iter(self.packages.iter().map(|package| &package.key)))
    }

    /// Where on this machine its file of that name is.
    pub fn file(&self, name: &str) -> Option<PathBuf> {
        let mut packages = self.packages.iter();
        packages
            .find(|package| package.files.iter().any(|file| file == name))
            .map(|package| package.folder.join(name))
    }

    /// If not, it adds to a base image's.
    pub fn has_interpreter(&self) -> bool {
        self.file("bin/python").is_some()
    }

    /// Each Python package's name and version.
    pub fn listing(&self) -> Vec<String> {
        let all = self.packages.iter().flat_map(|package| package.distributions(self.python));
        Vec::from_iter(BTreeSet::from_iter(
            all.map(|found| format!("{} {}", found.name, found.version)),
        ))
    }

    /// Its interpreter, unpacked in the cache. One that is `lasting` is never swept.
    pub fn interpreter(&self, is_lasting: bool, cache: &Cache) -> Result<PathBuf> {
        let name = format!("environment-{}", self.key().short());
        let fill =
            |folder: &Path| map_parallel(&self.packages, |package| link(package, folder)).map(drop);
        let folder = if is_lasting { cache.lasting(&name, fill) } else { cache.entry(&name, fill) };
        Ok(folder?.join("bin/python"))
    }

    /// A `.tar.gz` in which `bin/python` works as soon as it is unpacked.
    pub fn archive(&self, cache: &Cache) -> Result<Blob> {
        let mut segments = self.segments(cache)?;
        let shipped =
            self.packages.iter().flat_map(|package| &package.files).filter(|file| is_shipped(file));
        let tops = BTreeSet::from_iter(
            shipped.filter_map(|file| file.split('/').next()).filter(|top| *top != "opt"),
        );
        let links = || {
            Ok(tops
                .iter()
                .map(|top| (top.to_string(), Member::Link(format!("{}/{top}", &PLACE[1..]))))
                .collect())
        };
        segments.push(cache.segment(&Digest::of_key(&("links", &tops)), links)?);
        Ok(SegmentedTar::of(ARCHIVE_NAME, &segments)?.0)
    }

    /// One for each package.
    pub(crate) fn segments(&self, cache: &Cache) -> Result<Vec<Segment>> {
        map_parallel(&self.packages, |package| {
            cache.segment(&package.key, || {
                self.check_glibc(package)?;
                let member = |file: &String| {
                    Ok((
                        format!("{}/{file}", &PLACE[1..]),
                        Member::cached(package.folder.join(file))?,
                    ))
                };
                package
                    .files
                    .iter()
                    .filter(|file| is_shipped(file))
                    .map(member)
                    .collect::<Result<BTreeMap<_, _>>>()
            })
        })
    }

    /// What was compiled on this machine may need a newer glibc than the target has.
    fn check_glibc(&self, package: &Package) -> Result<()> {
        static SYMBOL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x00GLIBC_2\.([0-9]{1,3})").expect("valid"));
        let System::Linux { glibc, .. } = self.system else { return Ok(()) };
        let read = |file: &String| fs::read(package.folder.join(file)).unwrap_or_default();
        let mut wheels = package.files.iter().filter(|file| file.ends_with(".dist-info/WHEEL"));
        if package.is_conda
            || !wheels.any(|file| String::from_utf8_lossy(&read(file)).contains("-linux_"))
        {
            return Ok(());
        }
        for file in
            package.files.iter().filter(|file| file.contains(".so") || file.starts_with("bin/"))
        {
            let bytes = read(file);
            let needs = SYMBOL
                .captures_iter(&bytes)
                .filter_map(|found| str::from_utf8(&found[1]).ok()?.parse::<u64>().ok());
            if let Some(needed) = needs.max().filter(|needed| *needed > glibc) {
                refuse!(
                    "{} was compiled on this machine and needs glibc 2.{needed}, but the target is {}", package.name, self.system;
                    "if the target has that glibc, set `glibc = \"2.{needed}\"` under [runtime] in firepot.toml; if not, pin a version that has a wheel, or build on a machine like the target"
                );
            }
        }
        Ok(())
    }
}

fn is_shipped(file: &str) -> bool {
    let is_static_library = file.ends_with(".a") && !file.contains("/site-packages/");
    !is_static_library && !NOT_SHIPPED.iter().any(|folder| file.starts_with(folder))
}

fn link(package: &Package, folder: &Path) -> Result<()> {
    let mut made = PathBuf::new();
    for file in &package.files {
        let (source, place) = (package.folder.join(file), folder.join(file));
        if let Some(parent) = place.parent().filter(|parent| *parent != made) {
            fs::create_dir_all(parent)?;
            made = parent.to_owned();
        }
        let linked = match source.read_link() {
            Ok(target) => symlink(target, &place),
            Err(_) => {
                fs::hard_link(&source, &place).or_else(|_| fs::copy(&source, &place).map(drop))
            }
        };
        linked.with_context(|| format!("cannot write {}", place.display()))?;
    }
    Ok(())
}
