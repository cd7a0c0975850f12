//! One of Spark's jars as an image holds it: with no other platform's native libraries, and with
//! its entries stored. A layer's gzip finds what classes share, which a jar's own deflating of each
//! cannot, and the JVM need not inflate them.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{Base, elf};

const NATIVE_SUFFIXES: [&str; 5] = [".so", ".dll", ".dylib", ".jnilib", ".a"];
/// Their libraries look like Linux's inside, so only the path tells.
const OTHER_SYSTEMS: [&str; 4] = ["bsd", "sunos", "solaris", "android"];

/// What an image can load.
#[derive(Clone, Copy, serde::Serialize)]
pub(crate) struct Natives<'a> {
    pub architecture: &'a str,
    pub has_glibc: bool,
}

impl<'a> Natives<'a> {
    pub fn of(base: &'a Base) -> Self {
        Self { architecture: base.architecture(), has_glibc: base.facts.glibc().is_some() }
    }

    fn is_foreign(
        self,
        jar: &mut ZipArchive<impl Read + Seek>,
        index: usize,
        name: &str,
    ) -> Result<bool> {
        if !NATIVE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            return Ok(false);
        }
        let mut head = Vec::new();
        jar.by_index(index)?.take(elf::HEAD as u64).read_to_end(&mut head)?;
        let name = name.to_lowercase();
        Ok(elf::architecture(&head) != Some(self.architecture)
            || OTHER_SYSTEMS.iter().any(|system| name.contains(system))
            || self.has_glibc && name.contains("musl"))
    }
}

/// The same jar always gives the same bytes.
pub(crate) fn write(jar: &Path, to: &Path, natives: Natives) -> Result<()> {
    let write =
        || trim(BufReader::new(File::open(jar)?), BufWriter::new(File::create(to)?), natives);
    write().with_context(|| format!("cannot read {}", jar.display()))
}

/// About what it adds to a layer, without packing it.
pub(crate) fn packed_size(path: &Path, natives: Natives) -> Result<u64> {
    let mut jar = ZipArchive::new(BufReader::new(File::open(path)?))?;
    let mut size = 0;
    for (index, name) in names_in(&jar).iter().enumerate() {
        if !natives.is_foreign(&mut jar, index, name)? {
            let deflated = jar.by_index_raw(index)?.compressed_size();
            // Side by side, classes shrink by another quarter.
            size += if name.ends_with(".class") { deflated * 3 / 4 } else { deflated };
        }
    }
    Ok(size)
}

fn names_in(jar: &ZipArchive<impl Read + Seek>) -> Vec<String> {
    jar.file_names_raw().map(|name| String::from_utf8_lossy(name).into_owned()).collect()
}

fn trim(jar: impl Read + Seek, mut out: impl Write + Seek, natives: Natives) -> Result<()> {
    let mut jar = ZipArchive::new(jar)?;
    let names = names_in(&jar);
    if names.iter().any(|name| name.starts_with("META-INF/") && name.ends_with(".SF")) {
        let mut signed = jar.into_inner();
        signed.rewind()?;
        io::copy(&mut signed, &mut out)?;
        return Ok(out.flush()?);
    }
    let mut out = ZipWriter::new(out);
    for (index, name) in names.iter().enumerate() {
        if natives.is_foreign(&mut jar, index, name)? {
            continue;
        } else if !name.ends_with('/') {
            let mut entry = jar.by_index(index)?;
            let options = SimpleFileOptions::default()
                .compression_method(CompressionMethod::Stored)
                .last_modified_time(Default::default());
            out.start_file(name, options)?;
            io::copy(&mut entry, &mut out)?;
        } else {
            out.raw_copy_file(jar.by_index_raw(index)?)?;
        }
    }
    Ok(out.finish()?.flush()?)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use firepot_content::ZipBuilder;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Entries = Vec<(String, Vec<u8>)>;
    const AMD64: Natives = Natives { architecture: "amd64", has_glibc: true };

    fn jar_of(entries: &Entries) -> Vec<u8> {
        let mut jar = ZipBuilder::new(Cursor::new(Vec::new()));
        entries.iter().for_each(|(name, bytes)| jar.add_bytes(name, bytes).unwrap());
        jar.finish().unwrap().into_inner()
    }

    fn trimmed(jar: &[u8], natives: Natives) -> Vec<u8> {
        let mut out = Cursor::new(Vec::new());
        trim(Cursor::new(jar), &mut out, natives).unwrap();
        out.into_inner()
    }

    /// Front to back, as Java's `JarInputStream` reads.
    fn entries_of(mut jar: &[u8]) -> Entries {
        let mut entries = Vec::new();
        while let Some(mut entry) = zip::read::read_zipfile_from_stream(&mut jar).unwrap() {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).unwrap();
            entries.push((String::from_utf8(entry.name_raw().to_vec()).unwrap(), bytes));
        }
        entries
    }

    #[test]
    fn only_the_images_natives_stay_and_a_signed_jar_is_untouched() {
        let library = |machine: u8| [&b"\x7fELF\x02\x01"[..], &[0; 12], &[machine, 0]].concat();
        let mut entries = Vec::from(
            [
                ("linux64.so", library(62)),
                ("linux64-musl.so", library(62)),
                ("FreeBSD/amd64.so", library(62)),
                ("aarch64.so", library(183)),
                ("s390x.so", library(22)),
                ("win64.dll", b"MZ".to_vec()),
            ]
            .map(|(name, bytes)| (name.to_owned(), bytes)),
        );
        let kept = |natives| {
            let kept = entries_of(&trimmed(&jar_of(&entries), natives));
            Vec::from_iter(kept.into_iter().map(|(name, _)| name))
        };
        assert_eq!(kept(AMD64), ["linux64.so"]);
        assert_eq!(kept(Natives { architecture: "arm64", ..AMD64 }), ["aarch64.so"]);
        assert_eq!(kept(Natives { has_glibc: false, ..AMD64 }), ["linux64.so", "linux64-musl.so"]);
        entries.push(("META-INF/KEY.SF".to_owned(), Vec::new()));
        assert_eq!(trimmed(&jar_of(&entries), AMD64), jar_of(&entries));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn all_else_reads_back_in_order_and_trimming_again_changes_nothing(
            entries in prop::collection::btree_map(
                "([a-z 数据]{1,9}/){0,3}[a-z$é]{1,9}\\.(class|txt)",
                prop::collection::vec(any::<u8>(), 0..600),
                1..8,
            ).prop_map(Entries::from_iter).prop_shuffle()
        ) {
            let lean = trimmed(&jar_of(&entries), AMD64);
            prop_assert_eq!(entries_of(&lean), entries);
            prop_assert_eq!(&trimmed(&lean, AMD64), &lean);
        }
    }
}
