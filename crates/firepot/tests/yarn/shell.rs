//! `firepot shell`, typed into through stdin.

use std::fs::File;

use crate::common::probe::QUICK;
use crate::common::user::{CLIENT, Ran, User, sparks};

const PYTHON: &str = "from weather.stations import city_of, cities
import greeting
stations = sorted(cities())
print('RESULT', greeting.TEXT, sorted(set(sc.parallelize(stations, 1).map(city_of).collect())))
print('ON EXECUTOR', sc.parallelize([1], 1).map(lambda _: __import__('greeting').TEXT).collect())
exit(7)
";

/// Uses the project's class, its library and a package, each on an executor.
const SCALA: &str = r#"import org.apache.commons.csv.CSVFormat
val seen = sc.parallelize(Seq(1), 1).map(_ => s"${new com.example.OrderTotals.Order().getCents} ${CSVFormat.DEFAULT.getDelimiterString} ${lab.Greeting.text}")
println("RESULT " + seen.collect().head)
"#;

fn type_into_shell(user: &User, options: &[&str], lines: &str) -> Ran {
    user.publish_greeting("1", "hello");
    user.write("../typed", lines);
    let mut command =
        user.firepot_command(&[&["shell", "--packages", "lab:greeting:1"], options, &QUICK]);
    Ran::of(command.stdin(File::open(user.folder.join("../typed")).unwrap()))
}

fn pyspark(user: &User, options: &[&str]) {
    user.copy_example("python-weather");
    let ran = type_into_shell(user, options, PYTHON);
    for line in ["RESULT hello ['Lima', 'Nairobi', 'Oslo']", "ON EXECUTOR ['hello']"] {
        assert!(ran.stdout.contains(line), "{ran:?}");
    }
    assert_eq!(ran.code, Some(7));
}

fn spark_shell(user: &User, spark: &str, options: &[&str]) {
    user.copy_example_for("maven-orders", spark);
    type_into_shell(user, options, SCALA).prints("RESULT 0 , hello");
}

fn user(spark: &str) -> User {
    User::on(spark).with_own_central()
}

#[test]
fn pyspark_on_this_machine_with_several_entry_points() {
    let user = user("3.5.9");
    user.write("src/weather/other.py", "import pyspark\ndef main(): pass");
    user.write("setup.cfg", "console_scripts =\n  other = weather.other:main");
    pyspark(&user, &[]);
    user.firepot(&[&["build"]]).fails_with("has 2 entry points");
}

#[test]
fn pyspark_on_a_target_whose_jobs_run_in_cluster_mode() {
    let user = user("4.1.4");
    user.write("firepot.toml", "[target.prod]\nmaster = 'yarn'\ndeploy-mode = 'cluster'");
    pyspark(&user, &["--target", "prod", "--num-executors", "1"]);
}

#[test]
fn spark_shell_on_yarn() {
    spark_shell(&user("4.1.4"), "4.1.4", &CLIENT);
}

#[test]
#[ignore = "slow"]
fn both_shells_on_every_master_and_spark() {
    for spark in sparks() {
        let owner = user(&spark);
        let cluster = owner.standalone();
        for options in [&[][..], &["--master", &cluster.url], &CLIENT] {
            pyspark(&user(&spark), options);
            spark_shell(&user(&spark), &spark, options);
        }
    }
}

#[test]
fn a_shell_that_cannot_open_says_why() {
    let user = User::new();
    user.copy_example("python-weather");
    let shell = |options: &[&str]| user.firepot(&[&["shell"], options]);
    shell(&["--master", "yarn", "--deploy-mode", "cluster"]).fails_with("leave out --deploy-mode");
    shell(&["--driver-java-options", "-XX:MaxMetaspaceSize=none"])
        .fails_with("JVM ended before the shell began");
    shell(&["--conf", "spark.pyspark.driver.python=/absent"]).fails_with("cannot start /absent");
}
