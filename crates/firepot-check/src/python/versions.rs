//! Versions of Python and pyspark that do not go together.

use firepot_spark::Runtime;

use super::choice::Choice;
use super::trace::Trace;
use crate::Finding;

/// The driver's and the executors', each with its minor version.
pub(super) fn of_interpreters(
    pythons: [(&Choice, Option<u64>); 2],
    runtime: &Runtime,
) -> Option<Finding> {
    if let [(driver, Some(first)), (workers, Some(second))] = pythons
        && first != second
    {
        let finding = Finding::new(
            "python-version-skew",
            format!(
                "the driver would run Python 3.{first} and the executors 3.{second}, so any UDF or RDD function fails"
            ),
            format!(
                "set spark.pyspark.driver.python to a Python 3.{second}, or spark.pyspark.python to a 3.{first}"
            ),
        );
        return Some(
            finding
                .because(format!("for the driver, {driver}"))
                .because(format!("for the executors, {workers}")),
        );
    }
    let supported = Runtime::python_minors(runtime.line);
    let (choice, minor) = pythons.into_iter().find_map(|(choice, minor)| {
        Some((choice, minor.filter(|minor| !supported.contains(minor))?))
    })?;
    let finding = Finding::new(
        "python-unsupported",
        format!("Spark {} does not support Python 3.{minor}", runtime.version),
        format!("use a Python from 3.{} to 3.{}", supported.start(), supported.end()),
    );
    Some(finding.because(choice.to_string()))
}

pub(super) fn of_syntax(trace: &Trace, minor: Option<u64>) -> Option<Finding> {
    let (syntax, file) = trace.newest_syntax.as_ref()?;
    let (needed, minor) = (syntax.minor, minor.filter(|minor| *minor < syntax.minor)?);
    let finding = Finding::new(
        "python-syntax-too-new",
        format!("{file} needs Python 3.{needed}, but the driver would run 3.{minor}"),
        format!("run the job on Python 3.{needed} or later, or rewrite that line"),
    );
    Some(finding.because(format!("line {} has {}", syntax.line, syntax.what)).proven(true))
}

/// Spark puts its own before an environment's on the import path, but after `--py-files`.
pub(super) fn of_shipped_pyspark(trace: &Trace, runtime: &Runtime) -> Option<Finding> {
    let py4j = runtime.jars.iter().find_map(|jar| Runtime::version_in_name(jar, "py4j"));
    trace.sparks_packages.iter().find_map(|(package, version, zip)| {
        // Patch releases of pyspark work with each other, as do Py4J's under one third number.
        let (own, parts) = if package == "pyspark" { (&*runtime.version, 2) } else { (py4j?, 3) };
        version.split('.').take(parts).ne(own.split('.').take(parts)).then(|| {
            Finding::new(
                "pyspark-displaced",
                format!("{package} {version} would take the place of Spark's own {own}"),
                format!("leave pyspark and py4j out of {zip}"),
            )
            .because(format!(
                "{zip} holds it, and --py-files come first on the driver's import path"
            ))
        })
    })
}
