//! What `submit` leaves to Spark's own client, and that the store still serves it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::common::probe::{QUICK, facts};
use crate::common::user::{CLIENT, CLUSTER, Ran, User};

const NO_WAIT: [&str; 2] = ["--conf", "spark.yarn.submit.waitAppCompletion=false"];

fn user_with_jars() -> User {
    let mut user = User::new().with_plain_folder().with_probe();
    user.shell("for name in z a m; do echo $name$$ >$name; jar cf $name.jar $name; done").ok();
    user.variables.push(("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1".to_owned()));
    user
}

/// Of a submission whose run is of no interest: Spark's client uploaded only its settings.
#[track_caller]
fn uploads_no_jar(user: &User, ran: Ran) -> Ran {
    let ran = ran.ok().says("handing over to Spark's own client");
    user.firepot(&[&["kill", &ran.application_id()]]).ok();
    let uploads: Vec<&str> = ran.stderr.lines().filter(|line| line.contains("Uploading")).collect();
    assert!(matches!(uploads[..], [one] if one.contains("__spark_conf__")), "{uploads:#?}");
    ran
}

/// When each file of the store with that name was written.
fn stored(user: &User, name: &str) -> String {
    user.shell(&format!("hdfs dfs -stat '%Y %n' '.firepot/*/*/*/{name}'")).ok().stdout
}

#[test]
fn without_native_a_second_run_uploads_no_jar() {
    let mut user = user_with_jars();
    // A store of its own, which Spark's jars stay out of.
    user.name = User::newcomer().name;
    let spark_jars = format!("spark.yarn.jars=local:{}/jars/*", user.spark_home.display());
    let options =
        ["--jars", "z.jar,a.jar", "--conf", "spark.firepot.native=false", "--conf", &spark_jars];
    let submit =
        |jar| user.firepot(&[&["submit"], &CLUSTER, &QUICK, &NO_WAIT, &options, &[jar, "none"]]);
    uploads_no_jar(&user, submit("probe.jar"));
    let before = stored(&user, "*.jar");
    assert_eq!(before.lines().count(), 3);
    // Only Spark can read this one's main class.
    user.shell("hdfs dfs -put probe.jar").ok();
    uploads_no_jar(&user, submit(&format!("hdfs:///user/{}/probe.jar", user.name)));
    assert_eq!(stored(&user, "*.jar"), before);
}

#[test]
#[ignore = "slow"]
fn a_jar_whose_main_class_only_spark_can_read_gets_the_store() {
    let user = user_with_jars();
    let jar =
        user.shell("hdfs dfs -put probe.jar $$.jar; printf hdfs:///user/tester/$$.jar").ok().stdout;
    let ran = user.firepot(&[
        &["submit"],
        &CLUSTER,
        &QUICK,
        &NO_WAIT,
        &["--jars", "a.jar", &jar, "none"],
    ]);
    uploads_no_jar(&user, ran).says("only Spark can find the main class");
}

#[test]
fn a_build_like_clouderas_is_handed_over_and_gets_the_store() {
    let user = user_with_jars();
    let home = user.copy_spark("parcel/lib/spark3");
    // Its versions have a suffix, and Hadoop comes from outside.
    let script = r#"cd parcel/lib; mkdir hadoop; mv spark3/jars/hadoop-client-* hadoop; cd spark3/jars
        for jar in spark-*.jar; do mv $jar ${jar%.jar}.7.3.1.0-197.jar; done"#;
    user.shell(script).ok();
    let (shared, lib) = (user.spark_home.display(), home.parent().unwrap().display());
    user.write(
        "parcel/lib/spark3/conf/spark-env.sh",
        format!("export SPARK_HOME={lib}/spark3\nSPARK_DIST_CLASSPATH={lib}/hadoop/*\n"),
    );
    user.write("parcel/lib/spark3/conf/spark-defaults.conf", format!(
        "spark.master=yarn\nspark.submit.deployMode=cluster\nspark.yarn.jars=local:{shared}/jars/*\n"
    ));
    user.script(
        "parcel/bin/spark3-submit",
        &format!("#!/bin/bash\nexec {lib}/spark3/bin/spark-submit \"$@\"\n"),
    );
    user.link_firepot("usr/bin/spark3-submit");
    let words =
        [&["spark3-submit", "--jars", "z.jar,a.jar,m.jar"], &QUICK[..], &["probe.jar", "none"]];
    let ran = Ran::of(&mut user.typing(&["usr/bin", "parcel/bin"], &words.concat())).ok();
    let seen = facts(&user.firepot(&[&["logs", &ran.application_id()]]).ok().stdout);
    uploads_no_jar(&user, ran).says("never compared with Spark 4.1.4.7.3.1.0-197");
    assert_eq!(seen["driver jars"], "[__app__.jar, z.jar, a.jar, m.jar]");
    assert_eq!(seen["driver variable SPARK_DIST_CLASSPATH"], format!("{lib}/hadoop/*"));
}

#[test]
#[ignore = "slow"]
fn a_client_driver_and_its_executors_keep_the_order_of_jars() {
    let user = user_with_jars();
    let remote =
        user.shell("hdfs dfs -put m.jar m$$.jar; printf hdfs:///user/tester/m$$.jar").ok().stdout;
    for jars in [format!("z.jar,a.jar,{remote}"), format!("z.jar,{remote},a.jar")] {
        // On a busy machine Spark's UI races with YARN's filter for it.
        let rest = ["--conf", "spark.ui.enabled=false", "--jars", &jars, "probe.jar", "executor"];
        let words = [&CLIENT[..], &QUICK, &rest].concat();
        let stock = Ran::of(&mut user.command(user.spark_home.join("bin/spark-submit"), &words));
        let [stock, ours] =
            [stock, user.firepot(&[&["submit"], &words])].map(|ran| facts(&ran.ok().stdout));
        for role in ["driver jars", "executor jars"] {
            assert_eq!(ours[role], stock[role], "{role} of {jars}");
        }
    }
}

#[test]
#[ignore = "slow"]
fn an_r_script_gets_the_store() {
    let mut user = user_with_jars();
    user.spark_home = user.copy_spark("spark");
    // Submitting needs no R, only the file that Spark sends along.
    user.write("job.R", "library(SparkR)")
        .shell("mkdir -p spark/R/lib; cp a.jar spark/R/lib/sparkr.zip")
        .ok();
    let ran = user
        .firepot(&[&["submit"], &CLUSTER, &QUICK, &NO_WAIT, &["--jars", "z.jar", "job.R"]])
        .ok();
    user.firepot(&[&["kill", &ran.application_id()]]).ok();
    let uploads = ran.stderr.lines().filter(|line| line.contains("Uploading"));
    let names: Vec<_> = uploads.filter_map(|line| line.rsplit('/').next()).collect();
    assert_eq!(names, ["z.jar", "sparkr.zip", "__spark_conf__.zip"]);
    ran.says("the application is in R");
}

#[test]
fn what_looks_wrong_is_for_spark_to_refuse() {
    let user = User::on("3.5.9");
    user.firepot(&[&["submit", "--load-spark-defaults", "app.jar"]])
        .says("warning: leaving this to Spark: Spark 3.5.9 has no --load-spark-defaults")
        .fails_with("Error: Unrecognized option: --load-spark-defaults");
}

#[test]
fn what_only_firepot_cannot_do_is_no_refusal() {
    let user = User::new().with_plain_folder();
    let old = user.script("old/bin/spark-class", "#!/bin/bash\necho \"old Spark: $*\"\n");
    user.write("old/jars/spark-launcher_2.11-2.4.8.jar", "");
    let submit = || {
        let mut command = user.firepot_command(&[&["submit", "--master", "yarn", "app.jar"]]);
        command.env("SPARK_HOME", old.ancestors().nth(2).unwrap());
        command
    };
    let started = "old Spark: org.apache.spark.deploy.SparkSubmit --master yarn app.jar";
    Ran::of(&mut submit()).says("is Spark 2.4.8").prints(started);
    Ran::of(submit().arg(OsStr::from_bytes(b"caf\xe9"))).says("not UTF-8").prints(started);
    Ran::of(submit().env("FIREPOT_CACHE_DIR", "/dev/null/x")).says("the cache").prints(started);
}

#[test]
fn verbose_hides_what_spark_hides() {
    let user = User::new();
    let secrets = [
        "-c",
        "spark.redaction.regex=(?i)pin",
        "-c",
        "spark.my.PIN=hunter2",
        "-c",
        "spark.db.password=hunter2",
    ];
    user.write("job.py", "");
    let words: [&[&str]; 5] =
        [&["submit", "-v"], &CLUSTER, &NO_WAIT, &secrets, &["job.py", "--pin", "hunter2"]];
    let ran = user.firepot(&words).ok();
    user.firepot(&[&["kill", &ran.application_id()]]).ok();
    assert!(!ran.stderr.contains("hunter2") && !ran.stderr.contains("handing over"), "{ran:?}");
    ran.says("  deployMode              cluster\n").says("(spark.my.PIN,*********(redacted))");
}
