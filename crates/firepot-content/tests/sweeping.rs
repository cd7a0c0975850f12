//! What a sweep of the local cache takes, and what it must leave.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use firepot_content::{Cache, Chore, Limits, Task, draft_name, unix_time};

fn entry(cache: &Cache, name: &str) -> PathBuf {
    cache.entry(name, |folder| Ok(fs::write(folder.join("file"), "0123456789")?)).unwrap()
}

fn clean(folder: &Path, task: Task, dry_run: bool) -> Vec<String> {
    let cleaned = Cache::at(folder).unwrap().clean(&Chore { task, dry_run }).unwrap();
    cleaned.items.into_iter().map(|item| item.name).collect()
}

/// One test, since a child that another thread starts would inherit these locks.
#[test]
fn a_sweep_takes_only_what_nothing_holds() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, open) = (folder.path(), || Cache::at(folder.path()).unwrap());
    let (user, starter) = (open(), open());
    let (busy, inherited) = (entry(&user, "busy"), entry(&starter, "inherited"));
    starter.hand_on();
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    drop(starter);
    for (name, days) in [("ancient", 15), ("older", 2), ("newer", 1)] {
        entry(&open(), name);
        let used = unix_time() - days * 24 * 3600;
        fs::write(folder.join("v1/usage").join(name), used.to_string()).unwrap();
    }
    let lasting = open().lasting("printed", |_| Ok(())).unwrap();
    let (scratch, daemon) = (user.scratch().unwrap(), user.daemon_folder().unwrap());
    let sweep = |limits| clean(folder, Task::Sweep(limits), false);

    assert_eq!(clean(folder, Task::Sweep(Limits::default()), true), ["ancient"]);
    assert_eq!(sweep(Limits::default()), ["ancient"]);
    assert_eq!(sweep(Limits { max_bytes: Some(30), ..Limits::default() }), ["older"]);
    assert_eq!(sweep(Limits::unused_for(0)), ["newer"]);
    assert!(
        [&busy, &inherited, &lasting, &daemon, scratch.path()].iter().all(|path| path.exists())
    );

    drop(child.stdin.take());
    child.wait().unwrap();
    let abandoned = format!("{}-{}", draft_name().rsplit_once('-').unwrap().0, child.id());
    fs::create_dir(folder.join("v1/scratch").join(&abandoned)).unwrap();
    assert_eq!(sweep(Limits::unused_for(0)), [&*abandoned, "inherited"]);
    assert_eq!(clean(folder, Task::List, false), ["printed"]);
    assert_eq!(clean(folder, Task::Release("printed".into()), false), ["printed"]);
    assert!(!lasting.exists());
}
