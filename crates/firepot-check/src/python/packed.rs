//! A Python that is to come from an archive in the working folder.

use firepot_spark::{Master, Submission};

use super::Facts;
use super::choice::{Choice, is_personal};
use super::interpreter::{Interpreter, SHIP_ONE};
use super::prefixes::{Environment, Prefixes, Resolved};
use crate::Finding;
use crate::archives::format::Format;
use crate::archives::shelf::{Shelf, path_of};
use crate::archives::tree::Tree;

/// The error is a fault that keeps it from starting; lesser ones join `findings`.
pub(super) fn find(
    choice: &Choice,
    submission: &Submission,
    facts: &Facts,
    shelf: &Shelf,
    findings: &mut Vec<Finding>,
) -> Result<Interpreter, Finding> {
    const UNKNOWN: Result<Interpreter, Finding> = Ok(Interpreter::Unknown(None));
    let Some((link, path)) = choice.in_working_folder() else { return UNKNOWN };
    let Some(archive) = submission.app.archives.iter().find(|it| it.link_name() == link) else {
        return no_such_archive(choice, link, submission).map_or(UNKNOWN, Err);
    };
    // The rules on archives report one that cannot be unpacked.
    let name = archive.file_name();
    let Some(format) = Format::unpacked_as(&name) else { return UNKNOWN };
    let Some(Ok(Tree { python: prefixes, .. })) = path_of(archive).and_then(|it| shelf.survey(it))
    else {
        return UNKNOWN;
    };
    let resolved = prefixes.resolve(path);
    if let Resolved::Missing = resolved {
        return Err(no_such_file(&name, link, path, &prefixes).proven(choice.is_driver));
    } else if let Some(loss) = loss_in_unpacking(format, &resolved, submission) {
        let message = format!("{path} will not run once {name} is unpacked");
        let finding = Finding::new("python-environment-format", message, "pack it as a .tar.gz");
        return Err(finding.because(loss).proven(choice.is_driver));
    }
    let environment = prefixes.environment(path);
    if let Some(why) = reliance_on_builder(&resolved, environment, facts.minor) {
        let message = format!("{name} works only where it was made");
        return Err(Finding::new("python-environment-not-portable", message, SHIP_ONE).because(why));
    }
    let Some(environment) = environment else { return UNKNOWN };
    findings.extend(environment.editable.as_ref().map(|file| {
        Finding::new(
            "python-editable-install",
            format!("{name} only points to the code of one of its packages"),
            "install that package without -e and pack again, or pack with `firepot env --prefix`, which builds it in",
        )
        .because(format!("{file} names a folder outside the archive"))
    }));
    Ok(Interpreter::Packed(name, environment.clone()))
}

fn no_such_archive(choice: &Choice, link: &str, submission: &Submission) -> Option<Finding> {
    let Submission { app, master, .. } = submission;
    // An image may have it in its working folder, and names like `__spark_libs__` are not the user's.
    if link.starts_with("__")
        || *master == Master::Kubernetes && app.archives.is_empty()
        || app.files.iter().chain(&app.py_files).any(|folder| folder.link_name() == link)
    {
        return None;
    }
    let fix = match app.archives.first() {
        Some(archive) => {
            format!("name the archive so, as in --archives {}#{link}", archive.file_name())
        }
        None => format!("pass the environment as --archives FILE.tar.gz#{link}"),
    };
    let message = format!(
        "no archive is unpacked as `{link}`, where {} would look for Python",
        choice.role()
    );
    let finding = Finding::new("python-not-in-archive", message, fix);
    let others = app
        .archives
        .iter()
        .map(|it| format!("{} is unpacked as `{}`", it.file_name(), it.link_name()));
    Some(others.fold(finding, Finding::because).proven(choice.is_driver && *master == Master::Yarn))
}

fn no_such_file(name: &str, link: &str, path: &str, prefixes: &Prefixes) -> Finding {
    let works = |other: &&String| !matches!(prefixes.resolve(other), Resolved::Missing);
    let fix = match prefixes.interpreters().filter(works).min_by_key(|other| other.len()) {
        Some(other) => format!("use ./{link}/{other}, which it has"),
        None => SHIP_ONE.to_owned(),
    };
    Finding::new("python-not-in-archive", format!("{name} has no {path}"), fix)
}

fn loss_in_unpacking(format: Format, python: &Resolved, job: &Submission) -> Option<&'static str> {
    let is_link = matches!(python, Resolved::Outside(_) | Resolved::File { is_through_link: true });
    // YARN makes every file executable.
    let loses_modes = matches!(python, Resolved::File { .. }) && job.master != Master::Yarn;
    match format {
        Format::Zip if is_link => {
            Some("it is reached by a link, which a zip's unpacker makes a plain file")
        }
        Format::Zip if loses_modes && job.runtime.line < (4, 0) => {
            Some("Spark 3 drops a zip's execute bits")
        }
        Format::Tar if loses_modes => Some("Spark drops a .tar's execute bits"),
        _ => None,
    }
}

/// A Python in a system folder is taken to be on the nodes too, unless their image is known.
fn reliance_on_builder(
    python: &Resolved,
    environment: Option<&Environment>,
    of_image: Option<u64>,
) -> Option<String> {
    if let Resolved::Outside(target) = python
        && (is_personal(target) || target.starts_with(".."))
    {
        return Some(format!("its interpreter is a link to {target}"));
    }
    let environment = environment.filter(|it| !it.has_standard_library)?;
    let other = environment.minor.zip(of_image).filter(|(own, theirs)| own != theirs);
    match (&environment.home, python, other) {
        (Some(home), Resolved::File { .. }, _) if is_personal(home) => {
            Some(format!("it has no standard library, and takes that of the Python in {home}"))
        }
        (None, Resolved::File { .. }, _) => Some("it has no standard library".to_owned()),
        (.., Some((own, theirs))) => {
            Some(format!("it needs a Python 3.{own} outside it, but the image has 3.{theirs}"))
        }
        _ => None,
    }
}
