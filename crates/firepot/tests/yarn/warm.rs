//! Class caches on this machine, on a standalone cluster and on YARN.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

use crate::common::user::{CLIENT, CLUSTER, Ran, User, files_under, lab, sparks};
use crate::common::warmth::{COLD, COMPILED, PYTHON_JOB, TRAINS, WARM};

const RUN: &[&str] = &["run", "warmth.jar"];
const INSPECT: &[&str] = &["inspect", "warmth.jar"];
const ASKED: &[&str] = &["--conf", "spark.firepot.warmStart=true"];
const OWN_DEFAULTS: &str = "<configuration/>";

fn newcomer_on(spark: &str) -> User {
    User { spark_home: User::on(spark).spark_home, ..User::newcomer() }.with_warmth()
}

/// Overwrites a megabyte in the middle of each class cache whose path has `part`.
fn damage(folder: &Path, part: &str) {
    let is_one = |path: &Path| {
        path.to_string_lossy().contains(part) && path.metadata().unwrap().len() > 50 << 20
    };
    let found = Vec::from_iter(files_under(folder).into_iter().filter(|path| is_one(path)));
    assert!(!found.is_empty());
    for path in found {
        fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
        let file = fs::File::options().write(true).open(path).unwrap();
        file.write_all_at(&[0x55; 1 << 20], 20 << 20).unwrap();
    }
}

/// The JVM adds nothing to the job's output.
#[track_caller]
fn prints_only(ran: Ran, text: &str) -> Ran {
    let ran = ran.ok();
    assert_eq!(ran.stdout, text, "{}", ran.stderr);
    ran
}

#[test]
fn containers_start_warm_from_the_stores_cache() {
    let mut user = User::newcomer().with_plain_folder().with_warmth();
    let ship =
        user.firepot(&[&["ship", "warmth.jar", "--print", "args"], &CLUSTER]).ok().says(TRAINS);
    user.move_to_another_machine();
    let ran = user.firepot(&[RUN, &CLUSTER, &["--json"]]).ok().says(WARM).trains_nothing();
    assert!(ran.json()["shipment"]["bytes_sent"].as_u64().unwrap() < 100_000, "{}", ran.stdout);
    user.firepot(&[INSPECT, &CLUSTER]).prints("YARN's containers is in use");

    let id = user.shell(&ship.stdout).ok().application_id();
    prints_only(user.firepot(&[&["logs", &id]]), WARM);
}

#[test]
fn what_must_stay_ahead_of_spark_keeps_the_cache_away() {
    let user = User::new().with_warmth();
    user.write("core-default.xml", OWN_DEFAULTS).write("lib/a.jar", "");
    for (options, reason) in [
        (["--files", "core-default.xml"], "`core-default.xml` must stay ahead"),
        (["--conf", "spark.executor.extraClassPath=/opt/lib/*"], "extraClassPath is set"),
        (["--conf", "spark.yarn.user.classpath.first=true"], "puts the job's jars ahead"),
        (["--conf", "spark.yarn.jars=local:/opt/spark/jars/*"], "spark.yarn.jars is set"),
        (["--driver-java-options", "-Xshare:off"], "options have -Xshare:off"),
        (["--conf", "spark.firepot.warmStart=false"], "warm start is turned off"),
    ] {
        user.firepot(&[INSPECT, &CLUSTER, &options]).prints(reason);
    }
    user.firepot(&[INSPECT, &["--driver-class-path", "lib/*"]]).prints("lib/* must stay ahead");
    user.firepot(&[INSPECT]).prints("no class cache for this machine yet");
}

#[test]
fn the_users_own_settings_stay() {
    let user = User::new().with_warmth();
    let own = [
        "--conf=spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1",
        "--conf=spark.driver.defaultJavaOptions=-Dmine=1",
        "--conf=spark.yarn.scheduler.initial-allocation.interval=1s",
    ];
    let planned =
        user.firepot(&[RUN, &CLUSTER, &own, &["--dry-run", "--json"]]).ok().trains_nothing().json();
    let value = |key: &str| {
        let mut settings = planned["settings"].as_array().unwrap().iter();
        settings
            .find(|setting| setting["key"] == key)
            .map(|setting| setting["value"].as_str().unwrap())
    };
    assert_eq!(value("spark.executor.defaultJavaOptions"), None);
    assert_eq!(value("spark.yarn.scheduler.initial-allocation.interval"), Some("1s"));
    let driver = value("spark.driver.defaultJavaOptions").unwrap();
    assert!(driver.starts_with("-XX:Tier4") && driver.ends_with(" -Dmine=1"), "{driver}");
}

#[test]
#[ignore = "slow"]
fn a_run_on_this_machine_trains_for_the_next() {
    for spark in sparks() {
        let mut user = newcomer_on(&spark);
        let submit = ["submit", "--master", "local[1]"];
        user.firepot(&[&submit, ASKED, &["warmth.jar"]]).prints(COLD).says("`firepot warm` trains");
        user.firepot(&[RUN]).prints(COLD).await_training();
        prints_only(user.firepot(&[RUN]), WARM).trains_nothing();
        prints_only(user.firepot(&[&submit, &["warmth.jar"]]), COLD);
        prints_only(user.firepot(&[&submit, ASKED, &["warmth.jar"]]), WARM);

        let cluster = user.standalone();
        prints_only(user.firepot(&[RUN, &["--master", &cluster.url]]), WARM);

        damage(&user.cache(), "class-cache-");
        user.firepot(&[INSPECT]).prints("no class cache for this machine yet");
        user.firepot(&[&["warm", "warmth.jar"]])
            .prints("this machine has a class cache for Java 17");
        prints_only(user.firepot(&[RUN]), WARM);

        user.write("conf/core-default.xml", OWN_DEFAULTS);
        user.variables.push(("SPARK_CONF_DIR", user.folder.join("conf").display().to_string()));
        user.firepot(&[RUN]).prints("driver cold, executor cold, defaults from a file");
    }
}

#[test]
#[ignore = "slow"]
fn pyspark_has_byte_code() {
    let mut user = newcomer_on("4.1.4");
    user.variables.push(("PYTHONDONTWRITEBYTECODE", "1".to_owned()));
    user.write("job.py", PYTHON_JOB);
    for place in [&[][..], &CLIENT, &CLUSTER] {
        let ran = user.firepot(&[
            &[
                "run",
                "job.py",
                "--driver-java-options=-Xshare:auto",
                "--conf=spark.executor.extraJavaOptions=-Xshare:auto",
            ],
            place,
        ]);
        COMPILED.lines().fold(ran, Ran::prints).trains_nothing();
    }
}

#[test]
#[ignore = "slow"]
fn client_mode_trains_for_the_driver_and_the_containers() {
    let user = newcomer_on("3.5.9");
    user.firepot(&[RUN, &CLIENT]).prints(COLD).await_training();
    prints_only(user.firepot(&[RUN, &CLIENT]), WARM).trains_nothing();
    let submit = ["submit", "--conf=spark.firepot.native=false"];
    let id = user.firepot(&[&submit, ASKED, &CLUSTER, &["warmth.jar"]]).ok().application_id();
    prints_only(user.firepot(&[&["logs", &id]]), WARM);
}

#[test]
#[ignore = "slow"]
fn another_jvm_or_a_damaged_cache_costs_only_the_speed() {
    for spark in sparks() {
        let mut user = newcomer_on(&spark);
        user.variables.push(("JAVA_HOME", lab().join("java/17/lib/jvm").display().to_string()));
        user.firepot(&[&["ship", "warmth.jar"], &CLUSTER]).ok().says(TRAINS);
        prints_only(user.firepot(&[RUN, &CLUSTER]), COLD);

        user.firepot(&[&["warm", "warmth.jar"], &CLUSTER]).prints("the nodes' own Java");
        user.move_to_another_machine();
        prints_only(user.firepot(&[RUN, &CLUSTER]), WARM).trains_nothing();

        damage(&lab().join("yarn/run/data/nm-local-dir/usercache").join(&user.name), "classes.jsa");
        prints_only(user.firepot(&[RUN, &CLUSTER]), COLD);
    }
}

/// Each gets the cache of Java 17 first, as if the nodes had changed.
#[test]
#[ignore = "slow"]
fn other_versions_of_java() {
    for (spark, java, then) in
        [("3.5.9", 8, COLD), ("3.5.9", 11, WARM), ("4.1.4", 21, WARM), ("4.2.1", 25, WARM)]
    {
        let user = newcomer_on(spark);
        let link = lab().join(format!("java/{}", user.name));
        let point_at = |version: u32| {
            let _ = fs::remove_file(&link);
            let prefix = lab().join(format!("java/{version}"));
            let home = [prefix.join("lib/jvm"), prefix].into_iter().find(|home| home.is_dir());
            std::os::unix::fs::symlink(home.unwrap(), &link).unwrap();
        };
        let homes = ["yarn.appMasterEnv", "executorEnv"]
            .map(|role| format!("--conf=spark.{role}.JAVA_HOME={}", link.display()));
        let options = [&CLUSTER[..], &homes.each_ref().map(String::as_str)].concat();
        point_at(17);
        let command =
            user.firepot(&[&["ship", "warmth.jar", "--print", "args"], &options]).ok().stdout;
        point_at(java);
        let id = user.shell(&command).ok().application_id();
        prints_only(user.firepot(&[&["logs", &id]]), COLD);
        user.firepot(&[&["ship", "warmth.jar"], &options]).ok();
        prints_only(user.firepot(&[RUN, &options]), then);
        fs::remove_file(link).unwrap();
    }
}
