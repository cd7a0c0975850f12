//! What a driver's pod expects to find in its image.

use std::path::Path;

use firepot_spark::{DeployMode, Language, Location, Resource, Submission};

use super::{Image, is_mounted};
use crate::Finding;

const USUAL_WORKING_FOLDER: &str = "/opt/spark/work-dir";
/// Their user's home is `/nonexistent`.
const OFFICIAL: [&str; 2] = ["docker.io/apache/spark", "docker.io/library/spark"];

pub struct ImageFiles<'a> {
    /// Whether the image may have something at that path.
    pub has: &'a dyn Fn(&str) -> bool,
    pub working_folder: &'a str,
    /// Of its user, unless that is root or has no entry in `/etc/passwd`.
    pub home: Option<String>,
}

/// Whether there is anything that reading the image would decide.
pub fn needs_image_files(submission: &Submission) -> bool {
    submission.deploy_mode == DeployMode::Cluster
        && (resolves_in_home(submission) || !in_image(submission).is_empty())
}

pub(super) fn check(
    submission: &Submission,
    image: Option<&Image>,
    files: Option<&ImageFiles>,
) -> Vec<Finding> {
    if !needs_image_files(submission) {
        return Vec::new();
    }
    let judge = |used| judge(used, submission, files);
    in_image(submission)
        .into_iter()
        .filter_map(judge)
        .chain(ivy_home(submission, image, files))
        .collect()
}

struct Used<'a> {
    path: &'a str,
    resource: &'a Resource,
    /// Whether the driver copies it into its working folder as it starts.
    is_copied: bool,
}

fn in_image(Submission { app, settings, runtime, .. }: &Submission) -> Vec<Used<'_>> {
    let copies = runtime.line >= (3, 4);
    let schemes = settings.list("spark.kubernetes.jars.avoidDownloadSchemes");
    let spares_jars =
        runtime.line >= (4, 0) && (schemes.contains(&"local") || schemes.contains(&"*"));
    let copies_jars = copies && !spares_jars;
    let others = app.files.iter().chain(&app.archives).chain(&app.py_files);
    let all = [(&app.primary, copies_jars && app.language == Language::Jvm)]
        .into_iter()
        .chain(app.jars.iter().map(|jar| (jar, copies_jars)))
        .chain(others.map(|file| (file, copies)));
    let used = all.filter_map(|(resource, is_copied)| match &resource.location {
        Location::Node(path) if path.starts_with('/') => Some(Used { path, resource, is_copied }),
        _ => None,
    });
    used.collect()
}

fn judge(
    Used { path, resource, is_copied }: Used,
    submission: &Submission,
    files: Option<&ImageFiles>,
) -> Option<Finding> {
    let Submission { app, settings, .. } = submission;
    if files.is_some_and(|files| !(files.has)(path)) && !is_mounted(path.as_ref(), settings) {
        let finding = Finding::new(
            "not-in-image",
            format!("the image has no {path}"),
            "correct the path or add the file to the image; for a file on this machine, leave out `local://`",
        );
        let is_needed = is_copied || std::ptr::eq(resource, &app.primary);
        return Some(
            finding.because("`local:` means a file that each pod has already").proven(is_needed),
        );
    }
    let folder = files.map_or(USUAL_WORKING_FOLDER, |files| files.working_folder);
    if !is_copied || Path::new(folder).join(resource.link_name()) != Path::new(path) {
        return None;
    }
    let finding = Finding::new(
        "overwritten-in-image",
        format!("the driver deletes {path} before it can use it"),
        format!("keep it outside {folder}, or in a folder below it"),
    );
    let is_certain =
        files.is_some() && settings.get("spark.kubernetes.driver.podTemplateFile").is_none();
    let evidence =
        "Spark copies it into the working folder, where it already is, and clears the place first";
    Some(finding.because(evidence).proven(is_certain))
}

fn resolves_in_home(Submission { settings, .. }: &Submission) -> bool {
    let moves_home = |text: &str| text.contains("-Divy.") || text.contains("-Duser.home");
    !settings.list("spark.jars.packages").is_empty()
        && settings.get("spark.jars.ivy").is_none()
        && !settings.iter().any(|(_, setting)| moves_home(&setting.value))
}

fn ivy_home(
    submission: &Submission,
    image: Option<&Image>,
    files: Option<&ImageFiles>,
) -> Option<Finding> {
    let is_official =
        |image: &Image| OFFICIAL.contains(&image.name.split([':', '@']).next().unwrap_or_default());
    let home = match files {
        Some(files) => {
            files.home.as_deref().filter(|home| !(files.has)(home) && !home.starts_with("/tmp/"))?
        }
        None => image.is_some_and(is_official).then_some("/nonexistent")?,
    };
    let finding = Finding::new(
        "no-ivy-home",
        "the driver's pod has nowhere to put --packages",
        "set spark.jars.ivy=/tmp/ivy, or let `firepot run` put the jars in the image",
    );
    let finding =
        finding.because(format!("Ivy writes under the user's home, and the image has no {home}"));
    let is_homeless =
        resolves_in_home(submission) && !is_mounted(home.as_ref(), &submission.settings);
    is_homeless.then(|| finding.proven(files.is_some()))
}
