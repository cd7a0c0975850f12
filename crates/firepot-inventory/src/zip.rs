//! The packages in a jar, wheel or zip, and in the archives nested in it.

use std::io::{BufReader, Read};

use anyhow::{Result, ensure};
use firepot_content::Cache;
use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipLocator};

use crate::file::{Held, declares_packages, packages_in};
use crate::jar_identity::{MANIFEST, identify, is_pom};
use crate::{File, Package};

/// A jar in a war in a zip. A zip can hold itself, so there must be a limit.
const DEEPEST: usize = 3;
const LARGEST_NESTED: u64 = 1 << 30;

pub(crate) fn is_zip(path: &str) -> bool {
    is_jar(path) || [".zip", ".whl", ".egg"].iter().any(|suffix| path.ends_with(suffix))
}

fn is_jar(path: &str) -> bool {
    path.ends_with(".jar") || path.ends_with(".war")
}

/// Only the directory and the few entries that name packages are read.
pub(crate) fn read(
    name: &str,
    held: &Held,
    mut listed: Option<&mut Vec<File>>,
    depth: usize,
    cache: &Cache,
) -> Result<Vec<Package>> {
    ensure!(depth <= DEEPEST, "its archives are nested over {DEEPEST} deep");
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let archive = ZipLocator::new().locate_in_reader(held, &mut buffer, held.size());
    let archive = archive.map_err(|(_, error)| anyhow::anyhow!("it is not a zip: {error}"))?;
    let (mut manifest, mut poms, mut nested) = (String::new(), Vec::new(), Vec::new());
    let mut entries = archive.entries(&mut buffer);
    while let Some(entry) = entries.next_entry()? {
        let (raw, size) = (entry.file_path(), entry.uncompressed_size_hint());
        if entry.is_dir() || listed.is_none() && raw.as_ref().ends_with(b".class") {
            continue;
        }
        let path = String::from_utf8_lossy(raw.as_ref());
        if let Some(listed) = &mut listed {
            let digest = format!("crc32:{:08x}", entry.crc32());
            listed.push(File { path: path.to_string(), size, digest, ..File::default() });
        }
        let hold = || {
            ensure!(size <= LARGEST_NESTED, "{path} in it inflates to over 1 GiB");
            let packed = BufReader::new(archive.get_entry(entry.wayfinder())?.reader());
            let mut bytes: Box<dyn Read> = match entry.compression_method() {
                CompressionMethod::STORE => Box::new(packed),
                _ => Box::new(DeflateDecoder::new(packed)),
            };
            Held::take(&mut bytes, size, cache)
        };
        if path == MANIFEST {
            manifest = hold()?.text()?;
        } else if is_pom(&path) {
            poms.push(hold()?.text()?);
        } else if declares_packages(&path) {
            // Libraries carry damaged archives as test data, which must not hide the library.
            let found = packages_in(&path, &hold()?, None, depth + 1, cache).unwrap_or_default();
            let bundled = is_jar(name) || is_zip(&path);
            nested.extend(found.into_iter().map(|package| Package { bundled, ..package }));
        }
    }
    let own = if is_jar(name) { identify(name, &manifest, &poms) } else { Vec::new() };
    Ok([own, nested].concat())
}
