//! Damaged and hostile archives: any bytes give facts or a finding, and never a panic.

use std::io::Write;

use firepot_content::{Blob, Cache, Member as Packed};
use firepot_python::Outline;
use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::members::{Damage, survey};
use super::shelf::{HURRIED_BYTES, Shelf};
use super::tree::Tree;

const FILES: [(&str, &[u8]); 5] = [
    ("bin/python3.11", b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\x3e\0\0GLIBC_2.38\0"),
    ("bin/run.sh", b"#!/bin/sh\r\n"),
    ("lib/python3.11/os.py", b"import sys\n"),
    ("lib/python3.11/site-packages/mine.pth", b"/home/me/mine\n"),
    ("pyvenv.cfg", b"home = /usr/bin\n"),
];
const NAMES: [&str; 3] = ["a.zip", "a.tar", "a.tar.gz"];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut out = GzEncoder::new(Vec::new(), Compression::fast());
    out.write_all(bytes).unwrap();
    out.finish().unwrap()
}

fn sound(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    if name.ends_with(".zip") {
        let mut zip = rawzip::ZipArchiveWriter::new(&mut bytes);
        for (path, content) in FILES {
            let (mut entry, config) = zip.new_file(path).start().unwrap();
            let mut writer = config.wrap(&mut entry);
            writer.write_all(content).unwrap();
            let (_, descriptor) = writer.finish().unwrap();
            entry.finish(descriptor).unwrap();
        }
        zip.finish().unwrap();
        return bytes;
    }
    let files =
        FILES.map(|(path, content)| (path, Packed::File(Blob::from_bytes("", content), 0o755)));
    let members = files.into_iter().chain([("bin/python", Packed::Link("python3.11".into()))]);
    let members = members.map(|(path, member)| (path.to_owned(), member));
    Blob::tar_of("", members.collect()).write_to(&mut bytes).unwrap();
    if name.ends_with(".gz") { gzip(&bytes) } else { bytes }
}

fn read(name: &str, bytes: &[u8]) -> Result<Tree, Damage> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    survey(&folder.path().join(name), u64::MAX).expect("it is there")
}

fn tar_header(kind: tar::EntryType, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

#[test]
fn sound_archives_are_read_and_misnamed_ones_named() {
    for name in NAMES {
        assert!(read(name, &sound(name)).unwrap().python.has_environment());
        for other in NAMES.into_iter().filter(|other| *other != name) {
            let found = read(other, &sound(name)).err();
            assert!(matches!(found, Some(Damage::Whole(why)) if why.starts_with("it is ")));
        }
    }
}

#[test]
fn stated_sizes_are_refused_before_they_are_read() {
    let huge = tar_header(tar::EntryType::Regular, 1 << 40);
    assert!(matches!(read("a.tar", &huge), Err(Damage::Inflates(..))));
    let mut endless_name = tar_header(tar::EntryType::GNULongName, 1 << 40);
    endless_name.resize(4 << 20, b'a');
    assert!(matches!(read("a.tgz", &gzip(&endless_name)), Err(Damage::Part(_))));
}

#[test]
fn a_hurried_reading_gives_up_in_silence() {
    let file = tempfile::Builder::new().suffix(".tgz").tempfile().unwrap();
    std::fs::write(&file, sound("a.tar.gz")).unwrap();
    assert!(survey::<Tree>(file.path(), 1000).is_none());
}

#[test]
fn a_hurried_check_knows_a_large_file_only_while_it_is_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, path) = (Cache::at(folder.path()).unwrap(), folder.path().join("a.zip"));
    let is_known =
        |is_hurried| Shelf::new(&cache, is_hurried).survey_all::<Tree>(&[&path])[0].is_some();
    for byte in [1, 2] {
        std::fs::write(&path, vec![byte; HURRIED_BYTES as usize + 1]).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert_eq!([true, false, true].map(is_known), [false, true, true]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_zip_that_is_cut_anywhere_is_damaged(at: Index) {
        let bytes = sound("a.zip");
        prop_assert!(matches!(read("a.zip", &bytes[..at.index(bytes.len())]), Err(Damage::Whole(_))));
    }

    #[test]
    fn a_changed_gzip_is_damaged_or_means_the_same(at: Index, bit in 0..8_u32) {
        let facts = |bytes: &[u8]| read("a.tgz", bytes).map(|tree| serde_json::to_string(&tree).unwrap());
        let mut bytes = sound("a.tar.gz");
        let (before, at) = (facts(&bytes).unwrap(), at.index(bytes.len()));
        bytes[at] ^= 1_u8 << bit;
        prop_assert!(facts(&bytes).ok().is_none_or(|after| after == before));
    }

    #[test]
    fn any_changes_give_an_answer(name in prop::sample::select(&NAMES[..]), changes: Vec<(Index, u8)>) {
        let mut bytes = sound(name);
        for (at, byte) in changes.into_iter().take(8) {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Ok(tree) = read(name, &bytes) {
            prop_assert!(tree.binaries.found.len() <= FILES.len());
        }
    }

    #[test]
    fn any_text_has_an_outline(text in "(import |from |type |def |match |[a\u{e9}.,:=#\\\\'\"()\\[ \r\n]){0,60}") {
        let lines = text.split('\n').count();
        prop_assert!(Outline::of(&text).imports.iter().all(|(line, _)| (1..=lines).contains(line)));
    }
}
