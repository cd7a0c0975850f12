//! Rules on the command line, settings and files.

mod client_files;
mod delivery;
mod keys;
mod known_keys;
mod options;
mod python_master;
mod removed_keys;
mod shared_paths;
mod values;

use std::path::PathBuf;

use firepot_python::PythonProject;
use firepot_spark::{Language, Location, Url};

use crate::{Finding, Subject};

pub(crate) const CODES: &[&str] = &[
    "client-only-file",
    "local-staging",
    "misspelt-setting",
    "no-way-to-ship",
    "option-after-application",
    "python-master",
    "refused-setting",
    "removed-setting",
];

#[derive(Default)]
pub struct Facts<'a> {
    pub project: Option<&'a PythonProject>,
    /// Whether firepot puts the code into an image, or else makes sure that it can be shipped.
    pub is_delivery_settled: bool,
    /// Hadoop's, on YARN.
    pub default_file_system: Option<Url>,
    /// Whether a distribution that takes long to read is left unread.
    pub is_hurried: bool,
}

pub fn check(subject: &Subject, facts: &Facts) -> Vec<Finding> {
    let submission = subject.submission;
    let script = entry_script(subject, facts).and_then(|path| {
        let text = String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned();
        Some((path.file_name()?.to_string_lossy().into_owned(), text))
    });
    let mut findings = values::check(submission);
    findings.extend(options::check(submission, script.as_ref().map(|(_, text)| &**text)));
    findings.extend(script.and_then(|(name, text)| python_master::check(submission, &name, &text)));
    findings.extend(delivery::check(submission, facts));
    findings.extend(client_files::check(submission, facts.project));
    findings.extend(removed_keys::check(submission));
    findings.extend(keys::check(subject, facts.is_hurried));
    findings
}

fn entry_script(subject: &Subject, facts: &Facts) -> Option<PathBuf> {
    let app = &subject.submission.app;
    match (facts.project, &app.primary.location) {
        (Some(project), _) => Some(project.root.join(project.script()?)),
        (None, Location::Client(path)) if app.language == Language::Python => Some(path.clone()),
        _ => None,
    }
}
