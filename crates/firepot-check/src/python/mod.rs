//! Rules on Python code, zips and environments.

mod choice;
mod imports;
mod installed;
mod interpreter;
mod packed;
mod prefixes;
mod roots;
mod trace;
mod versions;
mod zips;

use anyhow::Result;
use firepot_python::PythonProject;
use firepot_spark::Language;

pub(crate) use choice::starts_driver;
pub(crate) use prefixes::Prefixes;

use self::choice::Choice;
use self::interpreter::Interpreter;
use self::trace::Trace;
use crate::archives::shelf::Shelf;
use crate::{Finding, Subject};

pub(crate) const CODES: &[&str] = &[
    "pyspark-displaced",
    "python-editable-install",
    "python-environment-format",
    "python-environment-not-portable",
    "python-file-not-importable",
    "python-import-missing",
    "python-not-found",
    "python-not-in-archive",
    "python-only-on-client",
    "python-syntax-too-new",
    "python-unsupported",
    "python-version-skew",
    "python-zip-data",
    "python-zip-extension",
    "python-zip-layout",
];

#[derive(Default)]
pub struct Facts<'a> {
    pub project: Option<&'a PythonProject>,
    /// firepot builds the environment, and sets the interpreters itself.
    pub builds_environment: bool,
    /// The minor version of that environment's Python, or else of the image's.
    pub minor: Option<u64>,
    /// Only what is small or remembered may be read, and no process started.
    pub is_hurried: bool,
}

pub fn check(subject: &Subject, facts: &Facts) -> Result<Vec<Finding>> {
    let submission = subject.submission;
    if submission.app.language != Language::Python {
        return Ok(Vec::new());
    }
    let shelf = Shelf::new(subject.cache, facts.is_hurried);
    let mut findings = Vec::new();
    let driver = if facts.builds_environment {
        Interpreter::Unknown(facts.minor)
    } else {
        let (on_driver, on_workers) = (Choice::driver(submission), Choice::workers(submission));
        let driver = Interpreter::find(&on_driver, submission, facts, &shelf, &mut findings);
        let mut of_workers = Vec::new();
        let workers = Interpreter::find(&on_workers, submission, facts, &shelf, &mut of_workers);
        of_workers.retain(|new| findings.iter().all(|old: &Finding| old.code != new.code));
        findings.extend(of_workers);
        let pythons = [(&on_driver, driver.minor()), (&on_workers, workers.minor())];
        findings.extend(versions::of_interpreters(pythons, &submission.runtime));
        driver
    };
    findings.extend(zips::not_importable(submission));
    if let Some(trace) = Trace::of(submission, facts.project, &shelf) {
        findings.extend(versions::of_syntax(&trace, driver.minor()));
        findings.extend(versions::of_shipped_pyspark(&trace, &submission.runtime));
        findings.extend(zips::check(&trace));
        findings.extend(imports::check(&trace, &driver, submission, facts, &shelf));
    }
    Ok(findings)
}
