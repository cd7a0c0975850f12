//! Imports that the driver must make and cannot.

use firepot_python::is_standard_module;
use firepot_spark::{DeployMode, Location, Master, Submission};

use super::interpreter::Interpreter;
use super::trace::{Need, Trace};
use super::{Facts, installed};
use crate::Finding;
use crate::archives::shelf::Shelf;

impl Need {
    fn top(&self) -> &str {
        self.module.split('.').next().unwrap_or_default()
    }
}

pub(super) fn check(
    trace: &Trace,
    driver: &Interpreter,
    submission: &Submission,
    facts: &Facts,
    shelf: &Shelf,
) -> Vec<Finding> {
    let app = &submission.app;
    // Spark's folder of files joins the path as soon as any module starts a context.
    let is_beside = |need: &&Need| {
        let mut names = app.files.iter().chain(&app.archives).chain([&app.primary]);
        names.any(|file| file.link_name().split('.').next() == Some(need.top()))
    };
    let needs = Vec::from_iter(trace.needs.iter().filter(|need| !is_beside(need)));
    if trace.is_partial || needs.is_empty() {
        return Vec::new();
    }
    let tops = Vec::from_iter(needs.iter().map(|need| need.top()));
    let lacking = lacking(driver, &tops, submission, shelf);
    // An image may add to the path by its own variables.
    let is_certain = lacking.is_some()
        && (submission.master != Master::Kubernetes
            || submission.deploy_mode == DeployMode::Client);
    let suspects = needs
        .into_iter()
        .filter(|need| lacking.as_ref().is_none_or(|all| all.contains(&need.top())));
    let mut findings = Vec::<Finding>::new();
    for need in suspects {
        let known = misplaced(need).or_else(|| left_behind(need, submission));
        let Some(finding) = known.or_else(|| lacking.as_ref().and(absent(need, driver, facts)))
        else {
            continue;
        };
        let evidence = format!("{} imports {}", need.site, need.module);
        match findings.iter_mut().find(|earlier| earlier.code == finding.code) {
            Some(earlier) if earlier.evidence.len() < 8 => earlier.evidence.push(evidence),
            Some(_) => {}
            None => findings.push(finding.because(evidence).proven(is_certain)),
        }
    }
    findings
}

/// `None` unless all that the interpreter can import is known.
fn lacking<'a>(
    driver: &Interpreter,
    modules: &[&'a str],
    submission: &Submission,
    shelf: &Shelf,
) -> Option<Vec<&'a str>> {
    let Submission { environment, settings, .. } = submission;
    match driver {
        Interpreter::Here(python, _) => installed::lacks(python, modules, environment, shelf),
        Interpreter::Packed(_, packed) => {
            let has_more = packed.is_open
                || environment.get("PYTHONPATH").is_some()
                || settings.iter().any(|(key, _)| key.ends_with(".PYTHONPATH"));
            let lacks = |name: &&str| !is_standard_module(name) && !packed.modules.contains(*name);
            (!has_more).then(|| modules.iter().copied().filter(lacks).collect())
        }
        Interpreter::Unknown(_) => None,
    }
}

fn misplaced(need: &Need) -> Option<Finding> {
    let (zip, file) = need.misplaced.as_ref()?;
    let top = need.top();
    let finding = Finding::new(
        "python-zip-layout",
        format!("{zip} does not have `{}` at its root, where Python looks", need.module),
        format!("zip it from the folder that holds {top}, as in `zip -r {zip} {top}*`"),
    );
    Some(finding.because(format!("it has {file}")))
}

/// A module beside the script, which only a driver on this machine would see.
fn left_behind(need: &Need, submission: &Submission) -> Option<Finding> {
    let Location::Client(script) = &submission.app.primary.location else { return None };
    let top = Some(need.top()).filter(|top| *top == need.module && !is_standard_module(top))?;
    let (name, fix) = if script.with_file_name(format!("{top}.py")).is_file() {
        (format!("{top}.py"), format!("pass --py-files {top}.py"))
    } else if script.with_file_name(top).join("__init__.py").is_file() {
        (format!("{top}/"), format!("run `zip -r {top}.zip {top}` and pass --py-files {top}.zip"))
    } else {
        return None;
    };
    let message = format!("{name} lies beside the script, but is not shipped with it");
    Some(Finding::new("python-import-missing", message, fix + ", or use `firepot run`"))
}

fn absent(need: &Need, driver: &Interpreter, facts: &Facts) -> Option<Finding> {
    let (place, fix) = match driver {
        Interpreter::Packed(archive, _) => {
            (archive.clone(), format!("install its package and pack {archive} again"))
        }
        Interpreter::Here(python, _) if facts.project.is_some() => (
            python.display().to_string(),
            "list its package in requirements.txt or pyproject.toml, and let firepot choose the Python".to_owned(),
        ),
        Interpreter::Here(python, _) => (
            python.display().to_string(),
            "install its package for that Python, or pass your own code in --py-files".to_owned(),
        ),
        Interpreter::Unknown(_) => return None,
    };
    let message = format!("neither the shipped code nor {place} has the module `{}`", need.module);
    Some(Finding::new("python-import-missing", message, fix))
}
