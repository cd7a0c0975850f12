//! For the same arguments, an application sees the same under firepot as under stock spark-submit.

use std::collections::BTreeSet;

use regex::Regex;

use crate::common::probe::{Facts, QUICK, facts};
use crate::common::user::{CLIENT, CLUSTER, Ran, User, sparks};

const OPTIONS: &[&str] = &[
    "--name",
    "a probe",
    "--queue",
    "etl",
    "--driver-memory",
    "600m",
    "--driver-cores",
    "2",
    "--executor-memory",
    "700m",
    "--executor-cores",
    "2",
    "--jars",
    "lib/*.jar,other.jar#renamed.jar,local:/opt/absent.jar",
    "--files",
    "a.conf#app.conf,b.txt",
    "--archives",
    "data.tar.gz#data",
    "--driver-java-options",
    "-Dplain=1 -Dspaced='a b' -Did={{APP_ID}} -Dlogs=<LOG_DIR> -Dhere={{PWD}} -Ddollar=$HOME",
    "--driver-class-path",
    "/opt/extra/*",
    "--driver-library-path",
    "/opt/native",
    "--conf",
    "spark.yarn.appMasterEnv.EXPANDED=$PWD/x",
    "--conf",
    "spark.executorEnv.PLAIN=a b",
    "--conf",
    "spark.hadoop.probe.key=a<b",
    "--conf",
    "spark.yarn.tags=one,Two",
    "--conf",
    "spark.padded= x ",
];

const DEFAULTS: &str = "spark.from.defaults  yes\r\nspark.driver.defaultJavaOptions -Dfirst=1\n";

/// Facts that differ between any two runs.
const INCIDENTAL: &str = r"^(setting spark\.(app\.submitTime|org\.apache\.hadoop\.yarn\..*)|\w+ variable (JVM_PID|APP_SUBMIT_TIME_ENV|LOCALIZATION_COUNTERS|PYSPARK_GATEWAY_(PORT|SECRET)))$";
/// Files whose bytes differ by design: see "Differences from spark-submit" in docs/yarn.md.
const OWN_BYTES: &str = r"file \./(__spark_conf__/__spark_\w+\.(properties|xml)|\.?(launch_container|default_container_executor\w*)\.sh(\.crc)?)$";
/// The one file that only firepot delivers, listed there too.
const OWN_FILE: &str = "file ./__spark_libs__/in-order.zip";

fn user_with_files(spark: &str) -> User {
    let user = User::on(spark).with_plain_folder().with_probe();
    user.write("probe.py", include_str!("../fixtures/probe.py"))
        .write("helper.py", "")
        .write("a.conf", "a")
        .write("b.txt", "bb");
    user.write("conf/spark-env.sh", "SPARK_DIST_CLASSPATH=/opt/dist/a.jar\n")
        .write("conf/extra-site.xml", "<configuration/>");
    user.write("conf/metrics.properties", "# none\n");
    let script = "mkdir lib; for jar in lib/one.jar lib/two.jar other.jar helpers.zip; do jar cf $jar b.txt; done
        tar czf data.tar.gz b.txt; hdfs dfs -mkdir -p .; hdfs dfs -put b.txt shared-$$.txt; echo $$";
    let shared = format!(
        "hdfs:///user/{}/shared-{}.txt#shared.txt",
        user.name,
        user.shell(script).ok().stdout.trim()
    );
    user.write("conf/spark-defaults.conf", format!("{DEFAULTS}spark.yarn.dist.files {shared}"));
    user
}

fn seen(user: &User, stock: bool, args: &[&[&str]]) -> Facts {
    let mut command = match stock {
        true => user.command(user.spark_home.join("bin/spark-submit"), &args.concat()),
        false => user.firepot_command(&[&["submit"], &args.concat()]),
    };
    let ran = Ran::of(command.env("SPARK_CONF_DIR", user.folder.join("conf"))).ok();
    let output = if args[0] == CLUSTER {
        user.firepot(&[&["logs", &ran.application_id()]]).ok().stdout
    } else {
        ran.stdout
    };
    let (incidental, own_bytes) = (Regex::new(INCIDENTAL).unwrap(), Regex::new(OWN_BYTES).unwrap());
    let numbering = Regex::new(
        r"(application|container)_\d+_\d+|(lab-node:|-Dspark\.\w+\.port=|port=|Ports?=|--driver-url\x00[^\x00]*:)\d+|filecache/\d+/[^/]+",
    )
    .unwrap();
    let steady = |(name, value): (String, String)| {
        // Java writes `file:/x` in some places and `file:///x` in others.
        let value = numbering.replace_all(&value, "$1").replace(":///", ":/");
        let value = if own_bytes.is_match(&name) { String::new() } else { value };
        (!incidental.is_match(&name) && !name.ends_with(OWN_FILE)).then_some((name, value))
    };
    facts(&output).into_iter().filter_map(steady).collect()
}

/// The names of the facts that differ, after showing how.
pub fn differences(user: &User, args: &[&[&str]], wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let (stock, ours) = (seen(user, true, args), seen(user, false, args));
    assert!(stock.len() > 40);
    let names: BTreeSet<&String> = stock.keys().chain(ours.keys()).collect();
    let differing =
        names.into_iter().filter(|name| wanted(name) && stock.get(*name) != ours.get(*name));
    let show = |name: &&String| {
        println!("{name}\n  stock: {:?}\n  ours:  {:?}", stock.get(*name), ours.get(*name))
    };
    differing.inspect(show).cloned().collect()
}

fn on_each_spark(compare: impl Fn(&User) -> Vec<String>) {
    let found: Vec<_> =
        sparks().into_iter().map(|spark| (compare(&user_with_files(&spark)), spark)).collect();
    assert!(found.iter().all(|(names, _)| names.is_empty()), "{found:?}");
}

#[test]
fn a_jar_in_cluster_mode() {
    on_each_spark(|user| {
        differences(
            user,
            &[&CLUSTER, OPTIONS, &["probe.jar", "executor", "a b", "", "it's \"$x\""]],
            |_| true,
        )
    });
}

#[test]
fn a_script_in_cluster_mode() {
    let python = [
        "--py-files",
        "helper.py,helpers.zip",
        "--conf",
        "spark.executorEnv.PYTHONPATH=/mine",
        "probe.py",
        "a b",
    ];
    on_each_spark(|user| differences(user, &[&CLUSTER, OPTIONS, &python], |_| true));
}

fn packages_in_cluster_mode(spark: &str, application: &[&str]) {
    let mut user = user_with_files(spark).with_own_central();
    // Stock Spark cannot take a home with a space in its name.
    user.variables.push(("SPARK_SUBMIT_OPTS", format!("-Duser.home={}", user.folder.display())));
    user.publish_greeting("1", "hello");
    let options = [
        "--packages",
        "lab:greeting:1",
        "--exclude-packages",
        "lab:other",
        "--repositories",
        "file:/absent",
        "--jars",
        "other.jar",
        "--py-files",
        "helpers.zip",
    ];
    let differing = differences(&user, &[&CLUSTER, &QUICK, &options, application], |_| true);
    assert!(differing.is_empty(), "{spark}: {differing:?}");
}

#[test]
fn a_script_with_packages() {
    packages_in_cluster_mode("4.1.4", &["probe.py"]);
}

#[test]
#[ignore = "slow"]
fn packages_on_each_spark() {
    for spark in sparks() {
        packages_in_cluster_mode(&spark, &["probe.py"]);
        packages_in_cluster_mode(&spark, &["probe.jar", "executor"]);
    }
}

#[test]
fn the_jvm_of_a_local_driver() {
    on_each_spark(|user| {
        let args: &[&[&str]] = &[&[
            "--driver-memory",
            "600m",
            "--driver-class-path",
            "/opt/a:/opt/b",
            "--driver-java-options",
            "-Da='b c'",
            "probe.jar",
            "none",
        ]];
        let jvm_options = |stock| {
            let command = seen(user, stock, args).remove("driver command").unwrap();
            command
                .split("org.apache.spark.deploy.SparkSubmit")
                .next()
                .unwrap()
                .replace("/:", ":")
                .replace("/\0", "\0")
        };
        let (stock, ours) = (jvm_options(true), jvm_options(false));
        if stock == ours { Vec::new() } else { vec![stock, ours] }
    });
}

#[test]
fn awkward_arguments_reach_main_unchanged() {
    let awkward = [
        "none",
        "",
        "two words",
        "it's \"quoted\"",
        "$HOME ${USER}",
        "`id`",
        "{{PWD}}",
        r#"{"a":{"b":[1]}}"#,
        "line\nbreak\r",
        r"back\\slash\",
        "<LOG_DIR> <CPS> *",
        "数据 😀",
        "--class",
        "@file",
    ];
    let user = User::new().with_probe();
    user.write("数据 file,1.txt", "12345");
    let file = format!("file://{}/数据%20file%2C1.txt#别名 a.txt", user.folder.display());
    for mode in [&[&CLUSTER[..], &["--files", &file]].concat(), &CLIENT[..], &[]] {
        let mut command = user.firepot_command(&[&["run", "probe.jar"], mode, &["--"], &awkward]);
        let facts = facts(&Ran::of(command.env("LANG", "C").env_remove("LC_ALL")).ok().stdout);
        for (index, argument) in awkward.iter().enumerate() {
            assert_eq!(facts[&format!("argument {index}")], *argument, "{mode:?}");
        }
        assert_eq!(
            facts.get("driver file ./别名 a.txt").is_some_and(|size| size == "5"),
            mode.contains(&"cluster")
        );
    }
}
