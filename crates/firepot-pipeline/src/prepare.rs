//! From a request to a submission: build, choose the Spark, settle the settings.

use std::path::PathBuf;

use anyhow::Result;
use firepot_python::PythonProject;
use firepot_report::refuse;
use firepot_runtime::{find_java, find_python, find_spark};
use firepot_spark::{
    Location, Master, PYTHON_PROJECT_LINK, Resource, Settings, Submission, Wanted,
};

use crate::config::Config;
use crate::outcome::{AppSummary, Outcome, Phase};
use crate::project::Project;
use crate::{Firepot, Request};

pub(crate) struct Prepared {
    pub submission: Submission,
    pub python: Option<PythonProject>,
    pub outcome: Outcome,
    folder: PathBuf,
    config: Config,
    wanted: Wanted,
}

impl Firepot {
    pub(crate) fn prepare(&self, request: &Request) -> Result<Prepared> {
        let mut outcome = Outcome::begin();
        let project = Project::find(&request.path, request.main.as_deref())?;
        let config = project.config(request.target.as_deref())?;
        check_before_building(&config, request)?;
        let mut built = project.build(request, &config, &self.cache)?;
        outcome.build_reused = built.is_reused;
        outcome.end_phase(Phase::Build);

        if let Some(version) = &config.runtime.python {
            built.wanted.python = Wanted::release(version).filter(|_| version.starts_with("3."));
            if built.wanted.python.is_none() {
                refuse!("`{version}` in firepot.toml is not a Python version"; "write it as \"3.11\"");
            }
        }
        let mut environment = config.environment.clone();
        let runtime = find_spark(
            &built.wanted,
            config.runtime.spark.as_deref(),
            &project.folder,
            &environment,
            &self.cache,
        )?;
        environment.enter_spark(&runtime.home, &runtime.scala)?;
        let mut settings = Settings::layered(&environment, &config.settings, &request.options)?;
        if built.python.is_some() {
            settings.derive_if_unset(
                "spark.app.name",
                project.path.file_name().unwrap_or_default().to_string_lossy(),
            );
        }
        built.app.args = request.app_args.clone();
        built.app.libraries = built.dependencies.libraries(&runtime);
        let mut submission = Submission::new(built.app, settings, environment, runtime)?;
        submission.proxy_user = request.options.flag("proxy-user").map(String::from);
        submission.app.rename_clashing_jars()?;
        if let Some(python) = &mut built.python {
            python.withhold(&run_files(&submission, &config, request));
        }
        outcome.app = Some(AppSummary::of(built.main, &submission, built.python.as_ref()));
        outcome.end_phase(Phase::Runtime);
        Ok(Prepared {
            submission,
            python: built.python,
            outcome,
            folder: project.folder,
            config,
            wanted: built.wanted,
        })
    }

    /// For executors that cannot see the project's folder.
    pub(crate) fn pack_python(&self, prepared: &mut Prepared) -> Result<()> {
        if let Some(project) = &prepared.python {
            let location = Location::Client(project.archive(&self.cache)?);
            prepared.submission.app.project_archive =
                Some(Resource { location, alias: Some(PYTHON_PROJECT_LINK.to_owned()) });
            prepared.outcome.end_phase(Phase::Build);
        }
        Ok(())
    }

    /// Chooses the Python for a driver on this machine, unless the user has.
    pub(crate) fn choose_python(&self, prepared: &mut Prepared) -> Result<()> {
        let Submission { settings, environment, runtime, master, .. } = &mut prepared.submission;
        let is_chosen = ["spark.pyspark.python", "spark.pyspark.driver.python"]
            .iter()
            .any(|key| settings.get(key).is_some())
            || ["PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON"]
                .iter()
                .any(|name| environment.get(name).is_some());
        if !is_chosen {
            let python =
                find_python(&prepared.wanted, runtime, &prepared.folder, environment, &self.cache)?;
            // The nodes of a cluster have their own.
            environment.set_path(
                if *master == Master::Local { "PYSPARK_PYTHON" } else { "PYSPARK_DRIVER_PYTHON" },
                &python,
            );
        }
        Ok(())
    }

    /// The JVM for a driver or Spark's client on this machine.
    pub(crate) fn choose_java(&self, prepared: &Prepared) -> Result<PathBuf> {
        let Submission { runtime, environment, .. } = &prepared.submission;
        let supported = runtime.java_versions();
        let mut versions = prepared.wanted.minimum_java.max(*supported.start())..=*supported.end();
        if let Some(text) = &prepared.config.runtime.java {
            versions = match text
                .trim_start_matches("1.")
                .parse()
                .ok()
                .filter(|version| versions.contains(version))
            {
                Some(version) => version..=version,
                None => refuse!(
                    "firepot.toml asks for Java `{text}`, which cannot run this application on Spark {}", runtime.version;
                    "set `java = \"{}\"` under [runtime], or leave it out", versions.start()
                ),
            };
        }
        find_java(versions, false, environment, &self.cache)
    }
}

/// A mistyped master or file should not cost a build first.
fn check_before_building(config: &Config, request: &Request) -> Result<()> {
    let settings = Settings::given(&config.settings, &request.options);
    Master::of(&settings)?;
    for key in ["spark.files", "spark.archives", "spark.jars", "spark.submit.pyFiles"] {
        if !settings.get(key).is_some_and(|list| list.contains(['*', '?'])) {
            settings.resources(key)?;
        }
    }
    Ok(())
}

/// Files that may hold secrets, and so must not be packed with the project.
fn run_files(submission: &Submission, config: &Config, request: &Request) -> Vec<PathBuf> {
    let named =
        [request.options.flag("properties-file"), submission.settings.get("spark.kerberos.keytab")];
    let mut paths = config.run_files();
    paths.extend(named.into_iter().flatten().map(PathBuf::from));
    for resource in submission.app.files.iter().chain(&submission.app.archives) {
        if let Location::Client(path) = &resource.location {
            paths.push(path.clone());
        }
    }
    paths
}
