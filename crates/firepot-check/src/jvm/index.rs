//! Where each class of some jars lies, from their directories alone.

use std::path::PathBuf;

use firepot_content::{Cache, Digest, Fingerprint, SourceFile};

use super::class::Name;
use crate::zip::{self, Place};

/// Stands for any signature file of a jar.
pub(super) const SIGNATURE: &str = "META-INF/*.SF";
const RECORD: usize = 32;

#[derive(Clone, Debug, serde::Serialize)]
pub(super) struct JarFile {
    /// As the user knows it.
    pub name: String,
    pub path: PathBuf,
    pub fingerprint: Fingerprint,
    pub is_settled: bool,
}

impl JarFile {
    pub fn at(name: impl Into<String>, path: impl Into<PathBuf>) -> Option<Self> {
        let SourceFile { path, fingerprint, is_settled } = SourceFile::at(path).ok()?;
        Some(Self { name: name.into(), path, fingerprint, is_settled })
    }
}

/// Records of a fixed size, sorted by name and then by jar, and used as they lie in the cache.
pub(super) struct Index(Vec<u8>);

impl Index {
    /// `None` if one of them is no jar. With no cache nothing is kept, as suits a jar that every
    /// edit changes.
    pub fn of(jars: &[JarFile], cache: Option<&Cache>) -> Option<Self> {
        let cache = cache.filter(|_| !jars.is_empty() && jars.iter().all(|jar| jar.is_settled));
        let key = Digest::of_key(&("class index 1", jars));
        if let Some(known) = cache.and_then(|cache| cache.recall_bytes(&key)) {
            return Some(Self(known));
        }
        let mut records = Vec::new();
        for (number, jar) in jars.iter().enumerate() {
            add_records(number, jar, &mut records).ok()?;
        }
        records.sort_unstable_by_key(|record| (name_in(record), word(record, 28)));
        let bytes = records.into_flattened();
        cache.iter().for_each(|cache| cache.remember_bytes(&key, &bytes));
        Some(Self(bytes))
    }

    /// Each jar that has it, by number, first to last.
    pub fn find(&self, name: Name) -> impl Iterator<Item = (usize, Place)> + '_ {
        let records = self.0.as_chunks::<RECORD>().0;
        // Hashes are spread evenly, so two guesses come within a few records.
        let guess = |from: usize, hash: u64| {
            let distance = (i128::from(name.0) - i128::from(hash)) * records.len() as i128;
            (from as i128 + (distance >> 64)).clamp(0, records.len() as i128) as usize
        };
        let first = guess(0, 0);
        let near = records.get(first).map_or(first, |record| guess(first, name_in(record)));
        let smaller = |record: &&[u8; RECORD]| name_in(record) < name.0;
        let back = records[..near].iter().rev().take_while(|record| !smaller(record)).count();
        let first = near - back + records[near - back..].iter().take_while(smaller).count();
        records[first..].iter().take_while(move |record| name_in(record) == name.0).map(decode)
    }

    pub fn names(&self) -> impl Iterator<Item = (Name, usize, Place)> + '_ {
        self.0.as_chunks::<RECORD>().0.iter().map(|record| {
            let (jar, place) = decode(record);
            (Name(name_in(record)), jar, place)
        })
    }
}

/// A class is listed without its suffix, and what is in `META-INF` as it is.
fn add_records(
    number: usize,
    jar: &JarFile,
    records: &mut Vec<[u8; RECORD]>,
) -> anyhow::Result<()> {
    zip::list(&jar.path, |name, _, place| {
        let name = match name.strip_prefix(b"META-INF/") {
            Some(rest) if rest.starts_with(b"services/") || rest == b"MANIFEST.MF" => Some(name),
            Some(rest) => rest.ends_with(b".SF").then_some(SIGNATURE.as_bytes()),
            None => name.strip_suffix(b".class").filter(|name| *name != b"module-info"),
        };
        records.extend(name.map(|name| encode(Name::of(name), number, place)));
    })?;
    Ok(())
}

fn encode(name: Name, jar: usize, place: Place) -> [u8; RECORD] {
    let mut record = [0; RECORD];
    record[..8].copy_from_slice(&name.0.to_le_bytes());
    record[8..16].copy_from_slice(&place.offset.to_le_bytes());
    let words = [
        place.packed_size,
        place.size,
        place.crc,
        (jar as u32) << 1 | u32::from(place.is_deflated),
    ];
    record[16..].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    record
}

fn decode(record: &[u8; RECORD]) -> (usize, Place) {
    let [packed_size, size, crc, last] = [16, 20, 24, 28].map(|at| word(record, at));
    let offset = u64::from_le_bytes(record.as_chunks().0[1]);
    ((last >> 1) as usize, Place { offset, packed_size, size, crc, is_deflated: last & 1 == 1 })
}

fn name_in(record: &[u8; RECORD]) -> u64 {
    u64::from_le_bytes(record.as_chunks().0[0])
}

fn word(record: &[u8; RECORD], at: usize) -> u32 {
    u32::from_le_bytes(record.as_chunks().0[at / 4])
}
