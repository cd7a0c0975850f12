//! Stock spark-submit runs what `build -o` writes and what `ship` stores.

use crate::common::user::{CLIENT, CLUSTER, ORDERS, User, WEATHER};

/// Runs the printed command, with the sources and firepot's cache gone.
fn run_printed(user: &User, command: &str) -> String {
    let script = format!(
        "rm -rf '{}'; cd \"$(mktemp -d -p ..)\"; mv ../project/src .; {command}\nmv src ../project",
        user.cache().display()
    );
    let ran = user.shell(&script).ok();
    match command.contains("--deploy-mode cluster") {
        true => user.firepot(&[&["logs", &ran.application_id()]]).ok().stdout,
        false => ran.stdout,
    }
}

fn check(example: &str, result: &str, commands: &[&[&[&str]]]) {
    let user = User::new().with_plain_folder();
    user.copy_example(example);
    for command in commands {
        let printed = user.firepot(command).ok().stdout;
        let output = run_printed(&user, &printed);
        assert!(output.contains(result), "{printed}\n{output}");
    }
}

const BUILD: [&str; 3] = ["build", "-o", "out"];
const SHIP: [&str; 3] = ["ship", "--print", "args"];

#[test]
fn a_maven_project() {
    check("maven-orders", ORDERS, &[&[&BUILD], &[&SHIP, &CLUSTER], &[&SHIP, &CLIENT]]);
}

#[test]
#[ignore = "slow"]
fn a_python_project() {
    let to_folder = ["--conf", "spark.firepot.store=../store"];
    check(
        "python-weather",
        WEATHER,
        &[
            &[&BUILD],
            &[&BUILD, &CLUSTER],
            &[&SHIP, &CLUSTER],
            &[&SHIP, &CLIENT],
            &[&SHIP, &to_folder],
        ],
    );
}

#[test]
#[ignore = "slow"]
fn printed_defaults() {
    let user = User::new().with_plain_folder();
    user.copy_example("maven-orders");
    let secret = ["--conf", "spark.db.password=hunter2"];
    let defaults = user
        .firepot(&[&["ship", "--print", "defaults"], &CLIENT, &secret])
        .ok()
        .says("spark.db.password looks secret")
        .stdout;
    assert!(!defaults.contains("hunter2"));
    user.write("conf/spark-defaults.conf", &defaults);
    let command = defaults.lines().last().unwrap().strip_prefix("# ").unwrap();
    user.shell(&format!("SPARK_CONF_DIR=conf {command}"))
        .prints(ORDERS)
        .says("Not copying hdfs://");
}
