//! Everything that a cluster manager needs to start a run.

use anyhow::{Context, Result};
use firepot_report::refuse;

use crate::{
    App, DeployMode, Environment, Language, Location, Master, Origin, Resource, Runtime, Settings,
};

/// In the application's place, this says that the main class is on the class path already.
pub(crate) const NO_PRIMARY: &str = "spark-internal";

#[derive(Clone, Debug)]
pub struct Submission {
    pub master: Master,
    pub deploy_mode: DeployMode,
    pub app: App,
    /// Without the lists of files, which are in `app`.
    pub settings: Settings,
    /// Those lists as the user gave them.
    pub file_lists: Settings,
    /// A `--jars` that Spark's client must get as the user gave it, in place of `app.jars`.
    pub jars_as_given: Option<String>,
    pub environment: Environment,
    pub runtime: Runtime,
    pub proxy_user: Option<String>,
}

impl Submission {
    /// The reason to give if, on any cluster, this is for Spark's own client.
    pub fn asks_for_sparks_client(&self) -> anyhow::Result<Option<String>> {
        const KEY: &str = "spark.firepot.native";
        // Spark's client takes these as settings, below all others.
        let is_setting = |name: &&String| name.starts_with("spark.") || name.starts_with("HADOOP_");
        Ok(if self.settings.boolean(KEY)? == Some(false) {
            Some(format!("{KEY} is false"))
        } else if self.is_r() {
            Some("the application is in R".to_owned())
        } else if self.jars_as_given.is_some() {
            Some("it keeps the order of these jars".to_owned())
        } else if !self.has_primary() {
            Some(format!("the application is {NO_PRIMARY}"))
        } else if self.app.language == Language::Jvm && self.app.main_class.is_none() {
            Some("only Spark can find the main class".to_owned())
        } else {
            let properties = self.environment.system_properties();
            properties.keys().find(is_setting).map(|name| format!("its JVM is given -D{name}"))
        })
    }

    /// Spark's own client starts an R script, which to firepot is a jar with no main class.
    pub(crate) fn is_r(&self) -> bool {
        let name = self.app.primary.file_name();
        self.app.primary.alias.is_none() && (name.ends_with(".R") || name.ends_with(".r"))
    }

    pub(crate) fn has_primary(&self) -> bool {
        !matches!(&self.app.primary.location, Location::Node(path) if path == NO_PRIMARY)
    }

    /// Checks the settings and moves their lists of files into `app`.
    pub fn new(
        mut app: App,
        mut settings: Settings,
        environment: Environment,
        runtime: Runtime,
    ) -> Result<Self> {
        let (master, deploy_mode) = (Master::of(&settings)?, DeployMode::of(&settings)?);
        check_resources(&settings)?;
        let mut file_lists = Settings::default();
        for (key, yarn_key, list) in [
            ("spark.jars", "spark.yarn.dist.jars", &mut app.jars),
            ("spark.files", "spark.yarn.dist.files", &mut app.files),
            ("spark.archives", "spark.yarn.dist.archives", &mut app.archives),
            ("spark.submit.pyFiles", "spark.yarn.dist.pyFiles", &mut app.py_files),
        ] {
            for key in (master == Master::Yarn).then_some(yarn_key).into_iter().chain([key]) {
                list.extend(settings.resources(key)?);
                if let Some(setting) = settings.remove(key) {
                    file_lists.set(key, setting.value, setting.origin);
                }
            }
        }
        if let Some(name) =
            environment.get("SPARK_YARN_APP_NAME").filter(|_| master == Master::Yarn)
            && settings.get("spark.app.name").is_none()
        {
            settings.set("spark.app.name", name, Origin::Variable("SPARK_YARN_APP_NAME"));
        }
        let name = app.main_class.clone().unwrap_or_else(|| app.primary.file_name());
        settings.derive_if_unset("spark.app.name", name);
        settings.derive_if_unset("spark.master", "local[*]");
        settings.derive_if_unset("spark.submit.deployMode", "client");
        Ok(Self {
            master,
            deploy_mode,
            app,
            settings,
            file_lists,
            jars_as_given: None,
            environment,
            runtime,
            proxy_user: None,
        })
    }

    /// The mebibytes that an executor's container has for off-heap storage and Python's workers.
    pub fn executor_extras(&self) -> Result<i64> {
        let settings = &self.settings;
        let is_off_heap = settings.boolean("spark.memory.offHeap.enabled")? == Some(true);
        let off_heap = settings.size_in_mebibytes("spark.memory.offHeap.size", 1)?;
        let python = settings.mebibytes("spark.executor.pyspark.memory")?;
        let is_python = self.app.language == Language::Python;
        Ok(off_heap.filter(|_| is_off_heap).unwrap_or(0)
            + python.filter(|_| is_python).unwrap_or(0))
    }

    pub fn name(&self) -> &str {
        self.settings.get("spark.app.name").unwrap_or_default()
    }
}

impl Settings {
    /// The files that a setting lists, with globs on this machine expanded. A relative path starts
    /// at the project if it comes from `firepot.toml`, else at the current folder.
    pub fn resources(&self, key: &str) -> Result<Vec<Resource>> {
        let Some(setting) = self.setting(key) else { return Ok(Vec::new()) };
        let base = match &setting.origin {
            Origin::Project(folder, _) => folder.clone(),
            _ => std::env::current_dir()?,
        };
        let mut resources = Vec::new();
        for item in self.list(key) {
            let found = Resource::parse(item, &base).expand();
            resources.extend(
                found.with_context(|| format!("cannot use {key} (from {})", setting.origin))?,
            );
        }
        Ok(resources)
    }
}

pub(crate) fn check_resources(settings: &Settings) -> Result<()> {
    for key in ["spark.driver.memory", "spark.executor.memory"] {
        if settings.mebibytes(key)? == Some(0) {
            refuse!("{key} is under 1 MiB"; "use a size such as 2g");
        }
    }
    for key in ["spark.driver.cores", "spark.executor.cores", "spark.cores.max"] {
        settings.positive(key)?;
    }
    if settings.boolean("spark.dynamicAllocation.enabled")? != Some(true) {
        settings.positive("spark.executor.instances")?;
    }
    Ok(())
}
