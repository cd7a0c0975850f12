//! The settings that start a job's containers sooner. They are Spark's own, so they hold under
//! Spark's client too.

use std::path::Path;

use anyhow::{Result, bail};
use firepot_content::{Blob, Cache, Digest};
use firepot_spark::{DeployMode, Location, Resource, Submission};
use firepot_warm::{CONTAINER_CLASS_PATH, FILE_NAME, SparkNames, Tuning, prepend_options};

pub(crate) const ARCHIVE_NAME: &str = "class-cache.tar";
const LINK: &str = "__firepot_classes__";
const CLASS_PATH_KEYS: [&str; 2] = ["spark.driver.extraClassPath", "spark.executor.extraClassPath"];

/// Each container's JVM, with the setting that takes firepot's options.
fn jvms(
    Submission { settings, runtime, deploy_mode, .. }: &Submission,
) -> [(&'static str, Tuning); 2] {
    let tuning = |role, variables| Tuning::of_role(role, variables, settings, runtime);
    let master = match deploy_mode {
        DeployMode::Cluster => {
            ("spark.driver.defaultJavaOptions", tuning("driver", "spark.yarn.appMasterEnv"))
        }
        DeployMode::Client => {
            ("spark.yarn.am.extraJavaOptions", tuning("yarn.am", "spark.yarn.appMasterEnv"))
        }
    };
    [master, ("spark.executor.defaultJavaOptions", tuning("executor", "spark.executorEnv"))]
}

/// What needs no class cache.
pub(crate) fn tune(submission: &mut Submission) {
    for (key, tuning) in jvms(submission) {
        prepend_options(&mut submission.settings, key, &tuning.for_compiler());
    }
    // The master doubles this while it waits for containers. Spark's 200 ms sleeps through the
    // answer of a cluster with many nodes, and this still asks just after one node's heartbeat.
    submission.settings.derive_if_unset("spark.yarn.scheduler.initial-allocation.interval", "35ms");
}

/// Fails, with the reason, if something must stay ahead of Spark's jars.
pub(crate) fn check_precedence(submission: &Submission, key: &Digest, cache: &Cache) -> Result<()> {
    let Submission { settings, app, runtime, .. } = submission;
    jvms(submission).iter().try_for_each(|(_, tuning)| tuning.allows_cache())?;
    let others = [
        "spark.driver.defaultExtraClassPath",
        "spark.executor.defaultExtraClassPath",
        "spark.executorEnv.CLASSPATH",
    ];
    let is_set = |key: &&&str| settings.get(key).is_some_and(|value| !value.is_empty());
    if let Some(key) = CLASS_PATH_KEYS.iter().chain(&others).find(is_set) {
        bail!("{key} is set, and firepot cannot see what it holds on the nodes");
    } else if settings.boolean("spark.yarn.user.classpath.first")? == Some(true) {
        bail!("spark.yarn.user.classpath.first puts the job's jars ahead of Spark's");
    }
    // The working folder is on the class path.
    let mut placed = app.files.iter().chain(&app.archives).peekable();
    if placed.peek().is_some() {
        let names = SparkNames::remembered(key, runtime, cache)?;
        placed.try_for_each(|file| names.allow_name(&file.link_name()))?;
    }
    Ok(())
}

pub(crate) fn archive(class_cache: &Path) -> Result<Blob> {
    Blob::tar(ARCHIVE_NAME, [(FILE_NAME.to_owned(), class_cache.to_owned())])
}

pub(crate) fn use_class_cache(submission: &mut Submission, path: &Path) -> Result<()> {
    for (key, tuning) in jvms(submission) {
        let options = tuning.for_cache(&format!("{LINK}/{FILE_NAME}"));
        prepend_options(&mut submission.settings, key, &options);
    }
    // In client mode, the driver's is the ApplicationMaster's.
    CLASS_PATH_KEYS.iter().for_each(|key| submission.settings.derive(key, CONTAINER_CLASS_PATH));
    let location = Location::Made(archive(path)?);
    submission.app.library_archives.push(Resource { location, alias: Some(LINK.to_owned()) });
    Ok(())
}
