//! After a kill, a full disk or damage, the next run gives the same bytes as if nothing had happened.

use std::path::Path;
use std::time::Instant;
use std::{fs, thread};

use crate::common::chance::Chance;
use crate::common::user::{Ran, User, files_under};

const BUILD: [&str; 4] = ["build", "--output", "../out", "--master=spark://127.0.0.1:1"];
const SHIP: [&str; 5] = [
    "ship",
    "--master=yarn",
    "--deploy-mode=cluster",
    "--print=args",
    "--conf=spark.yarn.jars=local:/opt/jars/*",
];

/// A Python project with data and a ready jar, and a cache of its own.
fn project(has_environment: bool) -> User {
    let mut user = User::newcomer().with_mirror();
    user.variables.push(("FIREPOT_CACHE_DIR", user.cache().display().to_string()));
    let jar = user.spark_home.join("jars/spark-core_2.13-4.1.4.jar");
    fs::copy(jar, user.scratch.path().join("ready.jar")).unwrap();
    user.write("job.py", "import pyspark").write("weights.bin", Chance(1).bytes(4 << 20));
    user.write("firepot.toml", "main = 'job.py'\njars = ['../ready.jar']\nruntime.python = '3.10'");
    if has_environment {
        user.write("requirements.txt", "six==1.17.0");
    }
    user
}

/// Every file in the output folder, with its digest.
#[track_caller]
fn built_in(user: &User, folder: &str) -> String {
    user.firepot(&[&BUILD, &["--output", folder]]).ok();
    user.shell(&format!("cd {folder}; find . -type f | sort | xargs sha256sum")).ok().stdout
}

#[track_caller]
fn built(user: &User) -> String {
    built_in(user, "../out")
}

fn remove(folder: impl AsRef<Path>) {
    fs::remove_dir_all(folder).unwrap();
}

#[test]
#[ignore = "slow"]
fn a_build_that_is_killed_anywhere_spoils_nothing() {
    let mut chance = Chance(2);
    for (has_environment, rounds, kills) in [(false, 25, 1), (true, 2, 6)] {
        let (user, began) = (project(has_environment), Instant::now());
        user.firepot(&[&BUILD]).ok();
        let (span, expected, mut hits) = (began.elapsed() / kills.min(3), built(&user), 0);
        for _ in 0..rounds {
            remove(user.cache());
            for _ in 0..kills {
                hits += u32::from(chance.kill(user.firepot_command(&[&BUILD]), span));
            }
            assert_eq!(built(&user), expected);
            // What the killed ones began is not left for ever.
            user.firepot(&[&["gc"]]).ok();
            assert!(files_under(&user.cache().join("v1/scratch")).is_empty());
        }
        assert!(hits * 3 >= rounds * kills, "only {hits} kills came in time");
    }
}

#[test]
#[ignore = "slow"]
fn a_ship_that_is_killed_anywhere_spoils_nothing() {
    let (user, mut chance, began) = (project(false), Chance(3), Instant::now());
    let ship_to = |round: usize| {
        let store = format!("--conf=spark.firepot.store=hdfs:///user/{}/{round}", user.name);
        user.firepot_command(&[&SHIP, &[&store]])
    };
    assert!(ship_to(0).output().unwrap().status.success());
    let (span, mut hits) = (began.elapsed(), 0);
    for round in 1..=12 {
        remove(user.cache());
        hits += (0..2).filter(|_| chance.kill(ship_to(round), span)).count();
        Ran::of(&mut ship_to(round)).ok();
    }
    assert!(hits >= 6, "only {hits} kills came in time");
    let digests = format!(
        "hdfs dfs -get /user/{} ../stores; hdfs dfs -rm -r /user/{0} >&2; cd ../stores; sha256sum */v1/pieces/*/*",
        user.name
    );
    let listing = user.shell(&digests).ok().stdout;
    let stores = listing.lines().filter(|line| line.ends_with("/ready.jar")).count();
    let first = Vec::from_iter(listing.lines().filter(|line| line.contains("  0/v1")));
    assert_eq!((stores, listing.lines().count()), (13, 13 * first.len()));
    for (digest, path) in listing.lines().filter_map(|line| line.split_once("  ")) {
        assert!(
            path.contains(digest) && first.iter().any(|line| line.starts_with(digest)),
            "{path}"
        );
    }
}

#[test]
#[ignore = "slow"]
fn a_full_disk_is_reported_and_spoils_nothing() {
    let (user, mut chance) = (project(false), Chance(4));
    // The cache, the output and a store share one small disk, which is then made larger.
    let attempt = |kibibytes: usize| {
        let script = format!(
            r#"mount -t tmpfs -o size={kibibytes}k tmpfs ../disk
            export FIREPOT_CACHE_DIR=../disk/cache
            build() {{ "$FIREPOT" build --output ../disk/out; }}
            ship() {{ "$FIREPOT" ship --conf spark.firepot.store=../disk/store; }}
            build >&2 || test $? = 1; ship || test $? = 1
            mount -o remount,size=200m ../disk; build >&2; ship
            cd ../disk; find out store/v1/pieces store/v1/uploads -type f | sort | xargs sha256sum"#
        );
        let mut command = user.command("unshare", &["--mount", "bash", "-ec", &script]);
        Ran::of(command.env("FIREPOT", env!("CARGO_BIN_EXE_firepot"))).ok()
    };
    fs::create_dir(user.scratch.path().join("disk")).unwrap();
    let expected = attempt(200_000).stdout;
    let sizes = [4, 8, 16, 32].into_iter().chain((0..12).map(|_| 40 + chance.below(36_000)));
    for size in sizes {
        let ran = attempt(size).says("No space left on device").says("hint: free some space");
        assert_eq!(ran.stdout, expected, "with {size} KiB");
    }
}

#[test]
#[ignore = "slow"]
fn whatever_is_damaged_in_the_cache_is_made_again() {
    let (user, mut chance) = (project(true), Chance(5));
    let expected = built(&user);
    let damage = |file: &Path, chance: &mut Chance| {
        let mut bytes = fs::read(file).unwrap();
        let middle = bytes.len() / 2;
        match chance.below(3) {
            0 => return fs::remove_file(file).unwrap(),
            1 => bytes.truncate(middle),
            _ => bytes.get_mut(middle).into_iter().for_each(|byte| *byte ^= 1),
        }
        fs::write(file, bytes).unwrap();
    };
    let cache = user.cache().join("v1");
    let parts: [&[&str]; 6] = [
        &["/memos/"],
        &["/usage/", "/entries/gzip-"],
        &["/entries/segment-"],
        // Deep in a package, which is read only when its segment must be made again.
        &["/entries/segment-", "/site-packages/six.py"],
        &["/list"],
        &["/seals/segment-", "/seals/gzip-", "/memos/"],
    ];
    for parts in parts {
        let mut files = files_under(&cache);
        files.retain(|file| parts.iter().any(|part| file.to_string_lossy().contains(part)));
        assert!(!files.is_empty(), "{parts:?}");
        files.iter().for_each(|file| damage(file, &mut chance));
        assert_eq!(built(&user), expected, "after damage to {parts:?}");
    }
}

#[test]
#[ignore = "slow"]
fn eight_processes_share_one_cache_with_gc() {
    let user = project(true);
    let build = |number: usize| built_in(&user, &format!("../out{number}"));
    let digests = thread::scope(|scope| {
        let racers = Vec::from_iter((0..8).map(|number| scope.spawn(move || build(number))));
        while !racers.iter().all(|racer| racer.is_finished()) {
            user.firepot(&[&["gc", "--older-than", "0"]]).ok();
            thread::sleep(std::time::Duration::from_millis(300));
        }
        Vec::from_iter(racers.into_iter().map(|racer| racer.join().unwrap()))
    });
    remove(user.cache());
    assert_eq!(digests, vec![built(&user); 8]);
}
