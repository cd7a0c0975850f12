//! Mistakes in the command line, the settings and the places of files.

use crate::common::probe::QUICK;
use crate::common::rules::Job;
use crate::common::servers::free_port;
use crate::common::user::{CLIENT, CLUSTER, User, files_under, lab, repository};
use crate::rule;

const NOTHING: [&str; 0] = [];
const LOCAL: [&str; 4] = ["--master", "local[1]", "--conf", "spark.ui.enabled=false"];
pub const STARTS_SPARK: &str = "import pyspark\npyspark.SparkContext().stop()";

pub fn with_script(script: &str) -> User {
    let mut user = User::new().with_plain_folder();
    user.variables.push(("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1".into()));
    user.write("job.py", script);
    user
}

/// The node has the lab's Spark, which spares each job its upload.
pub fn on_yarn(user: User, mode: &[&str], more: &[&str]) -> Job {
    let jars = format!("--conf=spark.yarn.jars=local:{}/jars/*", user.spark_home.display());
    Job::new(user, &[mode, &QUICK, &[&jars], more])
}

fn either<T>(is_broken: bool, broken: T, benign: T) -> T {
    if is_broken { broken } else { benign }
}

rule!(late_option, "warning option-after-application", "No module named 'helper'", |is_broken| {
    let user = with_script("__import__('helper')");
    user.write("lib/helper.py", "");
    let (option, job) =
        (["--py-files", "lib/helper.py"], ["job.py", "--name", "a", "--conf", "b=c"]);
    Job::new(user, &either(is_broken, [&job[..], &option], [&option[..], &job]))
});

rule!(master_in_script, "error python-master", "did not initialize spark context", |is_broken| {
    let condition = either(is_broken, "__name__ == '__main__'", "len(sys.argv) > 1");
    let script = format!(
        "import sys\nfrom pyspark.sql import SparkSession\nif {condition}:\n    \
         SparkSession.builder.master('local[1]').getOrCreate()\nSparkSession.builder.getOrCreate().stop()"
    );
    on_yarn(with_script(&script), &CLUSTER, &["job.py"])
});

rule!(file_in_argument, "warning client-only-file", "User application exited with", |is_broken| {
    let user = with_script(&format!("import sys\nopen(sys.argv[1])\n{STARTS_SPARK}"));
    let path = user.write("app.conf", "").folder.join("app.conf").display().to_string();
    let argument = either(is_broken, &*path, "app.conf");
    on_yarn(user, &CLUSTER, &["--files", &path, "job.py", argument, "/etc/passwd", "."])
});

rule!(staging_on_own_disk, "warning local-staging", "FileNotFoundException", |is_broken| {
    let user = with_script(STARTS_SPARK);
    let own_disk = format!("file://{}", user.folder.display());
    // A bare path is on HDFS.
    let staging = format!("--conf=spark.yarn.stagingDir={}", either(is_broken, &*own_disk, "/tmp"));
    on_yarn(user, &CLUSTER, &[&staging, "job.py"])
});

rule!(misspelt_key, "warning misspelt-setting", "AssertionError", |is_broken| {
    let user = with_script("import pyspark\nassert pyspark.SparkContext().defaultParallelism == 3");
    let key = either(is_broken, "paralellism", "parallelism");
    let others = ["--conf=spark.app.date=1", "--conf=spark.sql.catalog.a.b=c", "job.py"];
    Job::new(user, &[&LOCAL, &[&format!("--conf=spark.default.{key}=3")], &others])
});

rule!(removed_key, "warning removed-setting", "was removed in the version 4.0.0", |is_broken| {
    // PySpark's own session needs Spark SQL to report this failure, and takes minutes over it.
    let script = "import pyspark
spark = pyspark.SparkContext()
\
        spark._jvm.org.apache.spark.sql.classic.SparkSession(spark._jsc.sc()).sessionState().conf()";
    let value = either(is_broken, "LEGACY", "CORRECTED");
    let setting = format!("--conf=spark.sql.legacy.parquet.int96RebaseModeInRead={value}");
    Job::new(with_script(script), &[&LOCAL, &[&setting, "job.py"]])
});

/// Settings that Spark refuses, settings much like them that it takes, and its complaint.
#[rustfmt::skip]
const VALUES: [(&str, &str, &str, &str); 11] = [
    ("error", "driver.memory=400m", "driver.memory=512m", "INVALID_DRIVER_MEMORY"),
    ("error", "executor.memory=449m", "executor.memory=450m", "INVALID_EXECUTOR_MEMORY"),
    ("error", "memory.fraction=60", "memory.fraction=0.9", "between 0 and 1"),
    ("error", "driver.extraJavaOptions=-Xmx1g", "driver.extraJavaOptions=-Dspark.a=b", "Xmx"),
    ("error", "executor.extraJavaOptions=-Xmx1g", "executor.extraJavaOptions=-Xms1g", "max heap"),
    ("error", "executor.extraJavaOptions=-Dspark.a=b", "executor.extraJavaOptions=-Da=b", "set Spark options"),
    ("error", "task.cpus=2", "task.cpus=1", "cpus per task"),
    ("error", "executor.heartbeatInterval=60s network.timeout=60", "executor.heartbeatInterval=60s network.timeout=61", "must be greater"),
    ("warning", "memory.offHeap.enabled=true", "memory.offHeap.enabled=true memory.offHeap.size=8m", "offHeap.size must be > 0"),
    ("warning", "network.crypto.enabled=true", "network.crypto.enabled=true authenticate=true", "must be enabled"),
    ("warning", "eventLog.enabled=true eventLog.dir=logs", "eventLog.enabled=true eventLog.dir=.", "FileNotFoundException"),
];
/// The same for dynamic allocation, which a local master ignores.
#[rustfmt::skip]
const ALLOCATIONS: [(&str, &str, &str); 2] = [
    ("dynamicAllocation.shuffleTracking.enabled=false", "dynamicAllocation.shuffleTracking.enabled=true", "Dynamic allocation of executors requires"),
    ("dynamicAllocation.minExecutors=2 dynamicAllocation.maxExecutors=1", "dynamicAllocation.minExecutors=1 dynamicAllocation.maxExecutors=1", "must between min"),
];

fn with_settings(mode: &[&str], settings: &str) -> Job {
    let options = Vec::from_iter(settings.split(' ').map(|pair| format!("--conf=spark.{pair}")));
    let options = Vec::from_iter(options.iter().map(String::as_str).chain(["job.py"]));
    match mode {
        [] => Job::new(with_script(STARTS_SPARK), &[&LOCAL, &options]),
        _ => on_yarn(with_script(STARTS_SPARK), mode, &options),
    }
}

/// Each broken job with its severity and Spark's complaint, and the benign ones.
fn jobs_with_values() -> (Vec<(Job, &'static str, &'static str)>, [Job; 2]) {
    let allocating = |settings: &str| {
        with_settings(&CLIENT[..2], &format!("dynamicAllocation.enabled=true {settings}"))
    };
    let local =
        VALUES.map(|(severity, broken, _, text)| (with_settings(&[], broken), severity, text));
    let on_yarn = ALLOCATIONS.map(|(broken, _, text)| (allocating(broken), "error", text));
    let benign = [
        with_settings(&[], &VALUES.map(|(_, _, benign, _)| benign).join(" ")),
        allocating(&ALLOCATIONS.map(|(_, benign, _)| benign).join(" ")),
    ];
    (local.into_iter().chain(on_yarn).collect(), benign)
}

#[test]
fn refused_values_are_flagged() {
    let (broken, benign) = jobs_with_values();
    for (job, severity, _) in broken {
        assert_eq!(job.findings(), [format!("{severity} refused-setting")], "{:?}", job.args);
    }
    benign.iter().for_each(|job| assert_eq!(job.findings(), NOTHING));
}

#[test]
#[ignore = "slow"]
fn refused_values_are_real() {
    let (broken, _) = jobs_with_values();
    broken.iter().for_each(|(job, _, symptom)| job.fails_under_stock_with(symptom));
}

#[test]
#[ignore = "slow"]
fn values_much_like_them_run() {
    jobs_with_values().1.iter().for_each(|job| drop(job.under_stock().ok()));
}

#[test]
fn files_named_in_settings_are_judged_by_who_opens_them() {
    let flagged = |mode: &[&str], options: &[&str]| {
        let user = with_script(STARTS_SPARK);
        user.write("log4j2.properties", "").write("lib/a.txt", "");
        let folder = user.folder.display().to_string();
        let options = Vec::from_iter(options.iter().map(|word| word.replace("HERE", &folder)));
        let options = Vec::from_iter(options.iter().map(String::as_str));
        let findings = Job::new(user, &[mode, &options, &["job.py"]]).findings();
        findings.contains(&"warning client-only-file".to_owned())
    };
    let log = "--driver-java-options=-Dlog4j.configurationFile=file:log4j2.properties";
    assert!(flagged(&CLUSTER, &[log]));
    assert!(!flagged(&CLUSTER, &[log, "--files=log4j2.properties"]) && !flagged(&CLIENT, &[log]));
    assert!(flagged(&CLIENT, &["--conf=spark.executor.extraClassPath=HERE/lib/*"]));
    assert!(flagged(&CLUSTER, &["--conf=spark.my.rules=HERE/lib/a.txt"]));
    assert!(!flagged(&CLUSTER, &["--driver-class-path=/usr/lib/*"]));
}

#[test]
fn an_option_that_the_script_reads_is_its_own() {
    let user = with_script("import argparse\nargparse.ArgumentParser().add_argument('--master')");
    assert_eq!(Job::new(user, &[&["job.py", "--master", "yarn"]]).findings(), NOTHING);
}

/// A job for a standalone master on that port, whose jar is here or on HDFS.
fn on_standalone(is_broken: bool, port: u16) -> Job {
    let user = User::newcomer().with_plain_folder();
    user.write("Idle.java", "public class Idle { public static void main(String[] words) {} }");
    user.shell("javac Idle.java; jar cf idle.jar Idle.class").ok();
    let remote = format!("hdfs://lab-node:8020/tmp/{}.jar", user.name);
    let options =
        ["--deploy-mode=cluster", "--conf=spark.standalone.submit.waitAppCompletion=true"];
    let master = format!("--master=spark://lab-node:{port}");
    Job::new(user, &[&options, &[&master, "--class=Idle", either(is_broken, "idle.jar", &remote)]])
}

#[test]
fn a_jar_that_no_worker_has_is_flagged() {
    assert_eq!(on_standalone(true, 7077).findings(), ["warning no-way-to-ship"]);
    assert_eq!(on_standalone(false, 7077).findings(), NOTHING);
}

#[test]
#[ignore = "slow"]
fn a_jar_that_no_worker_has_is_real() {
    let port = free_port();
    let (broken, benign) = (on_standalone(true, port), on_standalone(false, port));
    let [remote, broken_line, benign_line] =
        [benign.args.last().unwrap(), &broken.args.join(" "), &benign.args.join(" ")]
            .map(String::clone);
    let script = format!(
        r#"trap 'kill $(jobs -p); hdfs dfs -rm {remote}' EXIT
        daemon="spark-class org.apache.spark.deploy"
        export SPARK_DAEMON_JAVA_OPTS=-Dspark.master.rest.enabled=false
        $daemon.master.Master -h lab-node -p {port} --webui-port 0 &>master.log &
        unshare -m sh -c "mount -t tmpfs tmpfs $PWD; cd ..
            exec $daemon.worker.Worker -d worker --webui-port 0 spark://lab-node:{port}" &>worker.log &
        hdfs dfs -put idle.jar {remote}
        timeout 120 sh -c 'until grep -q "Successfully registered" worker.log; do sleep 0.2; done'
        spark-submit {broken_line} || true
        spark-submit {benign_line}"#
    );
    broken.user.shell(&script).ok().says("NoSuchFileException").says("FINISHED");
}

#[test]
fn working_jobs_get_none_of_these() {
    let pages =
        ["launch", "cluster"].map(|page| repository().join(format!("docs/findings/{page}.md")));
    let pages = pages.map(|page| std::fs::read_to_string(page).unwrap()).concat();
    let is_clean = |user: &User, args: &[&[&str]]| {
        let ran = user.firepot(&[&["check", "--json"], &args.concat()]);
        let is_ours = |found: &serde_json::Value| {
            pages.contains(&format!("## {}\n", found["code"].as_str().unwrap()))
        };
        assert!(!ran.json()["findings"].as_array().unwrap().iter().any(is_ours), "{ran:?}");
    };
    let user = User::new();
    user.copy_example("python-weather");
    [&LOCAL[..], &CLIENT, &CLUSTER].iter().for_each(|mode| is_clean(&user, &[mode]));
    let examples = lab().join("cache/v1/entries/spark-4.1.4-scala2.13/examples");
    let mut scripts = files_under(&examples);
    scripts.retain(|script| script.parent() == Some(&examples));
    assert!(scripts.len() > 8);
    for script in scripts {
        is_clean(&user, &[&["--submit"], &CLUSTER, &[script.to_str().unwrap(), "10"]]);
    }
}
