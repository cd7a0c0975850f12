//! Keys that are nearly one of Spark's. Users and connectors have `spark.*` keys of their own, so
//! an unknown key proves nothing.

use firepot_spark::Origin;
use strsim::osa_distance;

use super::known_keys::known_keys;
use super::removed_keys::is_removed;
use crate::{Finding, Subject};

/// Under these, any name is right.
const OPEN: [&str; 7] = [
    "spark.executorEnv.",
    "spark.firepot.",
    "spark.hadoop.",
    "spark.hive.",
    "spark.kubernetes.driverEnv.",
    "spark.sql.catalog.",
    "spark.yarn.appMasterEnv.",
];

pub(super) fn check(subject: &Subject, is_hurried: bool) -> Vec<Finding> {
    let runtime = &subject.submission.runtime;
    let typed = Vec::from_iter(subject.submission.settings.iter().filter(|(key, setting)| {
        let is_typed = match setting.origin {
            Origin::Flag(name) => name == "conf",
            Origin::Default | Origin::Variable(_) => false,
            _ => true,
        };
        is_typed && !OPEN.iter().any(|prefix| key.starts_with(prefix)) && !is_removed(key, runtime)
    }));
    if typed.is_empty() {
        return Vec::new();
    }
    let known = known_keys(subject, is_hurried);
    let known = Vec::from_iter(known.lines());
    let findings = typed.into_iter().filter_map(|(key, setting)| {
        let finding = Finding::new(
            "misspelt-setting",
            format!("Spark {} has no setting {key}, and ignores it", runtime.version),
            format!("write {}", meant(key, &known)?),
        );
        Some(finding.because(format!("it comes from {}", setting.origin)))
    });
    findings.collect()
}

fn meant(key: &str, known: &[&str]) -> Option<String> {
    if known.contains(&key) {
        return None;
    }
    let letters = |text: &'_ str| {
        let kept = text.bytes().filter(u8::is_ascii_alphanumeric);
        kept.map(|byte| byte.to_ascii_lowercase()).collect::<Vec<_>>()
    };
    let own_letters = letters(key);
    let near = known.iter().filter_map(|candidate| match candidate.strip_suffix('.') {
        Some(family) => {
            let (end, _) = key.match_indices('.').nth(family.matches('.').count())?;
            // Short names, such as `ssl` and `sql`, are too close to others' own.
            Some((slips(&key[..end], family, 6)?, format!("{family}{}", &key[end..])))
        }
        None if candidate.len().abs_diff(key.len()) > 3 => None,
        None => slips(key, candidate, 4)
            .or_else(|| (letters(candidate) == own_letters).then_some(0))
            .map(|count| (count, candidate.to_string())),
    });
    near.min().map(|(_, meant)| meant)
}

/// How many slips of the hand part the two, if they are few and all in one part of the name.
fn slips(key: &str, known: &str, shortest: usize) -> Option<usize> {
    let mut differing = key.split('.').zip(known.split('.')).filter(|(left, right)| left != right);
    let (typed, right) = differing.next()?;
    if differing.next().is_some() || key.matches('.').count() != known.matches('.').count() {
        return None;
    }
    // Other versions have settings that differ in no more than this.
    let stem = |part: &str| {
        let part = part.replace("min", "max").replace("Min", "Max");
        part.replace(|character: char| character.is_ascii_digit(), "")
    };
    let allowed = if right.len() >= 10 { 2 } else { usize::from(right.len() >= shortest) };
    let count = osa_distance(&typed.to_lowercase(), &right.to_lowercase());
    (count <= allowed && stem(typed) != stem(right)).then_some(count)
}

#[test]
fn near_misses_are_told_from_other_keys() {
    let known = [
        "spark.app.name",
        "spark.executor.memoryOverhead",
        "spark.executorEnv.",
        "spark.sql.",
        "spark.sql.files.minPartitionNum",
        "spark.sql.shuffle.partitions",
    ];
    for (key, expected) in [
        ("spark.sql.shuffle.partition", Some("spark.sql.shuffle.partitions")),
        ("spark.sql.shufle.partitions", Some("spark.sql.shuffle.partitions")),
        ("spark.executor.memory.overhead", Some("spark.executor.memoryOverhead")),
        ("spark.executor.memoryoverhead", Some("spark.executor.memoryOverhead")),
        ("spark.executorenv.A", Some("spark.executorEnv.A")),
        ("spark.app.name", None),
        ("spark.app.date", None),
        ("spark.api.name", None),
        ("spark.cql.keyspace", None),
        ("spark.sql.files.maxPartitionNum", None),
        ("spark.databricks.delta.retentionDurationCheck.enabled", None),
    ] {
        assert_eq!(meant(key, &known).as_deref(), expected, "{key}");
    }
}
