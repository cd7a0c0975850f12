//! Spark's JVM on this machine, for a job on Kubernetes: its driver, or Spark's own client.

use std::path::PathBuf;

use anyhow::Result;
use firepot_content::list_folder;
use firepot_jvm::jar_for_long_class_path;
use firepot_runtime::find_spark;
use firepot_spark::{Location, Resource, Submission, Wanted};

use crate::Firepot;
use crate::pods::S3_ARTIFACT;
use crate::prepare::Prepared;

const CLASS_PATH: &str = "SPARK_DIST_CLASSPATH";

impl Firepot {
    /// Gives it what the pods have in their image: a whole Spark, the
    /// connectors, and for a driver the code.
    pub(crate) fn equip_client(&self, prepared: &mut Prepared) -> Result<()> {
        let Submission { app, settings, runtime, environment, .. } = &mut prepared.submission;
        let wanted = Wanted { scala: Some(runtime.scala.clone()), ..Wanted::default() };
        *runtime = find_spark(
            &wanted,
            Some(&runtime.version),
            &prepared.folder,
            &prepared.config.environment,
            &self.cache,
        )?;
        environment.set_path("SPARK_HOME", &runtime.home);

        let mut connectors = prepared.connectors_in_image.clone();
        let is_on_s3 = |file: &Resource| matches!(&file.location, Location::Remote(url) if url.scheme == "s3a");
        let reads_s3 = app.files.iter().chain(&app.archives).any(is_on_s3)
            || app.code().any(|code| is_on_s3(code));
        let given = [environment.get(CLASS_PATH), settings.get("spark.driver.extraClassPath")];
        if reads_s3 && !given.iter().flatten().any(|class_path| has_s3(class_path)) {
            connectors.push("s3".to_owned());
        }
        let jars = self.connector_jars(
            &connectors,
            &prepared.settings_as_given,
            environment,
            runtime,
            None,
        )?;
        let paths = prepared.driver_class_path.iter().chain(&jars);
        let mut paths = Vec::from_iter(paths.map(|path| path.display().to_string()));
        if let Some(jar) = jar_for_long_class_path(&paths)? {
            paths = vec![self.cache.keep(jar)?.display().to_string()];
        }
        paths.extend(environment.path(CLASS_PATH).map(|path| path.display().to_string()));
        environment.set(CLASS_PATH, paths.join(":"));
        Ok(())
    }
}

/// Whether a class path on this machine has S3A.
fn has_s3(class_path: &str) -> bool {
    let mut jars = class_path.split(':').flat_map(|entry| match entry.strip_suffix('*') {
        Some(folder) => list_folder(folder.as_ref()),
        None => vec![PathBuf::from(entry)],
    });
    jars.any(|jar| jar.file_name().unwrap_or_default().to_string_lossy().contains(S3_ARTIFACT))
}
