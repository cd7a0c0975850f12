//! Giving drivers and workers a pyspark that has byte code. Without it they only start later.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use firepot_content::{Blob, Digest, Effort, gzip, list_folder};
use firepot_environment::Compiler;
use firepot_spark::{DeployMode, Language, Location, Resource, Submission};

use super::WarmStart;
use crate::Firepot;

const LINK: &str = "__firepot_pyspark__";
const ARCHIVE_NAME: &str = "pyspark-compiled.tar.gz";
const IN_HOME: &str = "python/lib/pyspark.zip";

impl Firepot {
    /// For a driver on this machine, once its Python is chosen.
    pub(crate) fn warm_python(&self, submission: &mut Submission, warm: &WarmStart) {
        let is_here = submission.deploy_mode == DeployMode::Client;
        if warm.is_on && is_here && submission.app.language == Language::Python {
            let _ = self.compile_pyspark_here(submission);
        }
    }

    /// Spark puts the zip in `SPARK_HOME` before all else. So the driver gets a home of links, in
    /// which that is a folder.
    fn compile_pyspark_here(&self, submission: &mut Submission) -> Result<()> {
        let Submission { runtime, settings, environment, .. } = submission;
        let zips = runtime.python_archives();
        let named = [
            settings.get("spark.pyspark.driver.python"),
            settings.get("spark.pyspark.python"),
            environment.get("PYSPARK_DRIVER_PYTHON"),
            environment.get("PYSPARK_PYTHON"),
        ];
        let compiler = Compiler::Installed(which::which(
            named.into_iter().flatten().next().unwrap_or("python3"),
        )?);
        let key = Digest::of_key(&(compiler.key(&zips, &self.cache)?, list_folder(&runtime.home)));
        let make = |home: &Path| {
            compiler.pyspark(&zips, &home.join(IN_HOME), &self.cache)?;
            for folder in Path::new(IN_HOME).ancestors().skip(1) {
                for real in list_folder(&runtime.home.join(folder)) {
                    let link = home.join(real.strip_prefix(&runtime.home)?);
                    if !link.exists() {
                        symlink(real, link)?;
                    }
                }
            }
            Ok(())
        };
        environment
            .set_path("SPARK_HOME", &self.cache.entry(&format!("home-of-links-{key}"), make)?);
        Ok(())
    }

    /// `minor` is that of the job's environment. Without one, the nodes likely have this machine's.
    pub(super) fn ship_compiled_pyspark(
        &self,
        submission: &mut Submission,
        minor: Option<u64>,
    ) -> Result<()> {
        let Submission { app, settings, environment, runtime, .. } = submission;
        anyhow::ensure!(
            environment.get("PYSPARK_ARCHIVES_PATH").is_none(),
            "the user chose a pyspark"
        );
        let named = settings.get("spark.pyspark.python").or(environment.get("PYSPARK_PYTHON"));
        let installed =
            || which::which(named.unwrap_or("/usr/bin/python3")).map(Compiler::Installed);
        let compiler =
            minor.map(Compiler::Fetched).or_else(|| installed().ok()).context("no Python")?;
        let zips = runtime.python_archives();
        let make = |entry: &Path| {
            let scratch = self.cache.scratch()?;
            let tar = Blob::tar_of("", compiler.pyspark(&zips, scratch.path(), &self.cache)?);
            Ok(gzip(Effort::Compress, &mut fs::File::create(entry.join(ARCHIVE_NAME))?, |out| {
                tar.write_to(out)
            })?)
        };
        let entry =
            self.cache.entry(&format!("pyspark-{}", compiler.key(&zips, &self.cache)?), make)?;
        let location = Location::Client(entry.join(ARCHIVE_NAME));
        app.library_archives.push(Resource { location, alias: Some(LINK.to_owned()) });
        for key in ["spark.yarn.appMasterEnv.PYTHONPATH", "spark.executorEnv.PYTHONPATH"] {
            let own = settings.get(key).map(|path| format!("{path}<CPS>")).unwrap_or_default();
            settings.derive(key, format!("{own}{{{{PWD}}}}/{LINK}"));
        }
        Ok(())
    }
}
