//! The second half of `firepot submit`: starting the run, and reporting on it as spark-submit does.

use std::path::PathBuf;

use anyhow::{Context, Result};
use firepot_launch::{ClientJvm, Direct, Standalone};
use firepot_report::scheduler::defuse;
use firepot_report::{WithHint, causes, interrupt};
use firepot_runtime::own_java;
use firepot_spark::{Environment, Master, Monitor, RunState, RunStatus, Start, Submission};

use crate::Firepot;
use crate::outcome::{Outcome, Phase};
use crate::run::start;
use crate::warm::WarmStart;

impl Firepot {
    /// Returns only for a run on a cluster; otherwise this process becomes Spark's JVM.
    pub(crate) fn launch(
        &self,
        mut submission: Submission,
        mut outcome: Outcome,
    ) -> Result<Outcome> {
        interrupt::exit_as_a_jvm()?;
        let mut warm = WarmStart::for_submit(&submission.settings, &submission.environment)?;
        let Some(cluster) = self.cluster(&submission.settings, &submission.environment, true)?
        else {
            let direct = Direct::new(&submission.settings, &submission.environment, &self.cache);
            self.warm_cluster(&direct, &mut submission, &mut warm);
            return Err(self.become_jvm(submission, warm));
        };
        // Otherwise Spark's own client runs, or the driver, and resolves for itself.
        if submission.master == Master::Yarn
            && submission.runtime.is_compared()
            && submission.asks_for_sparks_client()?.is_none()
        {
            let environment = submission.environment.clone();
            self.add_packages_as_spark_does(&mut submission, &|| java_home(&environment))?;
        }
        // Read now, since a mistake in it must not leave a run behind.
        let waits = submission.settings.boolean(wait_key(&submission))?;
        let waits = waits.unwrap_or(submission.master != Master::Standalone);
        self.warm_cluster(cluster.as_ref(), &mut submission, &mut warm);
        outcome.end_phase(Phase::Runtime);
        let started = start(cluster.as_ref(), &mut submission, &mut outcome);
        let Start::Accepted(id) = started.map_err(|error| mark_conflict(error, &submission))?
        else {
            self.tidy(cluster.as_ref());
            return Err(self.become_jvm(submission, warm));
        };
        let mut status = cluster.announce(&id, &submission).filter(|now| now.state.has_ended());
        self.tidy(cluster.as_ref());
        if waits && status.is_none() {
            status = Some(await_end(cluster.as_ref(), &id, &submission)?);
            outcome.end_phase(Phase::Run);
        }
        outcome.state = Some(status.as_ref().map_or(RunState::Accepted, |status| status.state));
        if let Some(status) = status.filter(|status| status.state != RunState::Succeeded) {
            outcome.exit_code = status.exit_code.filter(|code| *code != 0).unwrap_or(1);
            outcome.diagnostics =
                Some(defuse(&status.diagnostics, &id)).filter(|text| !text.is_empty());
            outcome.hint = status.hint;
        }
        outcome.id = Some(id);
        Ok(outcome)
    }

    fn become_jvm(&self, mut submission: Submission, mut warm: WarmStart) -> anyhow::Error {
        let Submission { runtime, settings, environment, .. } = &submission;
        java_home(environment)
            .map(|home| self.warm_java(home, runtime, settings, environment, &mut warm))
            .and_then(|java| ClientJvm::for_submission(&java, &mut submission, &self.cache))
            .map_or_else(|error| error, ClientJvm::exec)
    }
}

/// A run that outlasts the user's time limit for starting is killed.
fn await_end(cluster: &dyn Monitor, id: &str, submission: &Submission) -> Result<RunStatus> {
    let status = cluster.monitor(id, submission)?;
    match cluster.runs().filter(|_| !status.state.has_ended()) {
        Some(runs) => runs.kill(id).map(|_| RunStatus { state: RunState::Failed, ..status }),
        None => Ok(status),
    }
}

/// The Kubeflow operator knows by `code=409` that an earlier try of its own made the pod.
fn mark_conflict(error: anyhow::Error, submission: &Submission) -> anyhow::Error {
    let is_conflict =
        |cause: &String| cause.starts_with("pods ") && cause.ends_with("already exists");
    match submission.master == Master::Kubernetes && causes(&error).iter().any(is_conflict) {
        true => error.context("Kubernetes reports a conflict (code=409)"),
        false => error,
    }
}

pub(crate) fn java_home(environment: &Environment) -> Result<PathBuf> {
    own_java(environment).context("cannot find Java").with_hint("set JAVA_HOME")
}

pub(crate) fn wait_key(submission: &Submission) -> &'static str {
    match submission.master {
        Master::Kubernetes => "spark.kubernetes.submission.waitAppCompletion",
        Master::Standalone => Standalone::WAIT_KEY,
        _ => "spark.yarn.submit.waitAppCompletion",
    }
}

/// For `run`, which waits on every manager unless told not to.
pub(crate) fn waits_for_result(submission: &Submission) -> Result<bool> {
    Ok(submission.settings.boolean(wait_key(submission))? != Some(false))
}
