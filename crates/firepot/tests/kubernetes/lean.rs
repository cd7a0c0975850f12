//! Images on an OS base: all that jobs need is there, and what is dropped is warned of.

use crate::common::user::{User, sparks};
use crate::team::{K8S, OS, QUICK_JVMS, SPARK_4, by_digest};

const EVERYTHING: &str = "image.without = ['connect', 'graphx', 'hive', 'mesos', 'mllib', 'repl', \
    'rocksdb', 'streaming', 'yarn']\n";
const CORE: [&str; 5] = ["sql", "udf", "files", "stream", "tools"];
const OPTIONAL: [&str; 3] = ["hive", "mllib", "rocksdb"];
const JOB: &str = "from pyspark.sql import SparkSession, functions
numbers = SparkSession.builder.getOrCreate().range(4)
double = functions.udf(lambda number: 2 * number, 'long')
print('RESULT', numbers.select(functions.sum(double('id'))).first()[0], flush=True)";

/// The parts of the suite that pass, in one pod, so that they share a file system.
fn passing_parts(spark: &str, config: &str) -> Vec<String> {
    let user = User::of_team(spark);
    user.write("suite.py", include_str!("../fixtures/lean_suite.py")).write("firepot.toml", config);
    let image = user.firepot(&[&["image", "--base", OS, "--push", &user.repository("job")]]).ok();
    let ran = user.shell(&format!(
        "kubectl run {} --image {} --restart Never --attach --rm --pod-running-timeout 5m -- \
        /opt/spark/bin/spark-submit --master local[1] --conf {} /opt/firepot/project/suite.py",
        user.name,
        by_digest(&image.stdout),
        QUICK_JVMS[0]
    ));
    println!("{}{}", ran.stdout, ran.stderr);
    let stdout = ran.ok().stdout;
    stdout.lines().filter_map(|line| line.strip_prefix("PASSED ")).map(String::from).collect()
}

#[test]
#[ignore = "slow"]
fn the_suite_passes_on_the_default_image() {
    for spark in sparks() {
        assert_eq!(passing_parts(&spark, ""), [&CORE[..], &OPTIONAL].concat());
    }
}

#[test]
#[ignore = "slow"]
fn kept_components_need_none_of_the_dropped() {
    let config = EVERYTHING.replace("'mllib', ", "").replace("'rocksdb', ", "");
    for spark in sparks() {
        assert_eq!(passing_parts(&spark, &config), [&CORE[..], &OPTIONAL[1..]].concat());
        let config = EVERYTHING.replace("'hive', ", "");
        assert_eq!(passing_parts(&spark, &config), [&CORE[..], &OPTIONAL[..1]].concat());
    }
}

#[test]
#[ignore = "slow"]
fn a_job_runs_with_everything_dropped() {
    for spark in sparks() {
        let user = User::of_team(&spark);
        user.write("job.py", JOB).write("firepot.toml", EVERYTHING);
        let run = ["run", "--base", OS, "--push", &user.repository("job")];
        let quick = ["--conf", QUICK_JVMS[0], "--conf", QUICK_JVMS[1]];
        let ran = user.firepot(&[&run, &K8S, &quick]).prints("RESULT 12");
        assert!(!ran.stderr.contains("dropped-component"));
    }
}

mod dropped_component {
    use super::*;

    /// The evidence of each such finding.
    fn findings(user: &User, args: &[&str]) -> Vec<String> {
        let check = ["check", "--json", "--base", OS, "--push", &user.repository("job")];
        let report = user.firepot(&[&check, args, &K8S]).ok().json();
        let all = report["findings"].as_array().unwrap().iter();
        let dropped = all.filter(|finding| finding["code"] == "dropped-component");
        dropped.map(|finding| finding["evidence"][0].as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn is_flagged_in_python_and_settings() {
        let user = User::of_team("4.1.4");
        user.write("job.py", JOB).write("firepot.toml", EVERYTHING);
        assert_eq!(findings(&user, &[]), [""; 0]);
        let hive = ["--conf", "spark.sql.catalogImplementation=hive"];
        assert!(findings(&user, &hive)[0].starts_with("the setting spark.sql.catalogImpl"));
        user.write("model.py", "def fit():\n    from pyspark.ml import Pipeline");
        assert_eq!(findings(&user, &["job.py"]), ["model.py has `pyspark.ml`"]);
        // Spark Connect keeps MLlib's jars.
        user.write("firepot.toml", format!("{EVERYTHING}[target.t]\nimage.without = ['mllib']"));
        assert_eq!(findings(&user, &["job.py", "--target", "t"]), [""; 0]);
    }

    #[test]
    fn is_flagged_in_reachable_classes() {
        let user = User::of_team("4.1.4");
        let source = "public class Job {
            public static void main(String[] args) {
                org.apache.spark.sql.SparkSession.builder().enableHiveSupport();
                org.apache.spark.ml.linalg.Vectors.zeros(1);
            }
            static void unreached() { org.rocksdb.RocksDB.loadLibrary(); }
        }";
        user.write("Job.java", source).write("firepot.toml", EVERYTHING);
        user.shell(
            r#"javac -proc:none -cp "$SPARK_HOME/jars/*" Job.java; jar cfe job.jar Job Job.class"#,
        )
        .ok();
        assert_eq!(
            findings(&user, &["job.jar"]),
            [
                "Job has `enableHiveSupport`",
                "Job.main uses org.apache.spark.ml.linalg.Vectors.zeros"
            ]
        );
    }

    #[test]
    #[ignore = "slow"]
    fn is_real() {
        for spark in sparks() {
            assert_eq!(passing_parts(&spark, EVERYTHING), CORE);
        }
    }
}

#[test]
fn an_unknown_component_and_a_spark_base_are_pointed_out() {
    let user = User::of_team("4.1.4");
    let image = ["image", "--base", SPARK_4, "--push", &user.repository("job")];
    user.write("job.py", JOB).write("firepot.toml", "image.without = ['ml']");
    user.firepot(&[&image]).fails_with("`ml` in `image.without`").says("hive, mesos, mllib");
    user.write("firepot.toml", "image.without = ['hive']");
    user.firepot(&[&image]).ok().says("cannot take hive out of");
}
