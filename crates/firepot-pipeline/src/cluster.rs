//! Choosing the cluster manager, and the commands that work on runs.

use anyhow::Result;
use firepot_kubernetes::Kubernetes;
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
                Ok(Box::new(Direct::new(&self.cache)))
            }
            (Master::Kubernetes, _) => {
                Ok(Box::new(Kubernetes::new(settings, environment, &self.cache)?))
            }
            _ => refuse!(
                "firepot cannot yet ship a project for client mode on Kubernetes, or cluster mode on a standalone master";
                "write its files with `firepot build -o DIR`, and pass them to `firepot submit`"
            ),
        }
    }

    /// Calls `work` with the runs of the request's target, and failing that of the cluster that
    /// `id` looks to be from: the kubeconfig's or YARN.
    pub fn with_runs<T>(
        &self,
        request: &Request,
        id: Option<&str>,
        work: impl FnOnce(&dyn Runs) -> Result<T>,
    ) -> Result<T> {
        let config = Config::load(&[&std::env::current_dir()?], request.target.as_deref())?;
        let mut environment = config.environment.clone();
        if let Some(runtime) = environment.path("SPARK_HOME").and_then(|home| probe(&home).ok()) {
            environment.enter_spark(&runtime.home, &runtime.scala)?;
        }
        let mut settings = Settings::layered(&environment, &config.settings, &request.options)?;
        if Settings::given(&config.settings, &request.options).get("spark.master").is_none() {
            let is_pod = id.is_some_and(|id| id.contains(':'));
            settings.derive("spark.master", if is_pod { "k8s://" } else { "yarn" });
        }
        let has_cluster_mode = matches!(Master::of(&settings)?, Master::Kubernetes | Master::Yarn);
        settings
            .derive("spark.submit.deployMode", if has_cluster_mode { "cluster" } else { "client" });
        match self.manager(&settings, &environment)?.runs() {
            Some(runs) => work(runs),
            None => {
                refuse!("this master keeps no record of runs"; "pass a --master or --target on YARN or Kubernetes")
            }
        }
    }
}
