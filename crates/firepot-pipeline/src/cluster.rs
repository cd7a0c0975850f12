//! Choosing the cluster manager, and the commands that work on runs.

use anyhow::Result;
use firepot_launch::Direct;
use firepot_report::refuse;
use firepot_runtime::probe;
use firepot_spark::{ClusterManager, DeployMode, Environment, Master, Runs, Settings};
use firepot_yarn::Yarn;

use crate::config::Config;
use crate::{Firepot, Request};

impl Firepot {
    pub(crate) fn manager(
        &self,
        settings: &Settings,
        environment: &Environment,
    ) -> Result<Box<dyn ClusterManager + '_>> {
        match (Master::of(settings)?, DeployMode::of(settings)?) {
            (Master::Yarn, _) => Ok(Box::new(Yarn::new(settings, environment, &self.cache)?)),
            (Master::Local | Master::Standalone, DeployMode::Client) => {
                Ok(Box::new(Direct { cache: &self.cache }))
            }
            _ => refuse!(
                "firepot cannot yet ship a project to Kubernetes, or to a standalone master in cluster mode";
                "write its files with `firepot build -o DIR`, and pass them to `firepot submit`"
            ),
        }
    }

    /// Calls `work` with the runs of the request's target, which is YARN unless it says otherwise.
    pub fn with_runs<T>(
        &self,
        request: &Request,
        work: impl FnOnce(&dyn Runs) -> Result<T>,
    ) -> Result<T> {
        let config = Config::load(&[&std::env::current_dir()?], request.target.as_deref())?;
        let mut environment = config.environment.clone();
        if let Some(runtime) = environment.path("SPARK_HOME").and_then(|home| probe(&home).ok()) {
            environment.enter_spark(&runtime.home, &runtime.scala)?;
        }
        let mut settings = Settings::layered(&environment, &config.settings, &request.options)?;
        if Settings::given(&config.settings, &request.options).get("spark.master").is_none() {
            settings.derive("spark.master", "yarn");
        }
        match self.manager(&settings, &environment)?.runs() {
            Some(runs) => work(runs),
            None => {
                refuse!("this master keeps no record of runs"; "pass --master yarn, or a --target on YARN")
            }
        }
    }
}
