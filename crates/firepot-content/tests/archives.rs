//! Archives hold exactly what went in, and the same input gives the same bytes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Cursor, Read};
use std::time::UNIX_EPOCH;

use firepot_content::{Blob, Cache, Digest, Effort, Member, SegmentedTar, ZipBuilder, gzip};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Files = BTreeMap<String, Vec<u8>>;

fn files() -> impl Strategy<Value = Files> {
    let name = "([a-z 数据é]{1,40}/){0,4}[a-z 数据$]{1,40}\\.x";
    prop::collection::btree_map(name, prop::collection::vec(any::<u8>(), 0..1100), 0..6)
}

fn tar_of(files: &Files) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let members = files.iter().enumerate().map(|(index, (name, bytes))| {
        let path = folder.path().join(index.to_string());
        fs::write(&path, bytes).unwrap();
        (name.clone(), path)
    });
    let blob = Blob::tar("test.tar", members).unwrap();
    let mut bytes = Vec::new();
    blob.write_to(&mut bytes).unwrap();
    assert_eq!(blob.size, bytes.len() as u64);
    bytes
}

fn zip_of(files: &Files) -> Vec<u8> {
    let mut zip = ZipBuilder::new(Cursor::new(Vec::new()));
    files.iter().for_each(|(name, bytes)| zip.add_bytes(name, bytes).unwrap());
    zip.finish().unwrap().into_inner()
}

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_tar_reads_back(files in files()) {
        let mut archive = tar::Archive::new(Cursor::new(tar_of(&files)));
        let entries = archive.entries().unwrap().map(Result::unwrap);
        let read: Files = entries
            .map(|entry| (entry.path().unwrap().display().to_string(), read_all(entry)))
            .collect();
        prop_assert_eq!(read, files);
    }

    #[test]
    fn segments_join_into_the_gzip_of_one_tar(files in files(), cut in 0..7usize) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path()).unwrap();
        let all = Vec::from_iter(&files);
        let segments = <[_; 2]>::from(all.split_at(cut.min(all.len()))).map(|part| {
            let member = |(name, bytes): &(&String, _)| (name.to_string(), Member::File(Blob::from_bytes("", bytes), 0o644));
            cache.segment(&Digest::of_key(&part), || Ok(part.iter().map(member).collect())).unwrap()
        });
        let (joined, mut packed) = (SegmentedTar::of("", &segments).unwrap(), Vec::new());
        joined.0.write_to(&mut packed).unwrap();
        prop_assert_eq!(joined.0.size, packed.len() as u64);
        prop_assert_eq!(read_all(flate2::read::GzDecoder::new(&packed[..])), tar_of(&files));
        prop_assert_eq!(joined.digests(&cache).unwrap().0, Digest::of(tar_of(&files)));
    }

    #[test]
    fn a_zip_reads_back(files in files()) {
        let mut archive = zip::ZipArchive::new(Cursor::new(zip_of(&files))).unwrap();
        prop_assert_eq!(archive.len(), files.len());
        for (name, bytes) in &files {
            prop_assert_eq!(&read_all(archive.by_name(name).unwrap()), bytes);
        }
    }
}

fn gzip_of(effort: Effort, bytes: &[u8], write_size: usize) -> Vec<u8> {
    let mut packed = Vec::new();
    gzip(effort, &mut packed, |out| {
        bytes.chunks(write_size).try_for_each(|part| out.write_all(part))
    })
    .unwrap();
    packed
}

#[test]
fn gzip_reads_back_at_every_boundary_however_it_was_written() {
    let text: Vec<u8> = (0..9_000_000u64).map(|index| (index * index / 1021) as u8).collect();
    for effort in [Effort::Store, Effort::Compress] {
        for size in [0, 1, (1 << 20) - 1, 1 << 20, (1 << 20) + 1, 8 << 20, text.len()] {
            let packed = gzip_of(effort, &text[..size], 70_001);
            assert!(read_all(flate2::read::GzDecoder::new(&packed[..])) == text[..size]);
            assert!(packed == gzip_of(effort, &text[..size], usize::MAX));
        }
    }
    assert_eq!(Digest::of(gzip_of(Effort::Compress, &text, 512)).short(), "1831c9f0610b4efd");
}

/// A change here makes every user upload everything again.
#[test]
fn archive_bytes_are_pinned() {
    let files = Files::from([("a/b.txt".to_owned(), b"firepot ".repeat(100))]);
    assert_eq!(Digest::of(tar_of(&files)).short(), "96d9fa04b8e549bc");
    assert_eq!(Digest::of(zip_of(&files)).short(), "57df5ada5ee226b0");
}

#[test]
fn a_file_that_changes_after_it_was_looked_at_is_not_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.jar");
    fs::write(&path, "one").unwrap();
    let blob = Blob::from_file("app.jar", &path).unwrap();
    fs::write(&path, "two").unwrap();
    File::open(&path).unwrap().set_modified(UNIX_EPOCH).unwrap();
    let error = blob.write_to(&mut Vec::new()).unwrap_err();
    assert!(error.to_string().ends_with("changed while it was being read"));
}
