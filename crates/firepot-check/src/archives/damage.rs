//! Jars and archives that cannot be opened, or that Spark will not unpack.

use std::path::Path;

use firepot_report::bytes;
use firepot_spark::{Master, Resource, Submission};

use super::format::Format;
use super::members::Damage;
use super::tree::Tree;
use crate::Finding;

const PACKED_OTHERWISE: [&str; 12] =
    ["zst", "tzst", "xz", "txz", "bz2", "tbz2", "lz4", "7z", "rar", "gz", "conda", "whl"];

/// `is_needed` says that the job cannot start without opening it.
fn finding(damage: &Damage, name: &str, is_needed: bool) -> Finding {
    match damage {
        Damage::Whole(why) | Damage::Part(why) => Finding::new(
            "archive-damaged",
            format!("{name} is damaged"),
            "build, copy or download it again, under the suffix of its real format",
        )
        .because(why)
        .proven(is_needed && matches!(damage, Damage::Whole(_))),
        Damage::Inflates(to, from) => Finding::new(
            "archive-inflates",
            format!("{name} inflates beyond reason, and was not checked"),
            "find out where it came from, and leave out any huge file of padding",
        )
        .because(format!("its {} unpack to {} or more", bytes(*from), bytes(*to))),
    }
}

pub(super) fn of_application(damage: &Damage, submission: &Submission) -> Finding {
    let Submission { app, settings, .. } = submission;
    let has_other_code = !app.jars.is_empty()
        || !app.libraries.is_empty()
        || ["spark.jars.packages", "spark.driver.extraClassPath"]
            .iter()
            .any(|key| settings.get(key).is_some());
    let may_be_elsewhere = |main: &String| has_other_code || main.starts_with("org.apache.spark.");
    finding(
        damage,
        &app.primary.file_name(),
        !app.main_class.as_ref().is_some_and(may_be_elsewhere),
    )
}

/// Java and Python pass over what they cannot open, so the job may do without it.
pub(super) fn of_library(damage: &Damage, path: &Path) -> Finding {
    finding(damage, &path.display().to_string(), false)
}

pub(super) fn of_archive(damage: &Damage, archive: &Resource) -> Finding {
    finding(damage, &archive.file_name(), true)
}

/// A file that is plainly no archive was meant to arrive as it is.
pub(super) fn not_unpacked(archive: &Resource) -> Option<Finding> {
    let name = archive.file_name();
    let suffix = name.rsplit_once('.')?.1.to_lowercase();
    (Format::unpacked_as(&name).is_none() && PACKED_OTHERWISE.contains(&&*suffix)).then(|| {
        Finding::new(
            "archive-not-unpacked",
            format!("{name} will be copied, not unpacked"),
            "pack it as a .tar.gz, or pass it in --files if the job opens it itself",
        )
        .because("Spark and YARN unpack only .tar.gz, .tgz, .tar, .zip and .jar")
    })
}

pub(super) fn refused_path(tree: &Tree, archive: &Resource, job: &Submission) -> Option<Finding> {
    let name = archive.file_name();
    let is_unpacked_by_java =
        Format::unpacked_as(&name) == Some(Format::Tar) && job.master != Master::Yarn;
    let (path, fix) = match &tree.escaping {
        Some(path) => (&**path, "pack it from inside the folder that holds its files"),
        None if tree.has_own_root && is_unpacked_by_java => ("./", "pack it as a .tar.gz"),
        None => return None,
    };
    let finding = Finding::new("archive-path-refused", format!("Spark cannot unpack {name}"), fix);
    let why = format!("its entry `{path}` does not lie inside the folder that it is unpacked to");
    Some(finding.because(why).proven(true))
}
