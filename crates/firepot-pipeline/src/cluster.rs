//! Choosing the cluster manager, and the commands that work on runs.

use anyhow::Result;
use firepot_kubernetes::Kubernetes;
use firepot_launch::{Direct, Standalone};
use firepot_report::refuse;
use firepot_runtime::probe;
use firepot_spark::{ClusterManager, DeployMode, Environment, Master, Monitor, Runs, Settings};
use firepot_yarn::Yarn;

use crate::config::Config;
use crate::{Firepot, Request};

impl Firepot {
    pub(crate) fn manager(
        &self,
        settings: &Settings,
        environment: &Environment,
    ) -> Result<Box<dyn ClusterManager + '_>> {
        Ok(match self.cluster(settings, environment, false)? {
            Some(cluster) => cluster,
            None => Box::new(Direct::new(settings, environment, &self.cache)),
        })
    }

    /// `None` where only the driver, on this machine, talks to the master.
    pub(crate) fn cluster(
        &self,
        settings: &Settings,
        environment: &Environment,
        is_drop_in: bool,
    ) -> Result<Option<Box<dyn Monitor + '_>>> {
        let cache = &self.cache;
        Ok(Some(match (Master::of(settings)?, DeployMode::of(settings)?) {
            (Master::Yarn, _) => Box::new(Yarn::new(settings, environment, cache)?),
            (Master::Kubernetes, _) => Box::new(Kubernetes::new(settings, environment, cache)?),
            (Master::Standalone, DeployMode::Cluster) => {
                Box::new(Standalone::new(settings, environment, cache)?.drop_in(is_drop_in))
            }
            (Master::Local | Master::Standalone, _) => return Ok(None),
        }))
    }

    /// What a command that has no project reads its settings from.
    pub(crate) fn surroundings(request: &Request) -> Result<(Config, Environment)> {
        let config = Config::load(&[&std::env::current_dir()?], request.target.as_deref())?;
        let mut environment = config.environment.clone();
        if let Some(runtime) = environment.path("SPARK_HOME").and_then(|home| probe(&home).ok()) {
            environment.enter_spark(&runtime.home, &runtime.scala)?;
        }
        Ok((config, environment))
    }

    /// Calls `work` with the runs of the request's target, and failing that of the cluster that
    /// `id` looks to be from: the kubeconfig's, Spark's default standalone master, or YARN.
    pub fn with_runs<T>(
        &self,
        request: &Request,
        id: Option<&str>,
        work: impl FnOnce(&dyn Runs) -> Result<T>,
    ) -> Result<T> {
        let (config, environment) = Self::surroundings(request)?;
        let mut settings = Settings::layered(&environment, &config.settings, &request.options)?;
        if id.is_some_and(|id| id.starts_with("driver-") && !id.contains(':'))
            && !matches!(Master::of(&settings)?, Master::Kubernetes)
        {
            if Master::of(&settings)? != Master::Standalone {
                refuse!("this is the id of a driver on a standalone cluster"; "pass --master spark://HOST:PORT");
            }
        } else if Settings::given(&config.settings, &request.options).get("spark.master").is_none()
        {
            let is_pod = id.is_some_and(|id| id.contains(':'));
            settings.derive("spark.master", if is_pod { "k8s://" } else { "yarn" });
        }
        let has_cluster_mode = Master::of(&settings)? != Master::Local;
        settings
            .derive("spark.submit.deployMode", if has_cluster_mode { "cluster" } else { "client" });
        match self.manager(&settings, &environment)?.runs() {
            Some(runs) => work(runs),
            None => {
                refuse!("this master keeps no record of runs"; "pass a --master or --target on a cluster")
            }
        }
    }
}
