//! Jobs that need third-party packages, on each master.

use crate::common::user::{CLIENT, CLUSTER, Ran, User};

const CACHED: &str = "/entries/environment-[0-9a-f]+";
const SHIPPED: &str = "/__firepot_env__";

fn forecaster(uses_conda: bool) -> User {
    let user = User::of_python();
    user.copy_forecast(uses_conda);
    user
}

fn on_standalone(user: &User, options: &[&str]) -> Ran {
    let cluster = user.standalone();
    user.firepot(&[&["run", "--master", &cluster.url], options]).forecasts(CACHED, SHIPPED)
}

#[test]
fn pandas_udfs_run_in_cluster_mode_and_a_second_run_sends_nothing() {
    let user = forecaster(false);
    user.firepot(&[&["run"], &CLUSTER]).forecasts(SHIPPED, SHIPPED);
    user.edit("forecast.py", "Fits", "It fits");
    let shipped = user.firepot(&[&["ship", "--json"], &CLUSTER]).ok().json();
    assert!(shipped["shipment"]["bytes_sent"].as_u64().unwrap() < 20_000, "{shipped}");
}

#[test]
fn pandas_udfs_run_on_a_standalone_master() {
    on_standalone(&forecaster(false), &[]);
}

#[test]
fn pandas_udfs_run_locally_from_a_conda_file() {
    forecaster(true).firepot(&[&["run"]]).forecasts(CACHED, CACHED);
}

#[test]
#[ignore = "slow"]
fn pandas_udfs_run_locally_and_in_client_mode() {
    let user = forecaster(false);
    user.firepot(&[&["run"]]).forecasts(CACHED, CACHED);
    user.firepot(&[&["run"], &CLIENT]).forecasts(CACHED, SHIPPED);
}

#[test]
#[ignore = "slow"]
fn pandas_udfs_run_on_clusters_from_a_conda_file() {
    let user = forecaster(true);
    on_standalone(&user, &["--conf", "spark.firepot.store=hdfs:///user/tester/standalone"])
        .says("Fetching hdfs://");
    user.firepot(&[&["run"], &CLIENT]).forecasts(CACHED, SHIPPED);
    user.firepot(&[&["run"], &CLUSTER]).forecasts(SHIPPED, SHIPPED);
}

#[test]
#[ignore = "slow"]
fn pandas_udfs_run_on_spark_3() {
    let user = User::on("3.5.9").with_mirror();
    user.copy_forecast(false);
    user.firepot(&[&["run"], &CLUSTER]).forecasts(SHIPPED, SHIPPED);
}

#[test]
#[ignore = "slow"]
fn stock_spark_submit_runs_what_build_and_ship_print() {
    let user = User::of_python().with_plain_folder();
    user.write("requirements.txt", "six==1.16.0").write("firepot.toml", "runtime.python = '3.10'");
    let job = "import pyspark, six\nwith pyspark.SparkContext() as spark:
    print('versions', six.__version__, spark.parallelize([0], 1).map(lambda _: __import__('six').__version__).first())";
    user.write("job.py", job);
    for args in
        [&["build", "-o", "../out"][..], &[&["ship", "--print", "args"][..], &CLIENT].concat()]
    {
        user.shell(&user.firepot(&[args]).ok().stdout).prints("versions 1.16.0 1.16.0");
    }
}

#[test]
fn a_shell_opens_in_the_environment_with_its_own_front_end() {
    let mut user = User::of_python();
    user.variables.push(("PYSPARK_DRIVER_PYTHON", "front".into()));
    user.write_package("lib", "mine", "'six'")
        .write("requirements.txt", "./lib")
        .write("job.py", "");
    user.edit("lib/pyproject.toml", "version", "scripts.front = 'mine:main'\nversion");
    user.write(
        "lib/src/mine/__init__.py",
        "import six\ndef main(): print('front end with six', six.__version__)",
    );
    user.write("firepot.toml", "runtime.python = '3.10'")
        .firepot(&[&["shell"]])
        .prints("front end with six 1.17.0");
}

#[test]
fn no_environment_is_built_for_spark_alone_or_against_the_users_word() {
    let user = User::of_python();
    let environment = |args: &[&str]| {
        user.firepot(&[&["build", "--json"], args]).ok().json()["app"]["environment"].clone()
    };
    user.write("job.py", "import pyspark").write("requirements.txt", "pyspark==4.1.4\npy4j");
    assert!(environment(&[]).is_null());
    user.write("requirements.txt", "six");
    assert!(environment(&["--conf", "spark.pyspark.python=/usr/bin/python3"]).is_null());
    user.write("firepot.toml", "python.environment = false");
    assert!(environment(&[]).is_null());
    assert!(!user.folder.join("firepot.lock").exists());
    user.write("firepot.toml", "runtime.python = '3.10'");
    assert_eq!(environment(&[])["python"], "3.10");
}
