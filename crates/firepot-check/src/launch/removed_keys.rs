//! Settings that Spark once had.

use firepot_spark::{Origin, Runtime, Submission};

use crate::Finding;

/// A key or, with a final dot, a family; the line that removed it; the only value that Spark SQL
/// still takes, if it refuses others; and its successor.
type Removed = (&'static str, (u64, u64), Option<&'static str>, &'static str);

#[rustfmt::skip]
const REMOVED: &[Removed] = &[
    ("spark.akka.", (4, 0), None, ""),
    ("spark.executor.plugins", (3, 0), None, "spark.plugins"),
    ("spark.memory.useLegacyMode", (3, 0), None, ""),
    ("spark.mesos.", (4, 0), None, ""),
    ("spark.shuffle.consolidateFiles", (1, 6), None, ""),
    ("spark.shuffle.memoryFraction", (3, 0), None, "spark.memory.fraction"),
    ("spark.storage.memoryFraction", (3, 0), None, "spark.memory.storageFraction"),
    ("spark.storage.unrollFraction", (3, 0), None, ""),
    ("spark.yarn.services", (3, 0), None, ""),
    ("spark.sql.ansi.strictIndexOperator", (3, 4), Some("true"), ""),
    ("spark.sql.execution.pandas.respectSessionTimeZone", (3, 0), Some("true"), ""),
    ("spark.sql.fromJsonForceNullableSchema", (3, 0), Some("true"), ""),
    ("spark.sql.hive.verifyPartitionPath", (4, 0), Some("false"), "spark.sql.files.ignoreMissingFiles"),
    ("spark.sql.legacy.allowCreatingManagedTableUsingNonemptyLocation", (3, 0), Some("false"), ""),
    ("spark.sql.legacy.avro.datetimeRebaseModeInRead", (4, 0), Some("CORRECTED"), "spark.sql.avro.datetimeRebaseModeInRead"),
    ("spark.sql.legacy.avro.datetimeRebaseModeInWrite", (4, 0), Some("CORRECTED"), "spark.sql.avro.datetimeRebaseModeInWrite"),
    ("spark.sql.legacy.compareDateTimestampInTimestamp", (3, 0), Some("true"), ""),
    ("spark.sql.legacy.parquet.datetimeRebaseModeInWrite", (4, 0), Some("CORRECTED"), "spark.sql.parquet.datetimeRebaseModeInWrite"),
    ("spark.sql.legacy.parquet.int96RebaseModeInRead", (4, 0), Some("CORRECTED"), "spark.sql.parquet.int96RebaseModeInRead"),
    ("spark.sql.legacy.parquet.int96RebaseModeInWrite", (4, 0), Some("CORRECTED"), "spark.sql.parquet.int96RebaseModeInWrite"),
    ("spark.sql.optimizer.planChangeLog.batches", (3, 1), Some(""), "spark.sql.planChangeLog.batches"),
    ("spark.sql.optimizer.planChangeLog.level", (3, 1), Some("trace"), "spark.sql.planChangeLog.level"),
    ("spark.sql.optimizer.planChangeLog.rules", (3, 1), Some(""), "spark.sql.planChangeLog.rules"),
    ("spark.sql.optimizer.runtimeFilter.semiJoinReduction.enabled", (4, 0), Some("false"), ""),
    ("spark.sql.parquet.int64AsTimestampMillis", (3, 0), Some("false"), "spark.sql.parquet.outputTimestampType"),
];

fn find(key: &str, runtime: &Runtime) -> Option<&'static Removed> {
    REMOVED.iter().find(|(name, since, ..)| {
        *since <= runtime.line && (key == *name || name.ends_with('.') && key.starts_with(name))
    })
}

pub(super) fn is_removed(key: &str, runtime: &Runtime) -> bool {
    find(key, runtime).is_some()
}

pub(super) fn check(Submission { settings, runtime, .. }: &Submission) -> Vec<Finding> {
    let findings = settings.iter().filter_map(|(key, setting)| {
        let (_, (major, minor), only_value, successor) = find(key, runtime)?;
        let effect = match only_value {
            Some(value) if *value == setting.value => return None,
            Some(_) => "Spark SQL refuses to start with it",
            // An administrator's leftover harms no job.
            None if matches!(setting.origin, Origin::Defaults(_)) => return None,
            None => "it has no effect",
        };
        let fix = match *successor {
            "" => "remove it".to_owned(),
            successor => format!("use {successor}"),
        };
        let message = format!("Spark {major}.{minor} removed {key}, and {effect}");
        let evidence = format!("it comes from {}", setting.origin);
        Some(Finding::new("removed-setting", message, fix).because(evidence))
    });
    findings.collect()
}
