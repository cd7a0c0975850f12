//! Jobs that the lab's queues and containers cannot take.

use super::launch::{STARTS_SPARK, on_yarn, with_script};
use crate::common::rules::Job;
use crate::common::servers::{Server, free_port};
use crate::common::user::{CLUSTER, User, eventually, lab};
use crate::rule;

const NOTHING: [&str; 0] = [];
const USES_EXECUTOR: &str = "import pyspark\npyspark.SparkContext().parallelize([1], 1).count()";

/// Options, and what stock Spark says of them.
#[rustfmt::skip]
const TOO_LARGE: [(&[&str], &str); 4] = [
    (&["--executor-memory=7500m"], "above the max threshold"),
    (&["--queue=etl", "--driver-memory=1665m"], "Invalid resource request"),
    (&["--queue=etl", "--executor-memory=1665m"], "Invalid resource request"),
    (&["--executor-cores=5"], "Invalid resource request"),
];
const JUST_FITS: [&str; 3] = ["--queue=etl", "--executor-memory=1664m", "--executor-cores=4"];

fn with(options: &[&str]) -> Job {
    on_yarn(with_script(USES_EXECUTOR), &CLUSTER, &[options, &["job.py"]].concat())
}

#[test]
fn containers_that_are_too_large_are_flagged() {
    for (options, _) in TOO_LARGE {
        assert_eq!(with(options).findings(), ["error container-too-large"], "{options:?}");
    }
    assert_eq!(with(&JUST_FITS).findings(), NOTHING);
}

#[test]
#[ignore = "slow"]
fn containers_that_are_too_large_are_real() {
    TOO_LARGE.iter().for_each(|(options, symptom)| with(options).fails_under_stock_with(symptom));
    with(&JUST_FITS).under_stock().ok();
}

rule!(unknown_queue, "error unusable-queue", "unknown queue", |is_broken| {
    let queue = if is_broken { "--queue=elt" } else { "--queue=root.default" };
    on_yarn(with_script(STARTS_SPARK), &CLUSTER, &[queue, "job.py"])
});

/// Gives the user a copy of the lab's settings, with more properties in one file.
fn add_settings(user: &mut User, file: &str, properties: &[(&str, &str)]) {
    user.shell("[ -d conf ] || cp -r $HADOOP_CONF_DIR conf").ok();
    let property = |(name, value): &(&str, &str)| {
        format!("<property><name>{name}</name><value>{value}</value></property>")
    };
    let more = String::from_iter(properties.iter().map(property)) + "</configuration>";
    user.edit(&format!("conf/{file}.xml"), "</configuration>", &more);
    user.variables.push(("HADOOP_CONF_DIR", user.folder.join("conf").display().to_string()));
}

#[test]
fn where_rules_may_place_a_job_its_queue_proves_nothing() {
    let mut job = with(&["--queue=elt"]);
    let rule = ("yarn.scheduler.capacity.queue-mappings", "u:tester:etl");
    add_settings(&mut job.user, "capacity-scheduler", &[rule]);
    assert_eq!(job.findings(), ["warning unusable-queue"]);
}

#[test]
fn a_cluster_that_is_down_gives_no_finding() {
    let mut job = with(&["--queue=elt", "--executor-memory=99g"]);
    let nowhere = format!("127.0.0.1:{}", free_port());
    let keys = ["yarn.resourcemanager.address", "yarn.resourcemanager.webapp.address"];
    add_settings(&mut job.user, "yarn-site", &keys.map(|key| (key, &*nowhere)));
    assert_eq!(job.findings(), NOTHING);
}

/// On a ResourceManager of the test's own, since others use the lab's queues.
#[test]
#[ignore = "slow"]
fn a_stopped_queue_is_flagged_and_real() {
    let mut job = with(&["--queue=etl"]);
    let stopped = ("yarn.scheduler.capacity.root.etl.state", "STOPPED");
    add_settings(&mut job.user, "capacity-scheduler", &[stopped]);
    let _manager = Server::start(|port| {
        for service in ["", "webapp.", "scheduler.", "admin.", "resource-tracker."] {
            let port = if service.is_empty() { port.to_owned() } else { free_port().to_string() };
            let key = format!("yarn.resourcemanager.{service}address");
            add_settings(&mut job.user, "yarn-site", &[(&key, &format!("127.0.0.1:{port}"))]);
        }
        let class_path = format!("conf:{}/yarn/lib/*", lab().display());
        let main = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager";
        let opens = "--add-opens=java.base/java.lang=ALL-UNNAMED";
        job.user.command("java", &["-XX:TieredStopAtLevel=1", opens, "-cp", &class_path, main])
    });
    // Its web service starts apart from its RPC.
    eventually("it is flagged", || job.findings() == ["error unusable-queue"]);
    job.fails_under_stock_with("is STOPPED");
}
