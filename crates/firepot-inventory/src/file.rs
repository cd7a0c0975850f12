//! Reading one file, once and from front to back, for its digest and its packages.

use std::fs;
use std::io::{self, Read, Write};
use std::ops::Not;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use firepot_content::{Cache, Digest};
use rawzip::ReaderAt;
use serde::{Deserialize, Serialize};

use crate::{Package, Tier, records, zip};

/// Eight layers are read at once, so a larger jar waits on the disk.
const LARGEST_IN_MEMORY: u64 = 8 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    pub path: String,
    pub size: u64,
    /// `sha256:` for a file or a link's target, and `crc32:` for an entry of a jar.
    pub digest: String,
    /// A higher layer replaces or removes it.
    #[serde(skip_serializing_if = "Not::not")]
    pub hidden: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<Package>,
    /// Of a jar or zip that holds the user's own code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<File>,
    /// Why its packages are not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

impl File {
    pub(crate) fn read(
        path: String,
        size: u64,
        bytes: &mut dyn Read,
        tier: Tier,
        cache: &Cache,
    ) -> Result<Self> {
        if !declares_packages(&path) {
            let digest = Digest::of_stream(|out| io::copy(bytes, out).map(drop))?.oci();
            return Ok(Self { path, size, digest, ..Self::default() });
        }
        let held = Held::take(bytes, size, cache)?;
        let digest = Digest::of_stream(|out| held.write_to(out))?;
        Ok(Self::of_held(path, &digest, &held, tier, cache))
    }

    pub(crate) fn of_held(
        path: String,
        digest: &Digest,
        held: &Held,
        tier: Tier,
        cache: &Cache,
    ) -> Self {
        let mut file = Self { path, size: held.size(), digest: digest.oci(), ..Self::default() };
        let lists_entries = tier == Tier::Application || is_part_of_fat_jar(file.name());
        match packages_in(&file.path, held, lists_entries.then_some(&mut file.entries), 0, cache) {
            Ok(packages) => file.packages = packages,
            Err(error) => file.fault = Some(error.to_string()),
        }
        file
    }

    pub fn name(&self) -> &str {
        file_name(&self.path)
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn declares_packages(path: &str) -> bool {
    zip::is_zip(path) || records::reader_for(path).is_some()
}

/// `depth` is how many archives it lies in.
pub(crate) fn packages_in(
    path: &str,
    held: &Held,
    entries: Option<&mut Vec<File>>,
    depth: usize,
    cache: &Cache,
) -> Result<Vec<Package>> {
    match records::reader_for(path) {
        Some(read) => Ok(read(&held.text()?)),
        None if zip::is_zip(path) => zip::read(file_name(path), held, entries, depth, cache),
        None => Ok(Vec::new()),
    }
}

/// firepot splits a fat jar into `own-N.jar` and `libraries-NN.jar`, whose names explain no change.
pub(crate) fn is_part_of_fat_jar(name: &str) -> bool {
    let number = name.strip_prefix("own-").or(name.strip_prefix("libraries-"));
    number.and_then(|rest| rest.strip_suffix(".jar")?.parse::<u8>().ok()).is_some()
}

/// Bytes that can be read in any order, as a zip's must.
pub(crate) enum Held {
    Memory(Vec<u8>),
    Disk(fs::File, u64),
}

impl Held {
    /// Never more than `size` bytes, whatever an archive inflates to.
    pub fn take(bytes: &mut dyn Read, size: u64, cache: &Cache) -> Result<Self> {
        if size <= LARGEST_IN_MEMORY {
            let mut held = vec![0; size as usize];
            bytes.read_exact(&mut held)?;
            return Ok(Self::Memory(held));
        }
        let mut file = cache.unnamed_file()?;
        let size =
            io::copy(&mut io::BufReader::with_capacity(256 << 10, bytes.take(size)), &mut file)?;
        Ok(Self::Disk(file, size))
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::Disk(_, size) => *size,
        }
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Memory(bytes) => out.write_all(bytes),
            Self::Disk(_, size) => {
                let whole = rawzip::RangeReader::new(self, 0..*size);
                io::copy(&mut io::BufReader::with_capacity(256 << 10, whole), out).map(drop)
            }
        }
    }

    pub fn text(&self) -> Result<String> {
        anyhow::ensure!(self.size() <= 32 << 20, "it is too large to be a list of packages");
        let mut bytes = Vec::new();
        self.write_to(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl ReaderAt for Held {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Self::Memory(bytes) => bytes.as_slice().read_at(buffer, offset),
            Self::Disk(file, _) => FileExt::read_at(file, buffer, offset),
        }
    }
}
