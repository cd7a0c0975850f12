//! `--packages` and connectors.

#[path = "../fixtures/repository.rs"]
mod repository;

use std::fs;

use repository::GREETING_JOB;

use crate::common::probe::{QUICK, facts};
use crate::common::user::{CLIENT, CLUSTER, Ran, User, files_under, lab, sparks};

fn user(spark: &str) -> User {
    let user = User::on(spark).with_own_central();
    user.write("job.py", GREETING_JOB);
    user
}

/// The jars that `build -o` lists, in order, and the run that wrote them.
fn build(user: &User, options: &[&str]) -> (Vec<String>, Ran) {
    let ran = user.firepot(&[&["build", "-o", "../out", "--json"], options]).ok();
    let args: Vec<String> = ran.json()["args"]
        .as_array()
        .unwrap()
        .iter()
        .map(|arg| arg.as_str().unwrap().into())
        .collect();
    assert!(!args.iter().any(|arg| arg.contains("spark.jars.packages")), "{args:?}");
    let list = args.iter().skip_while(|arg| *arg != "--jars").nth(1).unwrap();
    (list.split(',').map(|url| url.rsplit('/').next().unwrap().to_owned()).collect(), ran)
}

fn built_text(user: &User, jar: &str) -> String {
    let script =
        format!("rm -rf ../seen; python3 -m zipfile -e ../out/lib/{jar} ../seen; cat ../seen/text");
    user.shell(&script).ok().stdout
}

#[test]
fn the_jars_are_those_of_stock_spark_in_its_order() {
    for spark in sparks() {
        let user = User::on(&spark).with_plain_folder().with_own_central().with_probe();
        let needs = ["shared:1", "deep:1:runtime", "tool:1:test", "given:1:provided", "unwanted:1"];
        user.publish("central", "zebra:1", &needs, &[]);
        user.publish("extra", "apple:1", &["shared:2", "scala-library:1"], &[]);
        for name in ["shared:1", "shared:2", "deep:1", "unwanted:1", "own:1"] {
            user.publish("central", name, &[], &[]);
        }
        let extra = format!("file:{}", user.scratch.path().join("extra").display());
        let options = [
            "--packages",
            "lab:zebra:1,lab/apple/1",
            "--exclude-packages",
            "lab:unwanted",
            "--repositories",
            &extra,
            "--jars",
            "../central/lab/own/1/own-1.jar",
        ];
        let ours = user.firepot(&[&["run", "probe.jar"], &options, &["--", "none"]]).ok();
        let mut stock = user.command(user.spark_home.join("bin/spark-submit"), &options);
        // It has a cache of its own, and a locale in which it can name its home.
        stock.args([
            "--conf",
            &format!("spark.jars.ivy={}/ivy", user.folder.display()),
            "probe.jar",
            "none",
        ]);
        let stock = facts(&Ran::of(stock.env("LC_ALL", "C.UTF-8")).ok().stdout)
            .remove("driver jars")
            .unwrap();
        assert_eq!(facts(&ours.stdout)["driver jars"], stock, "{spark}");
        assert_eq!(stock.matches("lab_").count(), 4, "{stock}");
    }
}

#[test]
fn an_unchanged_run_starts_no_jvm_and_a_changed_setting_does() {
    let mut user = user("4.1.4");
    user.publish("private", "secret:1", &["words:1"], &[("text", "first")]);
    user.publish("private", "words:1", &[], &[]);
    let settings = r#"<ivysettings><settings defaultResolver="ours"/><properties environment="env"/>
        <credentials host="localhost" realm="lab" username="me" passwd="hunter2"/>
        <resolvers><ibiblio name="ours" m2compatible="true" root="${env.PRIVATE}"/></resolvers></ivysettings>"#;
    user.write("../ivy 设置.xml", settings);
    user.write("firepot.toml", "[conf]\n'spark.jars.ivySettings' = '../ivy 设置.xml'");
    user.variables.push(("PRIVATE", format!("file:{}/private", user.scratch.path().display())));
    let options =
        ["--packages", "lab:secret:1", "--repositories", "http://me:hunter2@127.0.0.1:1/"];
    let (jars, ran) = build(&user, &options);
    assert_eq!(jars, ["lab_secret-1.jar", "lab_words-1.jar"]);
    assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    for file in files_under(&user.cache()) {
        assert!(
            !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("hunter2"),
            "{file:?}"
        );
    }

    // A Java that passes for one, and cannot run.
    user.write("../java/release", "JAVA_VERSION=\"17\"").write("../java/bin/java", "");
    user.variables.push(("JAVA_HOME", format!("{}/java", user.scratch.path().display())));
    assert_eq!(build(&user, &options).0, jars);
    user.edit("../ivy 设置.xml", "<resolvers>", "<!-- edited --><resolvers>");
    user.firepot(&[&["build"], &options]).fails_with("cannot start");
    user.variables.pop();

    assert_eq!(
        build(&user, &[&options[..], &["--exclude-packages", "lab:words"]].concat()).0,
        jars[..1]
    );
    // Settings can tell Ivy that releases change too.
    user.edit(
        "../ivy 设置.xml",
        "<resolvers>",
        r#"<property name="ivy.resolver.default.check.modified" value="true"/><resolvers>"#,
    );
    build(&user, &options);
    build(&user, &options).1.says("resolving lab:secret:1");
}

#[test]
fn snapshots_and_ranges_move() {
    for spark in sparks() {
        let user = user(&spark);
        // Each hides behind a release, where the command line does not show it.
        user.publish("central", "fixed:1", &["draft:1-SNAPSHOT"], &[]);
        for text in ["first", "later"] {
            user.publish("central", "draft:1-SNAPSHOT", &[], &[("text", text)]);
            build(&user, &["--packages", "lab:fixed:1"]);
            assert_eq!(built_text(&user, "lab_draft-1-SNAPSHOT.jar"), text, "{spark}");
        }
        user.publish("central", "loose:1", &["growing:[1,2)"], &[]);
        user.publish("central", "growing:2.0", &[], &[]);
        for version in ["1.1", "1.2"] {
            user.publish("central", &format!("growing:{version}"), &[], &[]);
            let (jars, _) = build(&user, &["--packages", "lab:loose:1"]);
            assert_eq!(jars[1], format!("lab_growing-{version}.jar"), "{spark}");
        }
    }
}

#[test]
fn a_pom_without_its_jar_in_mavens_folder_is_passed_over() {
    let user = user("4.1.4");
    for repository in ["central", "home 家/.m2/repository"] {
        user.publish(repository, "half:1", &[], &[("text", repository)]);
    }
    user.shell("rm '../home 家/.m2/repository/lab/half/1/half-1.jar'").ok();
    build(&user, &["--packages", "lab:half:1"]);
    assert_eq!(built_text(&user, "lab_half-1.jar"), "central");
}

#[test]
fn python_and_java_code_reach_driver_and_executors() {
    let user = user("4.1.4");
    user.publish_greeting("1", "hello");
    for mode in [&CLUSTER[..], &CLIENT] {
        let ran = user.firepot(&[&["run", "--packages", "lab:greeting:1"], mode, &QUICK]);
        let said = ran.prints("RESULT hello ['hello'] hello").stderr;
        assert!(!said.contains("handing over") && !said.contains("leaving out"), "{said}");
    }
    let shipped = user
        .firepot(&[&["ship", "--print", "args", "--packages", "lab:greeting:1"], &CLUSTER])
        .ok()
        .stdout;
    assert_eq!(shipped.matches("/lab_greeting-1.jar").count(), 2, "{shipped}");
    assert!(!shipped.contains("file:") && !shipped.contains("packages"), "{shipped}");
}

#[test]
#[ignore = "slow"]
fn submit_stores_packages_for_a_driver_on_this_machine() {
    let user = user("3.5.9");
    user.publish_greeting("1", "hello");
    user.firepot(&[&["submit", "--packages", "lab:greeting:1"], &CLIENT, &QUICK, &["job.py"]])
        .prints("RESULT hello ['hello'] hello")
        .says("/lab_words-1.jar");
}

#[test]
fn mistakes_name_their_fix() {
    let user = user("4.1.4");
    user.publish("central", "broken:1", &["absent:3"], &[]);
    let build = |options: &[&str]| user.firepot(&[&["build"], options]);
    build(&["--packages", "lab:absent:1"])
        .fails_with("cannot find the package lab:absent:1")
        .says("central/lab/absent/1/absent-1.pom")
        .says("hint: check the name");
    build(&["--packages", "lab:broken:1"])
        .fails_with("cannot find the package lab:absent:3")
        .says("--exclude-packages");
    let ran =
        build(&["--packages", "lab:absent:1", "--repositories", "http://me:hunter2@127.0.0.1:1"])
            .fails_with("Connection refused")
            .says("check the network")
            .says("needs its login");
    assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    build(&["--packages", "lab:absent"]).fails_with("hint: write it as GROUP:ARTIFACT:VERSION");
    build(&["--packages", "lab:a:[1,2)"]).fails_with("the range in `lab:a:[1` is cut short");
    build(&["--packages", "lab:a:1", "--exclude-packages", "lab:b:1"])
        .fails_with("with no version");
    user.write("ivy.xml", "<ivysettings><resolvers><nonsense/></resolvers></ivysettings>");
    build(&["--packages", "lab:a:1", "--conf", "spark.jars.ivySettings=ivy.xml"])
        .fails_with("Spark cannot resolve lab:a:1")
        .says("nonsense");
    user.write("firepot.toml", "connectors = ['s4']");
    build(&[])
        .fails_with("the connector `s4`")
        .says("hint: use one of s3, gcs, azure, kafka, avro");
}

/// Uses the connectors that `lab/prepare-packages` fetched.
fn user_of_connectors(spark: &str, connectors: &str) -> User {
    let user = user(spark);
    let ivy = lab().join("packages/ivy");
    user.write(
        "firepot.toml",
        format!("connectors = {connectors}\n[conf]\n'spark.jars.ivy' = '{}'\n", ivy.display()),
    );
    user
}

#[test]
fn a_connector_leaves_out_what_spark_has() {
    let user = user_of_connectors("4.1.4", "['kafka', 'kafka']");
    let (connector, _) = build(&user, &[]);
    user.edit("firepot.toml", "['kafka', 'kafka']", "[]");
    let (all, _) =
        build(&user, &["--packages", "org.apache.spark:spark-sql-kafka-0-10_2.13:4.1.4"]);
    let count = |jars: &[String], part: &str| jars.iter().filter(|jar| jar.contains(part)).count();
    for (part, kept) in [
        ("spark-sql-kafka", 1),
        ("kafka-clients", 1),
        ("commons-pool2", 1),
        ("hadoop-client-api", 0),
        ("snappy", 0),
    ] {
        assert_eq!((count(&all, part), count(&connector, part)), (1, kept), "{part}");
    }
}

fn reads_from_s3(spark: &str, mode: &[&str]) {
    let user = user_of_connectors(spark, "['s3']");
    let bucket = user.bucket("127.0.0.1");
    bucket.put(&user, "numbers.txt", "20\n22\n");
    let job = "import pyspark
with pyspark.SparkContext() as spark:
    print('SUM', spark.textFile('s3a://data/numbers.txt', 1).map(int).sum(), flush=True)";
    user.write("job.py", job);
    user.edit("firepot.toml", "[conf]", &format!("[conf]\n{}", bucket.toml()));
    user.firepot(&[&["run"], mode]).prints("SUM 42");
}

#[test]
fn a_job_reads_s3_through_the_connector() {
    reads_from_s3("3.5.9", &[]);
    reads_from_s3("4.1.4", &[]);
}

#[test]
#[ignore = "slow"]
fn a_job_on_yarn_reads_s3_through_the_connector() {
    reads_from_s3("4.1.4", &[&CLUSTER[..], &QUICK].concat());
}
