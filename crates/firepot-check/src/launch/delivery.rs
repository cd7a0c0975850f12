//! Files that have no way to the cluster, or go to a disk that only this machine has.

use std::path::{Path, PathBuf};

use firepot_spark::{DeployMode, Location, Master, Resource, Submission, Url};

use super::Facts;
use super::shared_paths::is_shared;
use crate::Finding;

const STORE: &str = "spark.firepot.store";
const UPLOAD_PATH: &str = "spark.kubernetes.file.upload.path";
const STAGING: &str = "spark.yarn.stagingDir";
const LARGEST_SECRET: u64 = 1 << 20;

pub(super) fn check(submission: &Submission, facts: &Facts) -> Vec<Finding> {
    let is_open = submission.deploy_mode == DeployMode::Cluster && !facts.is_delivery_settled;
    let unshipped = match submission.master {
        Master::Kubernetes if is_open => for_pods(submission),
        Master::Standalone if is_open => for_workers(submission),
        _ => None,
    };
    unshipped.into_iter().chain(local_staging(submission, facts)).collect()
}

fn path_here(resource: &Resource) -> Option<&Path> {
    match &resource.location {
        Location::Client(path) if path.is_file() => Some(path),
        _ => None,
    }
}

fn code_here(Submission { app, .. }: &Submission) -> impl Iterator<Item = &Path> {
    [&app.primary].into_iter().chain(&app.jars).chain(&app.py_files).filter_map(path_here)
}

fn files_here(Submission { app, .. }: &Submission) -> impl Iterator<Item = &Path> {
    app.files.iter().chain(&app.archives).filter_map(path_here)
}

fn for_pods(submission: &Submission) -> Option<Finding> {
    let settings = &submission.settings;
    if settings.get(UPLOAD_PATH).is_some() {
        return None;
    }
    let has_secrets = matches!(submission.asks_for_sparks_client(), Ok(None));
    let fits = |path: &Path| path.metadata().is_ok_and(|file| file.len() <= LARGEST_SECRET);
    let path = (code_here(submission).find(|_| settings.get(STORE).is_none()))
        .or(files_here(submission).find(|path| !has_secrets || !fits(path)))?;
    let finding = Finding::new(
        "no-way-to-ship",
        format!("{} is on this machine, where pods cannot read it", path.display()),
        format!(
            "set {UPLOAD_PATH} to an s3a: or hdfs: URL, or write local:///PATH for a file in the image"
        ),
    );
    Some(finding.because(format!("{UPLOAD_PATH} is not set")).proven(true))
}

fn for_workers(submission: &Submission) -> Option<Finding> {
    let mut paths = code_here(submission).chain(files_here(submission));
    let path = paths
        .find(|path| submission.settings.get(STORE).is_none() && !is_shared(path, submission))?;
    let finding = Finding::new(
        "no-way-to-ship",
        format!("{} is on this machine, but a worker will look for it on its own", path.display()),
        format!("set {STORE} to storage that the workers can read, or use --deploy-mode client"),
    );
    Some(finding.because("in cluster mode, Spark uploads nothing to a standalone master"))
}

fn local_staging(submission: &Submission, facts: &Facts) -> Vec<Finding> {
    let settings = &submission.settings;
    let local = |text: &str, is_bare_local: bool| match Url::parse(text) {
        Some(url) => (url.scheme == "file").then(|| PathBuf::from(url.path)),
        None => std::path::absolute(text).ok().filter(|_| is_bare_local),
    };
    let of_key = |key, is_bare_local| Some((key, local(settings.get(key)?, is_bare_local)?));
    let is_cluster = submission.deploy_mode == DeployMode::Cluster;
    let places = match submission.master {
        Master::Yarn => {
            let has_no_hdfs =
                facts.default_file_system.as_ref().is_some_and(|url| url.scheme == "file");
            let home = (submission.environment.path("HOME"))
                .filter(|_| has_no_hdfs && settings.get(STAGING).is_none());
            let staging = of_key(STAGING, has_no_hdfs).or(home.map(|home| ("fs.defaultFS", home)));
            vec![staging, of_key(STORE, true)]
        }
        Master::Kubernetes if is_cluster => {
            let uploads = files_here(submission).next().is_some()
                || !facts.is_delivery_settled && code_here(submission).next().is_some();
            vec![of_key(UPLOAD_PATH, false).filter(|_| uploads)]
        }
        Master::Standalone if is_cluster => vec![of_key(STORE, true)],
        _ => Vec::new(),
    };
    let unshared = places.into_iter().flatten().filter(|(_, path)| !is_shared(path, submission));
    let report = |(key, path): (&str, PathBuf)| {
        Finding::new(
            "local-staging",
            "the job's files go to this machine's disk, where other nodes cannot fetch them",
            format!("set {key} to an hdfs: or s3a: URL"),
        )
        .because(format!("{key} leads to {}", path.display()))
    };
    unshared.map(report).collect()
}
