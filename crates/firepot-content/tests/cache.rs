//! The local cache is never stale, half-written or damaged.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use firepot_content::{Blob, Cache, Digest, OutputFolder, list_folder};

#[test]
fn an_edit_that_keeps_size_and_mtime_changes_the_digest() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path()).unwrap();
    let path = folder.path().join("big.jar");
    let digest = || cache.piece(Blob::from_file("big.jar", &path).unwrap()).unwrap().digest;
    for byte in [1, 2] {
        fs::write(&path, vec![byte; 100_000]).unwrap();
        File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        thread::sleep(Duration::from_millis(30));
        for _hashed_then_recalled in 0..2 {
            assert_eq!(digest(), Digest::of(vec![byte; 100_000]));
        }
    }
}

#[test]
fn one_of_many_racers_makes_an_entry() {
    let folder = tempfile::tempdir().unwrap();
    let made = AtomicUsize::new(0);
    let race = || {
        let make = |entry: &std::path::Path| {
            made.fetch_add(1, Ordering::SeqCst);
            thread::sleep(Duration::from_millis(20));
            Ok(fs::write(entry.join("file"), "whole")?)
        };
        let entry = Cache::at(folder.path()).unwrap().entry("shared", make).unwrap();
        assert_eq!(fs::read_to_string(entry.join("file")).unwrap(), "whole");
    };
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(race))));
    assert_eq!(made.into_inner(), 1);
}

#[test]
fn a_failure_leaves_no_entry() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path()).unwrap();
    assert!(cache.entry("broken", |_| anyhow::bail!("disk full")).is_err());
    assert_eq!(cache.find_entry("broken").unwrap(), None);
    assert!(list_folder(&folder.path().join("v1/scratch")).is_empty());
}

#[test]
fn a_damaged_entry_is_made_again_but_a_copied_one_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let made = AtomicUsize::new(0);
    let file = || {
        let make = |entry: &std::path::Path| {
            made.fetch_add(1, Ordering::SeqCst);
            Ok(fs::write(entry.join("file"), "whole")?)
        };
        Cache::at(folder.path()).unwrap().entry("entry", make).unwrap().join("file")
    };
    let touch = |path| File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    touch(file());
    file();
    assert_eq!(made.load(Ordering::SeqCst), 1);
    for damage in ["wrong", ""] {
        let path = file();
        thread::sleep(Duration::from_millis(20));
        fs::write(path, damage).unwrap();
        assert_eq!(fs::read_to_string(file()).unwrap(), "whole");
    }
    fs::remove_file(file()).unwrap();
    assert!(file().exists());
    assert_eq!(made.into_inner(), 4);
}

#[test]
fn a_damaged_memo_is_forgotten() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, key) = (Cache::at(folder.path()).unwrap(), Digest::of("memo"));
    cache.remember(&key, &7);
    let path = &list_folder(&list_folder(&folder.path().join("v1/memos"))[0])[0];
    let mut bytes = fs::read(path).unwrap();
    bytes[0] = b'8';
    fs::write(path, bytes).unwrap();
    assert_eq!(cache.recall::<u8>(&key), None);
}

/// As first released: no seals, and memos without checksums.
#[test]
fn an_early_cache_opens() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, key) = (Cache::at(folder.path()).unwrap(), Digest::of("memo"));
    let period = firepot_content::unix_time() / firepot_content::RETENTION;
    for name in [format!("memos/{period}/{key}"), "entries/old/file".into()] {
        let path = folder.path().join("v1").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "7").unwrap();
    }
    assert!(cache.find_entry("old").unwrap().is_some());
    assert_eq!(cache.recall(&key), Some(7));
    cache.forget(&key);
    assert_eq!(cache.recall::<u8>(&key), None);
}

#[test]
fn a_cache_that_others_can_write_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("v1")).unwrap();
    fs::set_permissions(folder.path().join("v1"), fs::Permissions::from_mode(0o777)).unwrap();
    let error = Cache::at(folder.path()).unwrap_err();
    assert!(firepot_report::causes(&error)[0].starts_with("other users can write"));
}

#[test]
fn an_output_folder_loses_stale_files_but_never_the_users() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let write = |name: &str| {
        OutputFolder::write(folder.path(), &[(name.to_owned(), Blob::from_bytes("x", "ours"))])
    };
    fs::write(path("notes.txt"), "theirs").unwrap();
    write("lib/old.jar").unwrap();
    write("lib/new.jar").unwrap();
    assert!(path("lib/new.jar").exists() && !path("lib/old.jar").exists());
    assert!(write("notes.txt").is_err());
    assert_eq!(fs::read_to_string(path("notes.txt")).unwrap(), "theirs");
}
