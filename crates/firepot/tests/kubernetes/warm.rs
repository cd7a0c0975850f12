//! Class caches in images.

use std::fs;

use crate::common::user::{Ran, User, repository};
use crate::common::warmth::{COLD, COMPILED, PYTHON_JOB, TRAINS, WARM};
use crate::team::{K8S, OS, SPARK_4};

/// With a cache of their own, so that it has no class cache yet.
fn newcomer() -> User {
    let mut user = User::of_team("4.1.4").with_warmth();
    user.move_to_another_machine();
    user
}

fn in_repository(user: &User, command: &str, base: &str, options: &[&str]) -> Ran {
    let repository = user.repository("job");
    user.firepot(&[&[command, "warmth.jar", "--base", base, "--push", &repository], &K8S, options])
}

#[test]
fn pods_start_warm_on_an_os_base() {
    let user = User::of_team("4.1.4").with_warmth();
    let image = in_repository(&user, "image", OS, &[]).ok().stdout;
    in_repository(&user, "run", OS, &[]).prints(WARM).says("sent 0 B").trains_nothing();
    user.firepot(&[&["inspect", image.trim()]]).prints("the image has a class cache");
    in_repository(&user, "inspect", OS, &[])
        .prints("is in use, on Java 17")
        .prints("`image.without`");
}

#[test]
fn the_main_class_is_compiled_from_its_source() {
    let (user, source) =
        (User::new(), repository().join("crates/firepot-image/src/PromptSparkSubmit.java"));
    user.write("PromptSparkSubmit.java", fs::read(&source).unwrap());
    user.shell(r#"javac --release 8 -g:none -proc:none -cp "$SPARK_HOME/jars/*" *.java"#).ok();
    let compiled = fs::read(user.folder.join("PromptSparkSubmit.class")).unwrap();
    assert!(compiled == fs::read(source.with_extension("class")).unwrap());
}

#[test]
#[ignore = "slow"]
fn a_driver_still_waits_for_its_own_threads_and_still_fails() {
    let user = User::of_team("4.1.4").with_warmth();
    let job = r#"public class Warmth { public static void main(String[] args) {
        if (args.length > 0) throw new IllegalStateException("as planned");
        new Thread(() -> {
            java.util.concurrent.locks.LockSupport.parkNanos(2_000_000_000L);
            System.out.println("late words");
        }).start();
    }}"#;
    user.write("Warmth.java", job)
        .shell("javac Warmth.java; jar cfe warmth.jar Warmth Warmth.class")
        .ok();
    in_repository(&user, "image", OS, &[]).ok();
    in_repository(&user, "run", OS, &[]).prints("late words");
    let failed = in_repository(&user, "run", OS, &["--", "fail"]).fails_with("as planned");
    assert!(failed.code == Some(1) && failed.stdout.contains("PromptSparkSubmit.main"));
}

#[test]
#[ignore = "slow"]
fn a_run_trains_for_the_next_and_the_repository_pins_the_cache() {
    let mut user = newcomer();
    in_repository(&user, "run", SPARK_4, &[]).prints(COLD).await_training();
    in_repository(&user, "run", SPARK_4, &[]).prints(WARM).trains_nothing();
    let image = in_repository(&user, "image", SPARK_4, &[]).ok().stdout;
    user.move_to_another_machine();
    let again = in_repository(&user, "image", SPARK_4, &[]).ok().says("sent 0 B").trains_nothing();
    assert_eq!(again.stdout, image);

    // Only the pod can tell what these hold.
    let ahead = [
        "--conf=spark.executor.extraJavaOptions=-Xshare:off",
        "--driver-class-path=/opt/firepot/app/*",
    ];
    in_repository(&user, "run", SPARK_4, &ahead).prints(COLD);

    let base = ["image", "--tier=base", "--base", SPARK_4, "--push", &user.repository("job")];
    let base = user.firepot(&[&base]).ok().trains_nothing().stdout;
    let elsewhere = ["--push", &user.repository("other")];
    in_repository(&user, "run", base.trim(), &elsewhere).prints(WARM).trains_nothing();
    in_repository(&user, "run", base.trim(), &["--conf=spark.firepot.warmStart=false"])
        .prints(COLD);
}

#[test]
#[ignore = "slow"]
fn pyspark_has_byte_code_on_an_os_base() {
    let user = User::of_team("4.1.4").with_warmth();
    user.write("job.py", PYTHON_JOB);
    let ran =
        user.firepot(&[&["run", "job.py", "--base", OS, "--push", &user.repository("job")], &K8S]);
    COMPILED.lines().fold(ran, Ran::prints);
}

#[test]
#[ignore = "slow"]
fn warm_trains_in_a_pod() {
    let mut user = newcomer();
    let base = "localhost:5000/spark:3.5.9";
    user.spark_home = User::on("3.5.9").spark_home;
    in_repository(&user, "warm", base, &["--on-cluster"])
        .prints("linux/amd64 has a class cache")
        .says("in spark:");
    user.move_to_another_machine();
    in_repository(&user, "run", base, &[]).prints(WARM).trains_nothing();
}

#[test]
#[ignore = "slow"]
fn with_no_repository_the_lock_pins_the_cache() {
    let mut user = newcomer();
    let build = |user: &User| {
        user.firepot(&[&["image", "warmth.jar", "--base", SPARK_4, "--output", "out"]]).ok()
    };
    let lock = user.folder.join("firepot.lock");
    let first = build(&user).says(TRAINS).says("pinned the class cache in firepot.lock").stdout;
    let pinned = fs::read_to_string(&lock).unwrap();
    assert_eq!(build(&user).trains_nothing().stdout, first);
    assert_eq!(fs::read_to_string(&lock).unwrap(), pinned);
    user.move_to_another_machine();
    assert_ne!(build(&user).says("is not on this machine").stdout, first);
    assert_ne!(fs::read_to_string(&lock).unwrap(), pinned);
}
