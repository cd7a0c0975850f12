//! Which Python runs a job, and getting it and the project to the driver and the executors.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use firepot_content::Blob;
use firepot_environment::{PLACE, PythonEnvironment, Requirements, System, Target};
use firepot_image::Base;
use firepot_python::PythonProject;
use firepot_report::{note, refuse};
use firepot_runtime::{find_python, fitting_pythons};
use firepot_spark::{
    DeployMode, Location, Master, Origin, PYTHON_ENVIRONMENT_LINK, PYTHON_PROJECT_LINK, Resource,
    Settings, Submission, Wanted,
};

use crate::Firepot;
use crate::config::Config;
use crate::config_file::Interpreter;
use crate::outcome::Phase;
use crate::prepare::Prepared;

const PYTHON_KEY: &str = "spark.pyspark.python";
const DRIVER_PYTHON_KEY: &str = "spark.pyspark.driver.python";

/// What the project asks for, unless that is nothing or the user has seen to it.
pub(crate) fn requirements(
    project: &PythonProject,
    submission: &Submission,
    config: &Config,
) -> Result<Option<Requirements>> {
    if config.file.python.environment == Some(false) {
        return Ok(None);
    }
    let Submission { settings, environment, .. } = submission;
    let keys =
        [PYTHON_KEY, "spark.yarn.appMasterEnv.PYSPARK_PYTHON", "spark.executorEnv.PYSPARK_PYTHON"];
    // A path in the working folder leads into an archive of the user's.
    let is_shipped = |python: &str| python.contains('/') && !python.starts_with('/');
    let own = keys
        .into_iter()
        .find(|key| is_for_this_job(settings, key) || settings.get(key).is_some_and(is_shipped));
    if let Some(key) = own.or(environment
        .get("PYSPARK_PYTHON")
        .filter(|python| is_shipped(python))
        .map(|_| "PYSPARK_PYTHON"))
    {
        note(format!("building no Python environment, since {key} is set"));
        return Ok(None);
    }
    let found = Requirements::read(&project.root, project.script(), &config.python_choices())?;
    Ok((!found.is_empty()).then_some(found))
}

/// As against a default of the machine, which knows nothing of the project's packages.
fn is_for_this_job(settings: &Settings, key: &str) -> bool {
    let origin = settings.setting(key).map(|setting| &setting.origin);
    matches!(origin, Some(Origin::Flag(_) | Origin::Project(..) | Origin::PropertiesFile(_)))
}

/// `driver` is where the driver finds it, and `workers` where its executors do.
fn use_interpreter(settings: &mut Settings, driver: &str, workers: &str) {
    settings.derive(PYTHON_KEY, workers);
    if !is_for_this_job(settings, DRIVER_PYTHON_KEY) {
        settings.derive(DRIVER_PYTHON_KEY, driver);
    }
}

fn archive(blob: Blob, link: &str) -> Resource {
    Resource { location: Location::Made(blob), alias: Some(link.to_owned()) }
}

impl Prepared {
    /// Where `PYSPARK_DRIVER_PYTHON` names a program of the environment, such as `ipython`.
    pub(crate) fn use_own_front_end(&mut self) {
        let Submission { settings, environment, .. } = &mut self.submission;
        let name = environment.get("PYSPARK_DRIVER_PYTHON").filter(|name| !name.contains('/'));
        let python = settings.get(DRIVER_PYTHON_KEY).filter(|_| self.environment.is_some());
        let program = python.zip(name).map(|(python, name)| Path::new(python).with_file_name(name));
        if let Some(program) = program.filter(|program| program.is_file()) {
            settings.derive(DRIVER_PYTHON_KEY, program.to_string_lossy());
        }
    }

    /// A driver on this machine must have its executors' minor version.
    pub(crate) fn match_python(&mut self, minor: u64) {
        self.wanted.python = Wanted::release(&format!("3.{minor}"));
    }

    /// For a job with no environment, unless the user has chosen its Python.
    pub(crate) fn use_fixed_images_python(&mut self) -> Result<()> {
        let Submission { settings, environment, .. } = &self.submission;
        let is_chosen = settings.get(PYTHON_KEY).or(environment.get("PYSPARK_PYTHON")).is_some();
        let Some(image) = self.base().filter(|_| self.python.is_some() && !is_chosen) else {
            return Ok(());
        };
        let minor = image.python();
        if !image.has_python() || minor.is_some_and(|minor| !self.wanted.allows_python(minor)) {
            refuse!("{} has no Python that fits the project", image.name; "use another image, or set `environment = true` under [python] to ship one");
        }
        minor.into_iter().for_each(|minor| self.match_python(minor));
        Ok(())
    }

    /// The machines that executors run on.
    fn executors_system(&self) -> Result<System> {
        match self.base() {
            Some(image) => self.config.node_system(Some(&image.platform), Some(image.glibc()?)),
            None => self.config.node_system(None, None),
        }
    }

    /// On the Python of any environment that was built before, since all of a job's must match.
    fn build_environment(
        &mut self,
        system: System,
        firepot: &Firepot,
    ) -> Result<Option<PythonEnvironment>> {
        let Some(requirements) = &self.requirements else { return Ok(None) };
        let pythons = match &self.environment {
            Some(built) if built.system == system && built.has_interpreter() => {
                return Ok(Some(built.clone()));
            }
            Some(built) => vec![built.python],
            None => fitting_pythons(&self.wanted, &self.submission.runtime)?,
        };
        let built = requirements.build(&Target { system, pythons, base: None }, &firepot.cache)?;
        if let Some(variable) = self
            .submission
            .environment
            .get("PYSPARK_PYTHON")
            .filter(|_| built.is_some() && self.environment.is_none())
        {
            note(format!(
                "running in the environment of {}, and not on {variable}",
                requirements.source()
            ));
        }
        self.took(built.as_ref());
        Ok(built)
    }

    fn took(&mut self, environment: Option<&PythonEnvironment>) {
        self.environment = environment.cloned();
        self.warm.python = environment.map(|environment| environment.python);
        if let Some((app, environment)) = self.outcome.app.as_mut().zip(environment) {
            app.environment = Some(environment.into());
        }
        self.outcome.end_phase(Phase::Build);
    }
}

impl Firepot {
    /// For executors that cannot see this machine's files.
    pub(crate) fn pack_python(&self, prepared: &mut Prepared) -> Result<()> {
        if prepared.python.is_none() {
            return Ok(());
        }
        self.pack_project(prepared)?;
        if prepared.requirements.is_some()
            && let Some(environment) =
                prepared.build_environment(prepared.executors_system()?, self)?
        {
            let Submission { app, settings, .. } = &mut prepared.submission;
            app.environment_archive =
                Some(archive(environment.archive(&self.cache)?, PYTHON_ENVIRONMENT_LINK));
            let python = format!("./{PYTHON_ENVIRONMENT_LINK}/bin/python");
            use_interpreter(settings, &python, &python);
        }
        prepared.outcome.end_phase(Phase::Build);
        Ok(())
    }

    pub(crate) fn pack_project(&self, prepared: &mut Prepared) -> Result<()> {
        if let Some(project) = &prepared.python {
            prepared.submission.app.project_archive =
                Some(archive(project.archive(&self.cache)?, PYTHON_PROJECT_LINK));
        }
        Ok(())
    }

    /// Gives a driver on this machine the project's environment, if it has one. One that is
    /// `lasting` stays for stock spark-submit to use.
    pub(crate) fn unpack_environment(
        &self,
        prepared: &mut Prepared,
        is_lasting: bool,
    ) -> Result<bool> {
        if prepared.requirements.is_none() || prepared.submission.deploy_mode != DeployMode::Client
        {
            return Ok(false);
        }
        let Some(environment) = prepared.build_environment(prepared.config.own_system()?, self)?
        else {
            return Ok(false);
        };
        let driver = environment.interpreter(is_lasting, &self.cache)?.display().to_string();
        let Submission { settings, master, .. } = &mut prepared.submission;
        let shipped =
            settings.get(PYTHON_KEY).filter(|_| *master != Master::Local).map(String::from);
        use_interpreter(settings, &driver, shipped.as_ref().unwrap_or(&driver));
        prepared.outcome.end_phase(Phase::Build);
        Ok(true)
    }

    /// Chooses the Python for a driver on this machine, unless the user has.
    pub(crate) fn choose_python(&self, prepared: &mut Prepared) -> Result<()> {
        if self.unpack_environment(prepared, false)? {
            return Ok(());
        }
        let Submission { settings, environment, runtime, master, .. } = &mut prepared.submission;
        let is_chosen =
            [PYTHON_KEY, DRIVER_PYTHON_KEY].iter().any(|key| settings.get(key).is_some())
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

    /// The environment for each base of an application's image, by the base's platform.
    pub(crate) fn application_environments(
        &self,
        prepared: &mut Prepared,
        bases: &[Base],
    ) -> Result<BTreeMap<String, PythonEnvironment>> {
        let mut built = BTreeMap::new();
        if let Some(requirements) = &prepared.requirements {
            let pythons = fitting_pythons(&prepared.wanted, &prepared.submission.runtime)?;
            built = self.image_environments(requirements, pythons, bases, &prepared.config)?;
            prepared.took(built.values().next());
            if !built.is_empty() || bases.iter().all(|base| base.environment().is_some()) {
                let python = format!("{PLACE}/bin/python");
                use_interpreter(&mut prepared.submission.settings, &python, &python);
            }
        }
        Ok(built)
    }

    pub(crate) fn image_environments(
        &self,
        requirements: &Requirements,
        mut pythons: Vec<u64>,
        bases: &[Base],
        config: &Config,
    ) -> Result<BTreeMap<String, PythonEnvironment>> {
        let mut built = BTreeMap::new();
        for base in bases {
            let system = config.node_system(Some(&base.platform), Some(base.glibc()?))?;
            let mut below = base
                .environment()
                .filter(|below| pythons.contains(&below.python) && !requirements.uses_conda());
            if below.is_none() && config.file.python.interpreter == Interpreter::Base {
                if requirements.uses_conda() {
                    refuse!("the conda packages of {} need a Python of their own", requirements.source(); "remove `interpreter` from firepot.toml");
                }
                let Some(python) = base.python().filter(|python| pythons.contains(python)) else {
                    refuse!("{} has no Python that fits the project and its Spark", base.name; "use another base, or remove `interpreter` from firepot.toml");
                };
                below = Some(firepot_environment::Contents::unknown(python));
            }
            let target = Target {
                system,
                pythons: below.as_ref().map_or(pythons.clone(), |below| vec![below.python]),
                base: below,
            };
            if let Some(environment) = requirements.build(&target, &self.cache)? {
                pythons = vec![environment.python];
                built.insert(base.platform.clone(), environment);
            }
        }
        Ok(built)
    }
}
