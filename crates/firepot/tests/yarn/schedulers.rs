//! What schedulers need of `submit` on YARN.

#[path = "../common/airflow.rs"]
mod airflow;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use self::airflow::run_in_airflow;
use crate::common::probe::QUICK;
use crate::common::user::{CLUSTER, Ran, User};

const NO_WAIT: &str = "--conf=spark.yarn.submit.waitAppCompletion=false";
/// Its exception, and so YARN's diagnostics, name another application.
const FAILING: &str = r#"public class Failing {
  public static void main(String[] args) {
    throw new IllegalStateException("no output from application_1_0001");
  }
}"#;

fn state(user: &User, id: &str) -> Value {
    user.firepot(&[&["status", id, "--json"]]).ok().json()["state"].take()
}

fn stock(user: &User, args: &[&[&str]]) -> Command {
    // It need not run, so any archive will do.
    user.shell("jar cf none.zip Probe.class").ok();
    let args = [&["--conf=spark.yarn.archive=none.zip"], &args.concat()[..]].concat();
    user.command(user.spark_home.join("bin/spark-submit"), &args)
}

#[test]
fn airflow_reports_success_and_failure_and_kills() {
    let user = User::new().with_probe();
    user.write("Failing.java", FAILING);
    user.shell("javac Failing.java; jar cfe failing.jar Failing Failing.class").ok();
    let job = |application: &str, mode: &str| {
        json!({
            "application": application,
            "application_args": [mode],
            "kill": mode == "sleep",
            "driver_memory": "512m",
            "conf": {
                "spark.yarn.maxAppAttempts": 1,
                "spark.dynamicAllocation.enabled": true,
                "spark.dynamicAllocation.shuffleTracking.enabled": true,
                "spark.ui.enabled": false,
            },
        })
    };
    let jobs = [job("probe.jar", "driver"), job("failing.jar", ""), job("probe.jar", "sleep")];
    let results = run_in_airflow(&user, "yarn", jobs);
    for (result, expected) in results.iter().zip(["succeeded", "failed", "killed"]) {
        assert_eq!(result["error"].is_null(), expected == "succeeded", "{result:#}");
        assert_eq!(state(&user, result["yarn_id"].as_str().unwrap()), expected, "{result:#}");
    }
    // DolphinScheduler takes every id in the log for one of the task's.
    let log = results[1]["error"].as_str().unwrap();
    assert!(
        log.contains("no output from application") && !log.contains("application_1_0001"),
        "{log}"
    );
}

#[test]
fn the_lines_are_spark_submits() {
    let user = User::new().with_plain_folder().with_probe();
    let args: [&[&str]; 3] = [&CLUSTER, &QUICK, &[NO_WAIT, "probe.jar", "sleep"]];
    let [ours, stock] = [user.firepot_command(&[&["submit"], &args.concat()]), stock(&user, &args)]
        .map(|mut command| {
            let ran = Ran::of(&mut command).ok();
            user.firepot(&[&["kill", &ran.application_id()]]).ok();
            assert_eq!(ran.stdout, "");
            Regex::new(r"\d+").unwrap().replace_all(&ran.stderr, "0").into_owned()
        });
    // The diagnostics depend on the moment, and the closing line is firepot's own.
    let is_steady = |line: &&str| !line.contains("diagnostics:") && !line.starts_with("accepted: ");
    for line in ours.lines().filter(is_steady) {
        assert!(stock.lines().any(|theirs| theirs == line), "{line:?} is not in:\n{stock}");
    }
    for text in ["Submitted application application_0_0", "(state: ACCEPTED)", "tracking URL: http"]
    {
        assert!(ours.contains(text), "{ours}");
    }
}

fn signals_leave_the_application_running(command: impl Fn(&User, &[&[&str]]) -> Command) {
    let user = User::new().with_plain_folder().with_probe();
    for (signal, code) in [(Signal::TERM, 143), (Signal::INT, 130)] {
        let mut command = command(&user, &[&CLUSTER, &QUICK, &["probe.jar", "sleep"]]);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains("Submitted application")).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        lines.count();
        let (id, status) = (line.rsplit(' ').next().unwrap(), child.wait().unwrap());
        let before = state(&user, id);
        user.firepot(&[&["kill", id]]).ok();
        assert_eq!(status.code(), Some(code));
        assert_ne!(before, "killed");
    }
}

#[test]
fn a_signal_ends_only_the_client() {
    signals_leave_the_application_running(|user, args| {
        user.firepot_command(&[&["submit"], &args.concat()])
    });
}

#[test]
#[ignore = "slow"]
fn a_signal_ends_only_spark_submit_too() {
    signals_leave_the_application_running(stock);
}
