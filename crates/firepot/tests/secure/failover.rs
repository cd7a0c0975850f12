//! The active server is killed, and its standby takes over only once firepot has noticed.

use std::fs;

use rustix::process::Signal;

use crate::common::user::{User, eventually};
use crate::realm::state;

fn while_submitting_and_following(daemon: &str, server: &str) {
    let user = User::with_ticket("alice");
    user.tell_lab(&format!("crash {daemon}"));
    let mut run = user.start_waiting(&[]);
    run.until(&format!("no {server} is active"));
    user.tell_lab(&format!("promote {daemon}"));
    run.until("waiting\n");

    user.tell_lab(&format!("crash {daemon}"));
    user.tell_lab(&format!("promote {daemon}"));
    let ran = run.release().prints("an executor wrote as alice");
    assert_eq!(ran.stdout.matches("waiting").count(), 1, "{}", ran.stdout);
    let id = ran.application_id();
    user.firepot(&[&["logs", &id]]).prints("an executor wrote as alice");
    assert_eq!(user.hdfs_files(&format!("/user/alice/.sparkStaging/{id}")), [""; 0]);
}

#[test]
fn of_the_resource_manager() {
    while_submitting_and_following("rm", "ResourceManager");
}

#[test]
fn of_the_name_node() {
    while_submitting_and_following("nn", "NameNode");
}

#[test]
fn of_the_name_node_in_the_middle_of_an_upload() {
    let user = User::with_ticket("alice");
    let store = format!("{}.store", user.scratch.path().display());
    user.shell("head -c 20M /dev/urandom >noise; jar c0f big.jar noise").ok();
    let named = format!("spark.firepot.store=hdfs://lab{store}");
    // The NameNode is needed again for each block.
    let small_blocks = "spark.hadoop.dfs.blocksize=1m";
    let mut run =
        user.start_waiting(&["--jars", "big.jar", "--conf", &named, "--conf", small_blocks]);
    let count = |event: &str| {
        let logs = ["nn1", "nn2"]
            .map(|name| fs::read_to_string(state().join(format!("log/{name}.log"))).unwrap());
        let is_ours =
            |line: &&str| line.contains(event) && line.contains(&format!("{store}/v1/uploads"));
        logs.concat().lines().filter(is_ours).count()
    };
    eventually("the upload is under way", || count("allocate") > 3);
    run.signal(Signal::STOP);
    assert!(count("allocate") < 20);
    user.tell_lab("crash nn");
    run.signal(Signal::CONT);
    run.until("no NameNode is active");
    user.tell_lab("promote nn");
    run.release().prints("an executor wrote as alice");
    assert_eq!(user.hdfs_files(&format!("{store}/v1/uploads")), [""; 0]);
    user.shell(&format!("hdfs dfs -rm -r {store}")).ok();
}
