//! Rules on archives, native code and scripts.

mod binary;
mod damage;
pub(crate) mod format;
mod members;
mod native;
#[cfg(test)]
mod properties;
mod scripts;
pub(crate) mod shelf;
mod spark_archive;
pub(crate) mod tree;

use anyhow::Result;
use firepot_python::PythonProject;

pub use binary::Architecture;
pub(crate) use members::{Member, Survey};
pub use native::Machine;

use self::format::Format;
use self::native::{Binaries, Holder};
use self::shelf::{Shelf, file_name, path_of};
use self::tree::Tree;
use crate::{Finding, Subject};

pub(crate) const CODES: &[&str] = &[
    "archive-damaged",
    "archive-inflates",
    "archive-not-unpacked",
    "archive-path-refused",
    "native-code-glibc",
    "native-code-platform",
    "script-from-windows",
    "yarn-archive-layout",
    "yarn-archive-version",
];

pub struct Facts<'a> {
    pub project: Option<&'a PythonProject>,
    /// Where the executors run; empty if that is not Linux.
    pub machines: &'a [Machine<'a>],
    /// Only what is small or remembered may be read.
    pub is_hurried: bool,
}

pub fn check(subject: &Subject, facts: &Facts) -> Result<Vec<Finding>> {
    let (submission, app) = (subject.submission, &subject.submission.app);
    let shelf = Shelf::new(subject.cache, facts.is_hurried);
    let (mut findings, mut holders) = (Vec::new(), Vec::new());

    // Apart from the other jars, since it changes with every edit.
    if let Some(path) = path_of(&app.primary).filter(|path| Format::is_zip(path)) {
        match shelf.survey::<Binaries<true>>(path) {
            Some(Ok(own)) => holders.push(Holder::own(app.primary.file_name(), own.found, false)),
            Some(Err(damage)) => findings.push(damage::of_application(&damage, submission)),
            None => {}
        }
    }
    let libraries = app.libraries.iter().map(|library| library.path.as_path());
    let jars = Vec::from_iter(libraries.chain(app.jars.iter().filter_map(path_of)));
    let jars = Vec::from_iter(jars.into_iter().filter(|jar| Format::is_zip(jar)));
    for (path, jar) in jars.iter().zip(shelf.survey_all::<Binaries<false>>(&jars)) {
        match jar {
            Some(Ok(jar)) if jar.found.is_empty() => {}
            Some(Ok(jar)) => holders.push(Holder::library(file_name(path), jar.found)),
            Some(Err(damage)) => findings.push(damage::of_library(&damage, path)),
            None => {}
        }
    }
    for path in app.py_files.iter().filter_map(path_of).filter(|path| Format::is_zip(path)) {
        let damage = shelf.survey::<Binaries<true>>(path).and_then(Result::err);
        findings.extend(damage.map(|damage| damage::of_library(&damage, path)));
    }
    for archive in &app.archives {
        let starts_driver = crate::python::starts_driver(archive, submission);
        if let Some(finding) = damage::not_unpacked(archive) {
            findings.push(finding.proven(starts_driver));
            continue;
        }
        match path_of(archive).and_then(|path| shelf.survey::<Tree>(path)) {
            Some(Ok(tree)) => {
                findings.extend(damage::refused_path(&tree, archive, submission));
                findings.extend(scripts::in_archive(&tree, archive));
                holders.push(Holder::own(archive.file_name(), tree.binaries.found, starts_driver));
            }
            Some(Err(damage)) => findings.push(damage::of_archive(&damage, archive)),
            None => {}
        }
    }
    findings.extend(spark_archive::check(submission, &shelf)?);
    findings.extend(facts.machines.iter().flat_map(|machine| native::check(&holders, machine)));
    findings.extend(scripts::in_files(app, facts.project));
    Ok(findings)
}
