//! The store's four rules, on a plain folder. The same code runs on HDFS in the cluster tests.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use firepot_content::{Blob, Digest, Piece, list_folder, unix_time};
use firepot_hadoop::{HadoopConf, open_file_system};
use firepot_spark::{Shipment, Url};
use firepot_store::{Holder, Store};

fn store(folder: &Path) -> Store {
    let root = Url::of_path("file", folder.join("store"));
    Store::new(open_file_system(&root, &HadoopConf::default()).unwrap(), root)
}

fn piece(text: &str) -> Piece {
    Piece { digest: Digest::of(text), blob: Blob::from_bytes("a b.jar", text) }
}

fn run(id: &str) -> Holder {
    Holder { kind: "test".into(), cluster: "here".into(), id: id.into() }
}

fn provide(store: &Store, text: &str, holder: &Holder) -> Shipment {
    store.provide(&store.survey(vec![piece(text)]).unwrap().unwrap(), holder).unwrap()
}

fn path(store: &Store, text: &str) -> PathBuf {
    store.url(&piece(text)).path.into()
}

#[test]
fn racers_all_succeed_and_the_next_run_sends_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let race = || provide(&store(folder.path()), "code", &run("racer"));
    thread::scope(|scope| (0..20).for_each(|_| drop(scope.spawn(race))));
    assert_eq!(race(), Shipment { pieces_reused: 1, bytes_reused: 4, ..Shipment::default() });
    assert_eq!(fs::read_to_string(path(&store(folder.path()), "code")).unwrap(), "code");
    assert!(list_folder(&folder.path().join("store/v1/uploads")).is_empty());
}

#[test]
fn an_open_store_or_a_changed_piece_is_not_trusted() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path());
    provide(&store, "code", &run("first"));
    let fault = || store.survey(vec![piece("code")]).unwrap().err().unwrap().to_string();
    fs::write(path(&store, "code"), "evil").unwrap();
    assert!(fault().ends_with("has changed since it was stored"));
    fs::set_permissions(folder.path().join("store"), fs::Permissions::from_mode(0o777)).unwrap();
    assert!(fault().ends_with("is open to other users (mode 777)"));
}

#[test]
fn a_client_keeps_its_pieces_while_it_lives_or_is_on_another_machine() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path());
    let mut child = std::process::Command::new("true").spawn().unwrap();
    child.wait().unwrap();
    let ended = Holder { id: child.id().to_string(), ..Holder::this_process() };
    provide(&store, "live", &Holder::this_process());
    provide(&store, "elsewhere", &Holder { cluster: "another".into(), ..ended.clone() });
    provide(&store, "ended", &ended);
    assert_eq!(store.sweep(unix_time() + 100, &|_| None).unwrap(), 1);
    assert!(!path(&store, "ended").exists());
}

#[test]
fn a_sweep_keeps_what_is_recent_live_or_published() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path());
    let cutoff = unix_time() + 100;
    for id in ["ended", "ended lately", "live"] {
        provide(&store, id, &run(id));
    }
    for _twice in 0..2 {
        provide(&store, "shipped", &Holder::published("job"));
    }
    let end_of = |holder: &Holder| match holder.id.as_str() {
        "ended" => Some(0),
        "ended lately" => Some(cutoff),
        _ => None,
    };
    assert_eq!(store.sweep_if_due(&end_of).unwrap(), 0);
    assert_eq!(store.sweep(cutoff, &end_of).unwrap(), 1);
    let present =
        ["ended", "ended lately", "live", "shipped"].map(|text| path(&store, text).exists());
    assert_eq!(present, [false, true, true, true]);
    assert_eq!(list_folder(&folder.path().join("store/v1/leases")).len(), 3);
}

#[test]
fn a_sweep_between_survey_and_lease_costs_only_an_upload() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path());
    provide(&store, "code", &run("old"));
    let survey = store.survey(vec![piece("code")]).unwrap().unwrap();
    assert_eq!(store.sweep(u64::MAX, &|_| Some(0)).unwrap(), 1);
    assert_eq!(store.provide(&survey, &run("new")).unwrap().files_sent, 1);
    assert!(path(&store, "code").exists());
}

#[test]
fn constant_sweeping_never_takes_a_piece_from_a_live_run() {
    let folder = tempfile::tempdir().unwrap();
    let (live, done, swept) = (Mutex::new(0), AtomicBool::new(false), AtomicUsize::new(0));
    let store = store(folder.path());
    thread::scope(|scope| {
        scope.spawn(|| {
            let end_of = |holder: &Holder| {
                (holder.id.parse::<u32>().unwrap() < *live.lock().unwrap()).then_some(0)
            };
            while !done.load(Ordering::SeqCst) {
                swept.fetch_add(store.sweep(u64::MAX, &end_of).unwrap(), Ordering::SeqCst);
            }
        });
        let runs = scope.spawn(|| {
            for number in 0..300 {
                *live.lock().unwrap() = number;
                let text = (number % 2).to_string();
                provide(&store, &text, &run(&number.to_string()));
                for _ in 0..50 {
                    assert_eq!(fs::read_to_string(path(&store, &text)).unwrap(), text);
                }
            }
        });
        let outcome = runs.join();
        done.store(true, Ordering::SeqCst);
        outcome.unwrap();
    });
    assert!(swept.into_inner() > 0);
}

/// Format 1 as first released, written out by hand. Every later release must open it.
#[test]
fn a_format_1_store_opens() {
    let folder = tempfile::tempdir().unwrap();
    let digest = Digest::of("code");
    let lease = format!(
        r#"{{"holder":{{"kind":"published","cluster":"","id":"job"}},"pieces":["{digest}"]}}"#
    );
    for (name, text) in
        [(format!("pieces/{digest}/a b.jar"), "code"), ("leases/1700000000-0a-0b".into(), &lease)]
    {
        let path = folder.path().join("store/v1").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        let stored = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_577_836_800);
        fs::File::open(&path).unwrap().set_modified(stored).unwrap();
    }
    fs::set_permissions(folder.path().join("store"), fs::Permissions::from_mode(0o700)).unwrap();
    let store = store(folder.path());
    assert_eq!(store.sweep(u64::MAX, &|_| Some(0)).unwrap(), 0);
    assert_eq!(provide(&store, "code", &run("new")).pieces_reused, 1);
}
