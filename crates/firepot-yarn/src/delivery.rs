//! Spark's own files for the containers, and rewriting a submission so that Spark's client takes
//! its code from the store.

use std::path::Path;

use anyhow::Result;
use firepot_content::Blob;
use firepot_report::refuse;
use firepot_spark::{DeployMode, Language, Location, Resource, Submission};
use firepot_warm::container_files;

use crate::grouping::group_libraries;

const ARCHIVE_KEY: &str = "spark.yarn.archive";
pub(crate) const JARS_KEY: &str = "spark.yarn.jars";
const PYSPARK_VARIABLE: &str = "PYSPARK_ARCHIVES_PATH";

#[derive(Default)]
pub struct SparkFiles {
    /// If there is one, `jars` is empty.
    pub archive: Option<Resource>,
    pub jars: Vec<Resource>,
    /// pyspark and Py4J.
    pub python: Vec<Resource>,
}

impl SparkFiles {
    /// With Spark's precedence: `spark.yarn.archive`, `spark.yarn.jars`, the distribution's jars.
    pub fn of(submission: &Submission) -> Result<Self> {
        let Submission { settings, runtime, environment, .. } = submission;
        let mut files = Self::default();
        let jars_key =
            [JARS_KEY, "spark.yarn.jar"].into_iter().find(|key| settings.get(key).is_some());
        if let Some(archive) = settings.resources(ARCHIVE_KEY)?.pop() {
            if matches!(archive.location, Location::Node(_)) {
                refuse!("{ARCHIVE_KEY} cannot be a local: path"; "use {JARS_KEY}=local:/FOLDER/* for jars that every node has");
            }
            files.archive = Some(archive);
        } else if let Some(key) = jars_key {
            files.jars = settings.resources(key)?;
        } else {
            let name = format!("spark-{}-jars.tar", runtime.version);
            files.archive =
                Some(Location::Made(Blob::tar_of(name, container_files(runtime)?)).into());
        }
        if submission.app.language == Language::Python {
            files.python = match environment.get(PYSPARK_VARIABLE) {
                Some(list) => list
                    .split(',')
                    .map(|item| Ok(Resource::parse(item, &std::env::current_dir()?)))
                    .collect::<Result<_>>()?,
                None => runtime
                    .python_archives()
                    .into_iter()
                    .map(|path| Location::Client(path).into())
                    .collect(),
            };
            if files.python.is_empty() {
                refuse!("{} has no python/lib/pyspark.zip", runtime.home.display(); "use a Spark that includes PySpark");
            }
        }
        Ok(files)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Resource> {
        self.archive.iter_mut().chain(&mut self.jars).chain(&mut self.python)
    }

    /// Points Spark's client at these files.
    pub fn apply_to(&self, submission: &mut Submission) {
        match &self.archive {
            Some(archive) => submission.settings.derive(ARCHIVE_KEY, archive.to_string()),
            None => submission.settings.derive(JARS_KEY, Resource::join(&self.jars)),
        }
        if !self.python.is_empty() {
            submission.environment.set(PYSPARK_VARIABLE, Resource::join(&self.python));
        }
    }
}

/// For a driver on this machine: it reads the jars where they are, while `store` sends them to
/// the executors. `store` rewrites the resources that it is given to their stored copies.
pub(crate) fn split_for_client_driver<T>(
    submission: &mut Submission,
    store: impl FnOnce(Vec<&mut Resource>) -> Result<T>,
) -> Result<T> {
    debug_assert_eq!(submission.deploy_mode, DeployMode::Client);
    let mut spark = SparkFiles::of(submission)?;
    let mut for_executors = submission.app.clone();
    let has_libraries = !for_executors.libraries.is_empty();
    group_libraries(&mut for_executors)?;
    for_executors.jars.retain(|jar| !is_fetched_by_driver(jar));
    if has_libraries {
        // The driver serves the application's jar too, but executors would put that copy last.
        for_executors.jars.insert(0, for_executors.primary.clone());
    }
    let lists = for_executors
        .jars
        .iter_mut()
        .chain(&mut for_executors.library_archives)
        .chain(&mut for_executors.environment_archive)
        .chain(&mut for_executors.project_archive);
    let outcome = store(lists.chain(spark.all()).collect())?;

    spark.apply_to(submission);
    if !for_executors.jars.is_empty() {
        submission.settings.derive("spark.yarn.dist.jars", Resource::join(&for_executors.jars));
    }
    let app = &mut submission.app;
    (app.library_archives, app.project_archive) =
        (for_executors.library_archives, for_executors.project_archive);
    app.environment_archive = for_executors.environment_archive;
    app.list_libraries()?;
    for jar in app.jars.iter_mut().filter(|jar| !is_fetched_by_driver(jar)) {
        // As `local:`, Spark puts a jar on the driver's class path without uploading it.
        if let Some(path) = jar.blob()?.as_ref().and_then(Blob::path).map(Path::to_string_lossy) {
            *jar = Location::Node(path.into_owned()).into();
        }
    }
    Ok(outcome)
}

fn is_fetched_by_driver(jar: &Resource) -> bool {
    matches!(jar.location, Location::Remote(_))
}
