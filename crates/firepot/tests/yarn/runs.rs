//! Following, listing and ending runs on YARN.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::common::probe::{QUICK, facts};
use crate::common::user::{CLIENT, CLUSTER, Ran, User, eventually, lab};

const PROBE: [&str; 2] = ["run", "probe.jar"];

fn state(user: &User, id: &str) -> String {
    user.firepot(&[&["status", id, "--json"]]).ok().json()["state"].as_str().unwrap().to_owned()
}

#[test]
fn a_long_output_arrives_to_its_last_byte_live_and_after_aggregation() {
    let user = User::new().with_probe();
    let ran = user.firepot(&[&PROBE, &CLUSTER, &QUICK, &["--", "chatter"]]).ok();
    let expected: String = (0..200_000)
        .map(|line| format!("line {line}\n"))
        .chain(["last words".to_owned()])
        .collect();
    assert!(ran.stdout.starts_with("FACT") && ran.stdout.ends_with(&expected));
    let id = ran.application_id();
    let on_node = lab().join("yarn/run/log/containers").join(&id);
    let is_aggregated = std::env::var("FIREPOT_LAB_LOG_AGGREGATION").as_deref() != Ok("false");
    eventually("the node has given its logs away", || on_node.exists() != is_aggregated);
    assert!(user.firepot(&[&["logs", &id]]).ok().stdout == ran.stdout);
    user.firepot(&[&["logs", "--stderr", &id]]).prints("Final app status: SUCCEEDED");
}

#[test]
fn a_failing_driver_shows_its_exception_and_each_attempts_output() {
    let user = User::new().with_probe();
    let twice = ["--conf", "spark.yarn.maxAppAttempts=2", "--", "fail"];
    let ran = user
        .firepot(&[&PROBE, &CLUSTER, &QUICK, &twice])
        .fails_with("IllegalStateException: planted failure");
    let ran =
        ran.says("at Probe.main(").says("trying again (attempt 2)").says("failed: application_");
    assert!(facts(&ran.stdout)["driver variable CONTAINER_ID"].contains("_02_"));
    user.firepot(&[&PROBE, &CLIENT, &["--", "fail"]]).fails_with("planted failure");
    user.firepot(&[&["submit"], &CLUSTER, &QUICK, &["probe.jar", "fail"]])
        .fails_with("planted failure");

    user.write("job.py", "raise ValueError('before Spark starts')");
    let ran = user.firepot(&[&["run", "job.py"], &CLUSTER, &QUICK]).fails_with("failed: ");
    assert!(ran.stdout.contains("ValueError: before Spark starts"));
}

#[test]
fn a_detached_run_can_be_listed_read_and_killed() {
    let user = User::new().with_probe();
    user.write("secret.txt", "x").write(
        "firepot.toml",
        "[target.lab]\nmaster = 'yarn'\ndeploy-mode = 'cluster'\nfiles = ['secret.txt']",
    );
    let id = user
        .firepot(&[&PROBE, &QUICK, &["--target", "lab", "--detach", "--", "sleep"]])
        .ok()
        .stdout
        .trim()
        .to_owned();
    eventually("it prints", || user.firepot(&[&["logs", &id]]).stdout.contains("FACT"));
    assert_eq!(state(&user, &id), "running");
    user.firepot(&[&["list", "--target", "lab"]]).prints(&format!("{id}  running"));
    assert!(
        user.staged_files().iter().any(|file| file.contains(&id) && file.ends_with("secret.txt"))
    );
    user.firepot(&[&["kill", &id]]).prints("killed");
    assert!(!user.staged_files().iter().any(|file| file.contains(&id)));
    user.firepot(&[&["status", "application_1_0001"]]).fails_with("`firepot list` shows");
}

#[test]
fn ctrl_c_kills_the_application() {
    let user = User::new().with_probe();
    for mode in [&CLUSTER[..], &CLIENT] {
        let mut command = user.firepot_command(&[&PROBE, mode, &QUICK, &["--", "sleep"]]);
        let log = user.folder.join("stderr");
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        lines.next().unwrap().unwrap();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        lines.count();
        let ran = Ran {
            code: child.wait().unwrap().code(),
            stdout: String::new(),
            stderr: std::fs::read_to_string(log).unwrap(),
        };
        assert_eq!(ran.code, Some(130), "{}", ran.stderr);
        let id = ran.says("killed: application_").application_id();
        assert!(!["accepted", "running"].contains(&&*state(&user, &id)));
        eventually("staging is gone", || {
            !user.staged_files().iter().any(|file| file.contains(&id))
        });
    }
}

#[test]
fn what_needs_a_jvm_is_handed_over_and_still_uses_the_store() {
    let user = User::new().with_probe();
    let ran = user
        .firepot(&[
            &PROBE,
            &CLUSTER,
            &QUICK,
            &["--conf", "spark.firepot.native=false", "--", "none"],
        ])
        .ok();
    let ran = ran.says("handing over to Spark's own client, since spark.firepot.native is false");
    assert!(facts(&ran.stdout)["setting spark.yarn.archive"].contains("/.firepot/"));
    let link = format!(
        "ln -s '{}' spark3-submit; ./spark3-submit --version",
        env!("CARGO_BIN_EXE_firepot")
    );
    user.shell(&link).ok().says("version 4.1.4");
}

#[test]
fn a_dry_run_shows_origins_and_uploads_and_sends_nothing() {
    let user = User::newcomer();
    user.copy_example("python-weather");
    user.write("a.conf", "12345").write(
        "firepot.toml",
        "files = ['a.conf#app.conf']\n[conf]\n'spark.db.password' = 'hunter2'",
    );
    let shown = user.firepot(&[&["run", "--dry-run"], &CLUSTER]).ok().stdout;
    let sizes = regex::Regex::new(r"[\d.]+ [kM]B").unwrap();
    let shown =
        sizes.replace_all(&shown, "SIZE").replace(user.spark_home.to_str().unwrap(), "SPARK");
    let shown = regex::Regex::new(r"file://\S+/| {3,}").unwrap().replace_all(&shown, "  ");
    insta::assert_snapshot!(shown);
    assert!(user.hdfs_files(&format!("/user/{}", user.name)).is_empty());
}
