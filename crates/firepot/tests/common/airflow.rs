//! Airflow, on a worker where `spark-submit` is a link to firepot.

use std::os::unix::fs::symlink;
use std::{env, fs};

use serde_json::Value;

use crate::common::user::{Ran, User, lab, repository};

/// Runs the jobs side by side; `fixtures/airflow_task.py` describes them and the results.
pub fn run_in_airflow<const N: usize>(user: &User, master: &str, jobs: [Value; N]) -> [Value; N] {
    let home = user.scratch.path().join("airflow");
    fs::create_dir_all(home.join("bin")).unwrap();
    symlink(env!("CARGO_BIN_EXE_firepot"), home.join("bin/spark-submit")).unwrap();
    let task = repository().join("crates/firepot/tests/fixtures/airflow_task.py");
    let args = [task.to_str().unwrap(), master, &Value::from(jobs.to_vec()).to_string()];
    let mut command = user.command(lab().join("airflow/bin/python"), &args);
    command
        .env("PATH", format!("{}/bin:{}", home.display(), env::var("PATH").unwrap()))
        .env("AIRFLOW_HOME", &home)
        .env("AIRFLOW__KUBERNETES_EXECUTOR__IN_CLUSTER", "false")
        .env("AIRFLOW__USAGE_DATA_COLLECTION__ENABLED", "false")
        .env("DO_NOT_TRACK", "1");
    let output = Ran::of(&mut command).ok().stdout;
    let results: Vec<Value> = serde_json::from_str(output.lines().last().unwrap()).unwrap();
    results.try_into().unwrap()
}
