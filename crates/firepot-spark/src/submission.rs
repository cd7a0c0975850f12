//! Everything that a cluster manager needs to start a run.

use anyhow::{Context, Result};
use firepot_report::refuse;

use crate::{App, DeployMode, Environment, Master, Origin, Resource, Runtime, Settings};

#[derive(Clone, Debug)]
pub struct Submission {
    pub master: Master,
    pub deploy_mode: DeployMode,
    pub app: App,
    /// Without the lists of files, which are in `app`.
    pub settings: Settings,
    /// Those lists as the user gave them.
    pub file_lists: Settings,
    pub environment: Environment,
    pub runtime: Runtime,
    pub proxy_user: Option<String>,
}

impl Submission {
    /// The reason to give if the user has asked for Spark's own client.
    pub fn asks_for_sparks_client(&self) -> anyhow::Result<Option<String>> {
        const KEY: &str = "spark.firepot.native";
        Ok((self.settings.boolean(KEY)? == Some(false)).then(|| format!("{KEY} is false")))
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
            environment,
            runtime,
            proxy_user: None,
        })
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

fn check_resources(settings: &Settings) -> Result<()> {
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
