//! `explain` on the logs of real runs, and a failed `run` explaining itself.

mod on_yarn;

use crate::common::user::{Ran, User, sparks};

const LOCAL: [&str; 8] = [
    "--master",
    "local[1,2]",
    "--driver-memory",
    "512m",
    "--driver-java-options",
    "-XX:TieredStopAtLevel=1",
    "--conf",
    "spark.ui.enabled=false",
];

fn user(spark: &str) -> User {
    let user = User::on(spark).with_plain_folder();
    user.write("failing.py", include_str!("../../../fixtures/failing.py"));
    user
}

fn with_jar(user: User) -> User {
    user.write("Failing.java", include_str!("../../../fixtures/Failing.java"));
    let compile = r#"javac -proc:none -cp "$SPARK_HOME/jars/*" Failing.java"#;
    user.shell(&format!("{compile}; jar cfe failing.jar Failing Failing.class")).ok();
    user
}

#[track_caller]
fn has_all(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in:\n{text}");
}

/// Saves stock Spark's log as `log`, and returns its explanation.
#[track_caller]
fn explain_stock(user: &User, args: &str, expected: &[&str]) -> String {
    let ran = user.shell(&format!("spark-submit '{}' {args} >log 2>&1", LOCAL.join("' '")));
    let explained = user.firepot(&[&["explain", "log"]]).ok().stdout;
    has_all(&explained, expected);
    assert_eq!(ran.code == Some(0), explained.contains("[nothing-failed]"), "{explained}");
    explained
}

#[test]
fn a_python_exception_is_found_however_the_log_was_saved() {
    let user = user("4.1.4");
    let expected = ["[python-exception]", "ZeroDivisionError", "in divide", "return 1 // number"];
    let explained = explain_stock(&user, "failing.py divide", &expected);
    let firepot = env!("CARGO_BIN_EXE_firepot");
    for save in [
        "gzip <log",
        r"sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' log",
        r"sed '/ INFO /s/$/\xff/' log",
        "iconv -t UTF-16 log",
        "sed 's/^/2027-01-02T03:04:05.123456789Z /' log",
    ] {
        assert_eq!(user.shell(&format!("{save} | '{firepot}' explain -")).ok().stdout, explained);
    }
    user.firepot(&[&["explain", "absent.log"]]).fails_with("cannot read absent.log");
}

#[test]
fn a_failed_local_run_explains_itself_and_a_trace_at_shutdown_does_not_mislead() {
    let user = with_jar(user("3.5.9"));
    let ran = user.firepot(&[&["run", "failing.jar", "--json"], &LOCAL, &["--", "chain"]]);
    let ran = ran.fails_with("INFO SparkContext").says("OutOfMemoryError").says("cause: ");
    let explanation = ran.json()["explanation"].to_string();
    has_all(&explanation, &["unknown", "NumberFormatException", "at Failing.parse("]);
}

#[test]
#[ignore = "slow"]
fn pythons_traceback_reaches_stdout_and_the_exit_code_is_the_drivers() {
    let run = |case| user("4.1.4").firepot(&[&["run", "failing.py"], &LOCAL, &["--", case]]);
    let ran: Ran = run("retry-then-raise").fails_with("raised ValueError [python-exception]");
    assert!(ran.stdout.contains("password=hunter2") && !ran.stderr.contains("hunter2"));
    assert_eq!(run("exit").says("[application-exit]").code, Some(7));
}

#[test]
#[ignore = "slow"]
fn everyday_failures_under_stock_spark() {
    let [new, old] = ["4.1.4", "3.5.9"].map(|spark| with_jar(user(spark)));
    for (user, args, expected) in [
        (&new, "--class Nope failing.jar", "the main class Nope"),
        (&new, "failing.jar closure", "java.lang.Object, which cannot be serialized"),
        (&new, "failing.jar executor-heap", "the driver ran out of heap [heap-exhausted]"),
        (&old, "failing.jar absent", "no class Failing$Absent [class-missing]"),
        (&old, "failing.py path", "/no/such/input does not exist [input-missing]"),
        (&old, "failing.py pickle", "[not-serializable]"),
        (&new, "failing.py column", "[query-invalid]"),
        (&old, "failing.py wrapper", "likely, the jar behind a Python wrapper"),
    ] {
        explain_stock(user, args, &[expected]);
    }
}

#[test]
#[ignore = "slow"]
fn a_run_that_gets_past_its_errors_has_not_failed() {
    for spark in sparks() {
        let user = with_jar(user(&spark));
        explain_stock(&user, "failing.py retry", &["nothing failed", "got past"]);
        explain_stock(&user, "failing.jar caught", &["nothing failed", "got past"]);
    }
}

#[test]
#[ignore = "slow"]
fn structured_logs() {
    let (user, json) = (user("4.1.4"), "--conf spark.log.structuredLogging.enabled=true");
    explain_stock(&user, &format!("{json} failing.py retry"), &["nothing failed"]);
    explain_stock(&user, &format!("{json} failing.py import"), &["no module no_such_module"]);
    user.shell(r#"grep '^{"ts"' log >entries"#).ok();
    user.firepot(&[&["explain", "entries"]]).prints("[python-module-missing]").prints("failing.py");
}
