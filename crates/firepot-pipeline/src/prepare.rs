//! From a request to a submission: build, choose the Spark, settle the settings.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_check::BuildTool;
use firepot_environment::{PythonEnvironment, Requirements};
use firepot_image::Base;
use firepot_jvm::{Dependencies, Split, split_jar};
use firepot_launch::Java;
use firepot_python::PythonProject;
use firepot_report::{note, refuse};
use firepot_runtime::{check_target, find_java, find_spark};
use firepot_spark::{App, Location, Master, Runtime, Settings, Submission, Wanted};

use crate::config::Config;
use crate::outcome::{AppSummary, Outcome, Phase};
use crate::pods::{IMAGE_KEY, PodImage};
use crate::project::Project;
use crate::warm::WarmStart;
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
    /// On Kubernetes, and for `firepot image`.
    pub image: Option<PodImage>,
    /// The job's connectors that do not ship, since the image has them.
    pub connectors_in_image: Vec<String>,
    /// What the executors have in their image, for a driver on this machine.
    pub driver_class_path: Vec<PathBuf>,
    /// With those for resolving packages, which the submission loses.
    pub settings_as_given: Settings,
    pub warm: WarmStart,
}

impl Prepared {
    pub fn base(&self) -> Option<&Base> {
        self.image.as_ref()?.base()
    }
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
        let runs_in_pods = |settings: &Settings| {
            anyhow::Ok(purpose != Purpose::Files && Master::of(settings)? == Master::Kubernetes)
        };
        let mut image = match purpose {
            Purpose::Image => Some(PodImage::Built(self.plan_image(request, &config, &given)?)),
            _ if runs_in_pods(&given)? => self.plan_pods(request, &config, &given)?,
            _ => None,
        };
        outcome.end_phase(Phase::Runtime);
        let mut built = project.build(request, &config, purpose, &self.cache)?;
        outcome.build_reused = built.is_reused;
        outcome.end_phase(Phase::Build);

        let (runtime, environment, mut settings) = loop {
            let base = image.as_ref().and_then(PodImage::base);
            let runtime = self.choose_spark(&mut built.wanted, &config, &project.folder, base)?;
            let mut environment = config.environment.clone();
            // Even where the Spark is an image's, the user's own has their settings.
            let home = environment
                .path("SPARK_HOME")
                .filter(|_| image.is_some())
                .unwrap_or(runtime.home.clone());
            environment.enter_spark(&home, &runtime.scala)?;
            let settings = Settings::layered(&environment, &config.settings, &request.options)?;
            if image.is_some() || !runs_in_pods(&settings)? {
                break (runtime, environment, settings);
            }
            // Only spark-defaults.conf says that the master is Kubernetes, or names the image.
            image = self.plan_pods(request, &config, &settings)?;
            if image.is_none() {
                refuse!("`delivery` is \"store\", but no image is named"; "set {IMAGE_KEY} to a Spark image that can read the store");
            }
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
        let settings_as_given = submission.settings.clone();
        let connectors_in_image = self.add_packages(&mut submission, &config, image.as_ref())?;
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
            warm: WarmStart::of(&submission.settings, &submission.environment)?,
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
            connectors_in_image,
            driver_class_path: Vec::new(),
            settings_as_given,
        })
    }

    /// The base image's Spark if it has one. Also settles `wanted` by `[runtime]`.
    pub(crate) fn choose_spark(
        &self,
        wanted: &mut Wanted,
        config: &Config,
        folder: &Path,
        base: Option<&Base>,
    ) -> Result<Runtime> {
        config.pin_python(wanted)?;
        let pinned = config.runtime.spark.as_deref();
        if let Some(base) = base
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
        match prepared.image {
            Some(PodImage::Built(_)) => self.push_application(prepared),
            Some(PodImage::Fixed { .. }) => self.pack_for_fixed_image(prepared),
            None => self.pack_python(prepared),
        }
    }

    /// The JVM for a driver or Spark's client on this machine.
    pub(crate) fn choose_java(&self, prepared: &mut Prepared) -> Result<Java> {
        let Submission { runtime, settings, environment, .. } = &prepared.submission;
        let versions = java_versions(runtime, &prepared.wanted, &prepared.config)?;
        let home = find_java(versions, false, environment, &self.cache)?;
        Ok(self.warm_java(home, runtime, settings, environment, &mut prepared.warm))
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
