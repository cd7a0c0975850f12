//! From a request to a submission: build, choose the Spark, settle the settings.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_check::BuildTool;
use firepot_environment::{PythonEnvironment, Requirements};
use firepot_jvm::{Dependencies, Split, split_jar};
use firepot_python::PythonProject;
use firepot_report::{note, refuse};
use firepot_runtime::{check_target, find_java, find_spark};
use firepot_spark::{App, Location, Master, Runtime, Settings, Submission, Wanted};

use crate::config::Config;
use crate::image::ImagePlan;
use crate::outcome::{AppSummary, Outcome, Phase};
use crate::project::Project;
use crate::{Firepot, Request, python};

pub(crate) struct Prepared {
    pub submission: Submission,
    pub python: Option<PythonProject>,
    /// What its environment is built from, if it gets one.
    pub requirements: Option<Requirements>,
    /// The last one built.
    pub environment: Option<PythonEnvironment>,
    pub outcome: Outcome,
    pub folder: PathBuf,
    pub config: Config,
    pub wanted: Wanted,
    pub tool: BuildTool,
    pub dependencies: Dependencies,
    /// Where the application goes into an image.
    pub image: Option<ImagePlan>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Ordinary files, whatever the master.
    Files,
    /// Whatever the master takes.
    Cluster,
    Image,
    /// As `Cluster`, for a project that need have no entry point.
    Shell,
}

impl Firepot {
    pub(crate) fn prepare(&self, request: &Request, purpose: Purpose) -> Result<Prepared> {
        let mut outcome = Outcome::begin();
        let project = Project::find(&request.path, request.main.as_deref())?;
        let config = project.config(request.target.as_deref())?;
        let given = Settings::given(&config.settings, &request.options);
        check_before_building(&given)?;
        let needs_image = |settings: &Settings| {
            anyhow::Ok(
                purpose == Purpose::Image
                    || purpose == Purpose::Cluster && Master::of(settings)? == Master::Kubernetes,
            )
        };
        let mut image =
            needs_image(&given)?.then(|| self.plan_image(request, &config, &given)).transpose()?;
        outcome.end_phase(Phase::Runtime);
        let mut built = project.build(request, &config, purpose, &self.cache)?;
        outcome.build_reused = built.is_reused;
        outcome.end_phase(Phase::Build);

        let (runtime, environment, mut settings) = loop {
            let runtime =
                self.choose_spark(&mut built.wanted, &config, &project.folder, image.as_ref())?;
            let mut environment = config.environment.clone();
            // Even where the Spark is an image's, the user's own has their settings.
            let home = environment
                .path("SPARK_HOME")
                .filter(|_| image.is_some())
                .unwrap_or(runtime.home.clone());
            environment.enter_spark(&home, &runtime.scala)?;
            let settings = Settings::layered(&environment, &config.settings, &request.options)?;
            if image.is_some() || !needs_image(&settings)? {
                break (runtime, environment, settings);
            }
            // Only spark-defaults.conf says that the master is Kubernetes.
            image = Some(self.plan_image(request, &config, &settings)?);
        };
        if built.python.is_some() {
            settings.derive_if_unset(
                "spark.app.name",
                project.path.file_name().unwrap_or_default().to_string_lossy(),
            );
        }
        if Master::of(&settings)? == Master::Kubernetes {
            settings.derive_if_unset("spark.submit.deployMode", "cluster");
        }
        built.app.args = request.app_args.clone();
        built.app.libraries = built.dependencies.libraries(&runtime);
        let mut submission = Submission::new(built.app, settings, environment, runtime)?;
        submission.proxy_user = request.options.flag("proxy-user").map(String::from);
        outcome.end_phase(Phase::Runtime);
        let is_shipped = purpose == Purpose::Image
            || purpose != Purpose::Files && submission.master != Master::Local;
        if is_shipped && config.file.split != Some(false) {
            self.split_fat_jar(&mut submission.app)?;
        }
        self.add_packages(&mut submission, &config, image.as_ref())?;
        submission.app.rename_clashing_jars()?;
        if let Some(python) = &mut built.python {
            python.withhold(&run_files(&submission, &config, request));
            submission
                .app
                .py_files
                .extend(python.own_metadata()?.map(|zip| Location::Made(zip).into()));
        }
        let of_project = |project| python::requirements(project, &submission, &config);
        let requirements = built.python.as_ref().map(of_project).transpose()?.flatten();
        outcome.app = Some(AppSummary::of(built.main, &submission, built.python.as_ref()));
        outcome.end_phase(Phase::Build);
        Ok(Prepared {
            submission,
            python: built.python,
            requirements,
            environment: None,
            outcome,
            folder: project.folder,
            config,
            wanted: built.wanted,
            tool: project.kind.tool(),
            dependencies: built.dependencies,
            image,
        })
    }

    /// The base image's Spark if it has one. Also settles `wanted` by `[runtime]`.
    pub(crate) fn choose_spark(
        &self,
        wanted: &mut Wanted,
        config: &Config,
        folder: &Path,
        image: Option<&ImagePlan>,
    ) -> Result<Runtime> {
        config.pin_python(wanted)?;
        let pinned = config.runtime.spark.as_deref();
        if let Some(base) = image.and_then(|plan| plan.bases.first())
            && let Some(runtime) = base.spark(&self.cache)?
        {
            return check_target(&runtime, wanted, pinned, &base.name).map(|()| runtime);
        }
        find_spark(wanted, pinned, folder, &config.environment, &self.cache)
    }

    /// So that an edit sends one small piece. A jar that is small, or not here, stays as it is.
    fn split_fat_jar(&self, app: &mut App) -> Result<()> {
        let (Location::Client(jar), Some(main)) = (&app.primary.location, &app.main_class) else {
            return Ok(());
        };
        match split_jar(jar, main, &self.cache)? {
            Split::Whole(None) => {}
            Split::Whole(Some(reason)) => {
                note(format!("{} stays one jar, since {reason}", app.primary.file_name()))
            }
            Split::Pieces { application, others } => {
                app.primary = Location::Client(application).into();
                app.libraries.splice(..0, others);
            }
        }
        Ok(())
    }

    /// Readies the code for executors elsewhere: in a pushed image, or packed for a store.
    pub(crate) fn pack_for_cluster(&self, prepared: &mut Prepared) -> Result<()> {
        if prepared.image.is_some() {
            self.push_application(prepared)
        } else {
            self.pack_python(prepared)
        }
    }

    /// The JVM for a driver or Spark's client on this machine.
    pub(crate) fn choose_java(&self, prepared: &Prepared) -> Result<PathBuf> {
        let Submission { runtime, environment, .. } = &prepared.submission;
        find_java(
            java_versions(runtime, &prepared.wanted, &prepared.config)?,
            false,
            environment,
            &self.cache,
        )
    }

    /// Spark's own client needs a whole distribution, which an image's facts are not.
    pub(crate) fn fetch_client_spark(&self, prepared: &mut Prepared) -> Result<()> {
        let Submission { runtime, environment, .. } = &mut prepared.submission;
        let wanted = Wanted { scala: Some(runtime.scala.clone()), ..Wanted::default() };
        *runtime = find_spark(
            &wanted,
            Some(&runtime.version),
            &prepared.folder,
            &prepared.config.environment,
            &self.cache,
        )?;
        environment.set_path("SPARK_HOME", &runtime.home);
        Ok(())
    }
}

/// The Java versions that fit the Spark, the application and `[runtime]`.
pub(crate) fn java_versions(
    runtime: &Runtime,
    wanted: &Wanted,
    config: &Config,
) -> Result<RangeInclusive<u32>> {
    let supported = runtime.java_versions();
    let versions = wanted.minimum_java.max(*supported.start())..=*supported.end();
    let Some(text) = &config.runtime.java else { return Ok(versions) };
    match text.trim_start_matches("1.").parse().ok().filter(|version| versions.contains(version)) {
        Some(version) => Ok(version..=version),
        None => refuse!(
            "firepot.toml asks for Java `{text}`, which cannot run this application on Spark {}", runtime.version;
            "set `java = \"{}\"` under [runtime], or leave it out", versions.start()
        ),
    }
}

/// A mistyped master or file should not cost a build first.
fn check_before_building(settings: &Settings) -> Result<()> {
    Master::of(settings)?;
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
    for settings in [&submission.settings, &submission.file_lists] {
        paths.extend(firepot_packages::ivy_settings_files(settings));
    }
    for resource in submission.app.files.iter().chain(&submission.app.archives) {
        if let Location::Client(path) = &resource.location {
            paths.push(path.clone());
        }
    }
    paths
}
