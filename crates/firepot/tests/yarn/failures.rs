//! A cluster that says no: one clear message, and nothing left behind.

use crate::common::user::{CLIENT, CLUSTER, Ran, User};

const JOB: [&str; 2] = ["run", "job.py"];

fn user() -> User {
    let user = User::newcomer();
    user.write("job.py", "print('never runs')").write("secret.txt", "x");
    user
}

#[test]
fn an_unreachable_cluster() {
    let user = user();
    for (key, message) in [
        ("yarn.resourcemanager.address=", "the ResourceManager does not answer"),
        ("fs.defaultFS=hdfs://", "check that HDFS is up"),
    ] {
        for mode in [&CLUSTER[..], &CLIENT] {
            user.firepot(&[&JOB, mode, &["--conf", &format!("spark.hadoop.{key}127.0.0.1:1")]])
                .fails_with(message);
        }
    }
    Ran::of(user.firepot_command(&[&JOB, &CLUSTER]).env_remove("HADOOP_CONF_DIR"))
        .fails_with("HADOOP_CONF_DIR is not set");
    assert!(user.hdfs_files(&format!("/user/{}", user.name)).is_empty());
}

#[test]
fn a_full_quota() {
    let user = user();
    let home = format!("/user/{}", user.name);
    user.shell(&format!(
        "hdfs dfs -mkdir {home}; HADOOP_USER_NAME=hdfs hdfs dfsadmin -setSpaceQuota 300m {home}"
    ))
    .ok();
    user.firepot(&[&JOB, &CLUSTER, &["--files", "secret.txt"]])
        .fails_with("DiskSpace quota")
        .says("hint: free some space");
    let left = user.hdfs_files(&home);
    assert!(
        left.iter().all(|file| file.contains("/pieces/") || file.contains("/leases/")),
        "{left:?}"
    );
}

#[test]
fn no_permission() {
    let ran = user().firepot(&[&JOB, &CLUSTER, &["--conf", "spark.yarn.stagingDir=/elsewhere"]]);
    ran.fails_with("Permission denied").says("hint: check who you are");
}

#[test]
fn requests_that_the_cluster_cannot_meet() {
    let mut user = user();
    user.name = "tester".into();
    user.firepot(&[&JOB, &CLUSTER, &["--queue", "nowhere"]]).fails_with("[unusable-queue]");
    let unchecked = ["--conf", "spark.firepot.check=off"];
    let fails = |options: &[&str], message| {
        user.firepot(&[&JOB, &CLUSTER, &unchecked, options]).fails_with(message)
    };
    let id = fails(&["--queue", "nowhere", "--files", "secret.txt"], "unknown queue: nowhere")
        .application_id();
    assert!(!user.staged_files().iter().any(|file| file.contains(&id)));
    fails(&["--executor-memory", "64g"], "hint: lower --executor-memory");
    fails(&["--queue", "etl", "--driver-memory", "3g"], "hint: ask for less");
    fails(&["--files", "hdfs:///no/such"], "hdfs://lab-node:8020/no/such does not exist");
    fails(&["--files", "secret.txt#a,job.py#a"], "two files would both be called a");
}
