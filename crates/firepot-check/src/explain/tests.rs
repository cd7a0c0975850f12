//! Shapes of logs that the lab cannot make at will. `firepot/tests` has the real ones.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::causes::CAUSES;
use super::verdict::{NO_TRACE, NOTHING_FAILED, PYTHON_EXCEPTION, UNKNOWN};
use super::*;

const FETCH: &str = "Exception in thread \"main\" org.apache.spark.SparkException: Job aborted: org.apache.spark.shuffle.FetchFailedException\n\tat org.apache.spark.A.b(A.scala:1)\nCaused by: java.net.ConnectException: Connection refused\n";
const LOST: &str = "27/01/02 03:04:05 ERROR YarnScheduler: Lost executor 1 on a: Container killed by YARN for exceeding virtual memory limits.\n";
const EVICTED: &str = "27/01/02 03:04:05 ERROR TaskSchedulerImpl: Lost executor 1 on a: \nThe API gave the following brief reason: Evicted\n";
const FINISHED: &str = "27/01/02 03:04:06 INFO DAGScheduler: Job 0 finished: count\n";
const STOPPED: &str = "27/01/02 03:04:07 INFO SparkContext: Successfully stopped SparkContext\n";
const CLEAN_UP: &str = "Traceback (most recent call last):\n  File \"job.py\", line 2, in <module>\n    raise MemoryError if x else KeyError\n27/01/02 03:04:05 INFO A: b\nKeyError: 'é'\n\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n  File \"job.py\", line 4, in <module>\npy4j.protocol.Py4JNetworkError: gone\n";
const SUPPRESSED: &str = "Exception in thread \"main\" a.BException: c\n\tat a.B.c(B.java:1)\n\tSuppressed: java.io.IOException: No space left on device\n\tCaused by: java.lang.OutOfMemoryError\n";
const ATTEMPTS: &str = "Container: container_1_0001_02_000001 on a\nLogType:stderr\n27/01/02 03:04:05 ERROR ApplicationMaster: User class threw exception: a.BException: path /out already exists\nContainer: container_1_0001_01_000001 on a\nLogType:stderr\n27/01/02 03:04:05 ERROR ApplicationMaster: User class threw exception: java.lang.StackOverflowError\n";
const RETRIED: &str = "Container: container_1_0001_03_000001 on a\n27/01/02 03:04:05 INFO ApplicationMaster: Final app status: SUCCEEDED, exitCode: 0\n";
const JSON: &str = r#"{"ts":"2027","level":"ERROR","msg":"User class threw exception: ","exception":{"class":"java.lang.NoClassDefFoundError","msg":"scala/Serializable","stacktrace":[]},"logger":"ApplicationMaster"}
"#;

fn explain(log: &[u8], status: Option<&str>) -> Explanation {
    let mut investigation = Investigation::default();
    investigation.read(Origin::Driver, "", log).unwrap();
    investigation.read(Origin::Cluster, "status", status.unwrap_or_default().as_bytes()).unwrap();
    investigation.conclude(status.map(|_| RunState::Failed))
}

#[test]
fn the_root_is_found() {
    for (parts, status, code) in [
        (&[FETCH][..], None, "fetch-failed"),
        (&[LOST, FETCH], None, "yarn-virtual-memory"),
        (&[EVICTED, FETCH], None, "evicted"),
        (&[LOST, FINISHED, FETCH], None, "fetch-failed"),
        (&[LOST, FINISHED, STOPPED], None, NOTHING_FAILED),
        (&[LOST, CLEAN_UP], None, PYTHON_EXCEPTION),
        (&[CLEAN_UP, STOPPED], None, NOTHING_FAILED),
        (&[CLEAN_UP], Some("OOMKilled"), "oom-killed"),
        (&[FINISHED], Some("the driver exited with code 137"), "exit-137"),
        (&[FINISHED], Some("the driver exited with code 143"), "exit-143"),
        (&[FINISHED], None, NO_TRACE),
        (&[SUPPRESSED], Some("the driver exited with code 1"), UNKNOWN),
        (&[ATTEMPTS], None, "stack-overflow"),
        (&[RETRIED, ATTEMPTS], None, NOTHING_FAILED),
        (&[JSON], None, "scala-version"),
    ] {
        let explanation = explain(parts.concat().as_bytes(), status);
        assert_eq!(explanation.code, code, "{parts:?}\n{explanation}");
    }
}

#[test]
fn every_code_is_in_the_docs() {
    let docs = include_str!("../../../../docs/explain.md");
    let rows = docs.split("## Codes").nth(1).unwrap().lines();
    let mut listed =
        Vec::from_iter(rows.filter_map(|row| row.strip_prefix("| `")?.split('`').next()));
    let mut codes = Vec::from_iter(CAUSES.iter().map(|cause| &*cause.code));
    codes.extend([NOTHING_FAILED, NO_TRACE, PYTHON_EXCEPTION, UNKNOWN]);
    listed.sort_unstable();
    codes.sort_unstable();
    codes.dedup();
    assert_eq!(listed, codes);
}

/// Whole lines, their beginnings and ends, and noise.
fn damaged_log() -> impl Strategy<Value = Vec<u8>> {
    let all =
        [FETCH, LOST, EVICTED, FINISHED, STOPPED, CLEAN_UP, SUPPRESSED, ATTEMPTS, JSON].concat();
    let lines = Vec::from_iter(all.split_inclusive('\n').map(|line| line.as_bytes().to_vec()));
    let line = || prop::sample::select(lines.clone());
    let piece = prop_oneof![
        4 => line(),
        1 => (line(), 0..200usize).prop_map(|(line, at)| line[..at.min(line.len())].to_vec()),
        1 => (line(), 0..200usize).prop_map(|(line, at)| line[at.min(line.len())..].to_vec()),
        1 => prop::collection::vec(any::<u8>(), 0..20),
    ];
    prop::collection::vec(piece, 0..30)
        .prop_map(|pieces| [b"\n".to_vec(), pieces.concat()].concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    /// `PROPTEST_CASES` makes a longer run of it.
    #[test]
    fn a_damaged_log_gets_a_short_answer_whatever_its_line_endings(log in damaged_log()) {
        let explanation = explain(&log, None);
        prop_assert!(explanation.to_string().len() < 4000);
        prop_assert!(!explanation.evidence.concat().contains(char::is_control));
        let crlf = log.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
        prop_assert_eq!(explain(&crlf, None), explanation);
    }
}
