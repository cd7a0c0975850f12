//! The store's four rules, on a plain folder. The same code runs on HDFS in the cluster tests.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use firepot_content::{
    Blob, Chore, Digest, Item, Limits, Piece, Process, Task, list_folder, unix_time,
};
use firepot_hadoop::{HadoopConf, open_file_system};
use firepot_spark::{Shipment, Url};
use firepot_store::{Fate, Holder, SharedStore, Store, Witness};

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

fn clean(store: &Store, task: Task, witness: &dyn Witness) -> Vec<Item> {
    store.clean(&Chore { task, dry_run: false }, witness).unwrap().items
}

/// With no retention. Returns how many things went.
fn sweep(store: &Store, witness: &dyn Witness) -> usize {
    clean(store, Task::Sweep(Limits::unused_for(0)), witness).len()
}

fn ended(_: &Holder) -> Fate {
    Fate::Ended(0)
}

fn dead_process() -> Process {
    let mut child = std::process::Command::new("true").spawn().unwrap();
    child.wait().unwrap();
    Process { id: child.id(), ..Process::this() }
}

/// Makes every lease as if `submitter` had written it that many hours earlier.
fn backdate(folder: &Path, hours: u64, submitter: &Process) {
    for path in list_folder(&folder.join("store/v1/leases")) {
        let mut lease: serde_json::Value =
            serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        lease["submitter"] = serde_json::to_value(submitter).unwrap();
        let (time, rest) = path.file_name().unwrap().to_str().unwrap().split_once('-').unwrap();
        let name = format!("{}-{rest}", time.parse::<u64>().unwrap() - hours * 3600);
        fs::remove_file(&path).unwrap();
        fs::write(path.with_file_name(name), lease.to_string()).unwrap();
    }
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
    let gone = Holder { id: dead_process().id.to_string(), ..Holder::this_process() };
    provide(&store, "live", &Holder::this_process());
    provide(&store, "elsewhere", &Holder { cluster: "another".into(), ..gone.clone() });
    provide(&store, "ended", &gone);
    assert_eq!(sweep(&store, &ended), 0, "its JVM may live on");
    backdate(folder.path(), 25, &dead_process());
    assert_eq!(sweep(&store, &ended), 1);
    assert!(!path(&store, "ended").exists());
}

#[test]
fn a_run_that_the_cluster_does_not_know_yet_keeps_its_pieces() {
    let (here, dead) = (Process::this(), dead_process());
    let elsewhere = Process { host: "another".into(), ..dead.clone() };
    for (fate, submitter, hours, is_kept) in [
        (Fate::Idle(0), &here, 1000, true),
        (Fate::Idle(0), &dead, 0, false),
        (Fate::Idle(0), &elsewhere, 23, true),
        (Fate::Idle(0), &elsewhere, 25, false),
        (Fate::Idle(unix_time()), &elsewhere, 25, true),
        (Fate::Unheard, &here, 1000, true),
        (Fate::Unheard, &dead, 23, true),
        (Fate::Unheard, &dead, 25, false),
        (Fate::Unknown, &dead, 1000, true),
        (Fate::Live, &dead, 1000, true),
        (Fate::Ended(0), &elsewhere, 0, false),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let store = store(folder.path());
        provide(&store, "code", &run("racer"));
        backdate(folder.path(), hours, submitter);
        sweep(&store, &|_: &Holder| fate);
        assert_eq!(path(&store, "code").exists(), is_kept, "{fate:?} {submitter:?} {hours}");
    }
}

#[test]
fn the_daily_sweep_keeps_what_is_recent_live_or_published() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path());
    for id in ["ended", "ended lately", "live"] {
        provide(&store, id, &run(id));
    }
    for _twice in 0..2 {
        provide(&store, "shipped", &Holder::published("job"));
    }
    backdate(folder.path(), 15 * 24, &dead_process());
    provide(&store, "recent", &run("ended"));
    store.tidy(&|holder: &Holder| match holder.id.as_str() {
        "ended" => Fate::Ended(0),
        "ended lately" => Fate::Ended(unix_time()),
        _ => Fate::Live,
    });
    let texts = ["ended", "ended lately", "live", "shipped", "recent"];
    assert_eq!(texts.map(|text| path(&store, text).exists()), [false, true, true, true, true]);
    assert_eq!(list_folder(&folder.path().join("store/v1/leases")).len(), 4);
}

#[test]
fn a_size_limit_takes_the_least_recently_used_and_nothing_live() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path());
    let texts = ["live", "old1", "old2", "new3"];
    for text in texts {
        provide(&store, text, &run(text));
        backdate(folder.path(), 1, &dead_process());
    }
    let witness = |holder: &Holder| if holder.id == "live" { Fate::Live } else { Fate::Ended(0) };
    for (size, present) in [(12, [true, false, true, true]), (0, [true, false, false, false])] {
        clean(&store, Task::Sweep(Limits { max_bytes: Some(size), ..Limits::default() }), &witness);
        assert_eq!(texts.map(|text| path(&store, text).exists()), present);
    }
    assert!(clean(&store, Task::Release("live".into()), &witness).is_empty());
}

#[test]
fn a_released_shared_piece_is_offered_no_more_and_outlasts_every_run_that_saw_it() {
    let (team, user) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode));
    set_mode(team.path(), 0o755).unwrap();
    let root = Url::of_path("file", team.path().join("store"));
    let files = open_file_system(&root, &HadoopConf::default()).unwrap();
    let shared = || SharedStore::new(files.clone(), root.clone());
    let is_borrowed = || {
        let store = store(user.path()).borrowing_from(shared());
        provide(&store, "code", &run("reader"));
        path(&store, "code").starts_with(team.path())
    };
    shared().publish(vec![piece("code")], "platform").unwrap();
    assert!(is_borrowed() && !user.path().join("store/v1/pieces").exists());
    let file = path(&store(team.path()), "code");
    for path in file.ancestors().take_while(|path| path.starts_with(team.path())) {
        let mode = path.metadata().unwrap().permissions().mode();
        set_mode(path, mode | 0o020).unwrap();
        assert!(!is_borrowed(), "a group can write {}", path.display());
        set_mode(path, mode).unwrap();
    }

    let chore = |task| Chore { task, dry_run: false };
    let stays = |oldest_run| {
        shared().clean(&chore(Task::Sweep(Limits::unused_for(0))), oldest_run).unwrap();
        file.exists()
    };
    shared().clean(&chore(Task::Release("platform".into())), None).unwrap();
    assert!(!is_borrowed());
    assert!(stays(None), "a submission may be on its way");
    backdate(team.path(), 100, &dead_process());
    assert!(stays(Some(unix_time() - 90 * 3600)));
    assert!(!stays(Some(unix_time())));
}

#[test]
fn a_sweep_between_survey_and_lease_costs_only_an_upload() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path());
    provide(&store, "code", &run("old"));
    let survey = store.survey(vec![piece("code")]).unwrap().unwrap();
    assert_eq!(sweep(&store, &ended), 1);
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
            let witness = |holder: &Holder| {
                let is_over = holder.id.parse::<u32>().unwrap() < *live.lock().unwrap();
                if is_over { Fate::Ended(0) } else { Fate::Idle(0) }
            };
            while !done.load(Ordering::SeqCst) {
                swept.fetch_add(sweep(&store, &witness), Ordering::SeqCst);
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
    assert_eq!(sweep(&store, &ended), 0);
    assert_eq!(provide(&store, "code", &run("new")).pieces_reused, 1);
}
