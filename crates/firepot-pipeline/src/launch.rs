//! The second half of `firepot submit`: starting the run, and reporting on it as spark-submit does.

use std::path::PathBuf;

use anyhow::{Context, Result};
use firepot_launch::ClientJvm;
use firepot_report::{WithHint, step};
use firepot_runtime::own_java;
use firepot_spark::{Environment, Master, RunState, Start, Submission};

use crate::Firepot;
use crate::outcome::{Outcome, Phase};
use crate::run::{follow, start};

impl Firepot {
    /// Returns only for a run on a cluster; otherwise this process becomes Spark's JVM.
    pub(crate) fn launch(
        &self,
        mut submission: Submission,
        mut outcome: Outcome,
    ) -> Result<Outcome> {
        let manager = self.manager(&submission.settings, &submission.environment)?;
        // Otherwise Spark's own client runs, and resolves for itself.
        if submission.master == Master::Yarn
            && submission.runtime.is_compared()
            && submission.asks_for_sparks_client()?.is_none()
        {
            let environment = submission.environment.clone();
            self.add_packages_as_spark_does(&mut submission, &|| java_home(&environment))?;
        }
        outcome.end_phase(Phase::Runtime);
        let (Start::Accepted(id), Some(runs)) =
            (start(manager.as_ref(), &mut submission, &mut outcome)?, manager.runs())
        else {
            self.tidy(manager.as_ref());
            return Err(ClientJvm::for_submission(
                &java_home(&submission.environment)?,
                &mut submission,
                &self.cache,
            )?
            .exec());
        };
        step(format!("Submitted application {id}"));
        self.tidy(manager.as_ref());
        outcome.state = Some(RunState::Accepted);
        if waits_for_result(&submission)? {
            follow(runs, &id, None, &mut outcome)?;
        }
        outcome.id = Some(id);
        Ok(outcome)
    }
}

pub(crate) fn java_home(environment: &Environment) -> Result<PathBuf> {
    own_java(environment).context("cannot find Java").with_hint("set JAVA_HOME")
}

pub(crate) fn wait_key(submission: &Submission) -> &'static str {
    match submission.master {
        Master::Kubernetes => "spark.kubernetes.submission.waitAppCompletion",
        _ => "spark.yarn.submit.waitAppCompletion",
    }
}

pub(crate) fn waits_for_result(submission: &Submission) -> Result<bool> {
    Ok(submission.settings.boolean(wait_key(submission))? != Some(false))
}
