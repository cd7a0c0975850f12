//! The active server is killed, and its standby takes over only once firepot has noticed.

use crate::common::user::{User, eventually};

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
    let mut run =
        user.start_waiting(&["--conf", &format!("spark.firepot.store=hdfs://lab{store}")]);
    let log = |name| std::fs::read_to_string(crate::realm::state().join("log").join(name)).unwrap();
    // Spark's archive has several blocks, so after its first the NameNode is needed again.
    let uploading = regex::Regex::new(&format!("allocate blk_.*{store}/v1/uploads/(.*)")).unwrap();
    eventually("an upload is under way", || {
        let logs = log("nn1.log") + &log("nn2.log");
        let is_open = |name: &str| !logs.contains(&format!("{name} is closed"));
        let names: Vec<_> =
            uploading.captures_iter(&logs).map(|found| found[1].to_owned()).collect();
        names
            .iter()
            .any(|name| is_open(name) && names.iter().filter(|other| *other == name).count() > 1)
    });
    user.tell_lab("crash nn");
    run.until("no NameNode is active");
    user.tell_lab("promote nn");
    run.release().prints("an executor wrote as alice");
    assert_eq!(user.hdfs_files(&format!("{store}/v1/uploads")), [""; 0]);
    user.shell(&format!("hdfs dfs -rm -r {store}")).ok();
}
