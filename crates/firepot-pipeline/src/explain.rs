//! `firepot explain`, and the same after a failed run.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use firepot_check::explain::{Explanation, Investigation, Origin};
use firepot_report::{WithHint, causes, refuse, warn};
use firepot_spark::{Record, RunState, Runs, Whose};

use crate::{Firepot, Outcome, Request};

impl Firepot {
    /// `subject` is a file, `-` for stdin, or the id of a run on the request's cluster.
    pub fn explain(&self, subject: &str, request: &Request) -> Result<Explanation> {
        let mut investigation = Investigation::default();
        let is_id = ["application_", "driver-"].iter().any(|start| subject.starts_with(start))
            && !subject.contains('.')
            || subject.contains(':');
        if subject == "-" {
            investigation
                .read(Origin::Driver, "", io::stdin().lock())
                .context("cannot read stdin")?;
        } else if Path::new(subject).is_dir() {
            refuse!("{subject} is a folder"; "give one log, or pipe several into `firepot explain -`");
        } else if is_id && !subject.contains('/') && !Path::new(subject).exists() {
            return self.with_runs(request, Some(subject), |runs| {
                let status = runs.status(subject)?;
                let logs = (status.state != RunState::Succeeded).then_some((runs, subject));
                let driver = logs.map(|run| records(run, Whose::Driver)).unwrap_or_default();
                investigate(status.state, (&status.diagnostics, status.hint), driver, logs)
            });
        } else {
            File::open(subject)
                .and_then(|file| investigation.read(Origin::Driver, "", file))
                .with_context(|| format!("cannot read {subject}"))
                .with_hint("give a log file, or a run's id as `firepot list` shows it")?;
        }
        Ok(investigation.conclude(None))
    }
}

impl Outcome {
    /// For a driver on the cluster. One that never started has left no log to read.
    pub(crate) fn explain_run(&mut self, runs: &dyn Runs, id: &str) {
        if self.state == Some(RunState::Failed) {
            let has_failed = runs.status(id).is_ok_and(|status| status.state == RunState::Failed);
            let run = has_failed.then_some((runs, id));
            let driver = run.map(|run| records(run, Whose::Driver)).unwrap_or_default();
            let said = (self.diagnostics.as_deref().unwrap_or_default(), self.hint.clone());
            self.explanation = investigate(RunState::Failed, said, driver, run).ok();
        }
    }

    /// For a JVM on this machine, whose executors may be `run`'s.
    pub(crate) fn explain_exit(&mut self, output: Vec<Record>, run: Option<(&dyn Runs, &str)>) {
        if self.state == Some(RunState::Failed) {
            let said = format!("the driver exited with code {}", self.exit_code);
            self.explanation = investigate(RunState::Failed, (&said, None), output, run).ok();
        }
    }
}

/// A manager gives a `hint` where it knows the cause, and then knows the fix best.
fn investigate(
    state: RunState,
    (diagnostics, hint): (&str, Option<String>),
    driver: Vec<Record>,
    run: Option<(&dyn Runs, &str)>,
) -> Result<Explanation> {
    let mut investigation = Investigation::default();
    for Record { name, text } in driver {
        investigation.read(Origin::Driver, &name, text)?;
    }
    investigation.read(Origin::Cluster, "status", diagnostics.as_bytes())?;
    if let Some(run) = run.filter(|_| investigation.needs_executors()) {
        let executors = records(run, Whose::Executors(investigation.failed_containers()));
        for Record { name, text } in executors {
            investigation.read(Origin::Executor, &name, text)?;
        }
    }
    let explanation = investigation.conclude(Some(state));
    Ok(Explanation { fix: hint.or(explanation.fix), ..explanation })
}

/// Without a log there is still the cluster's word to go by.
fn records((runs, id): (&dyn Runs, &str), whose: Whose) -> Vec<Record> {
    runs.records(id, whose).unwrap_or_else(|error| {
        warn(format!("explaining without a log: {}", causes(&error).join(": ")));
        Vec::new()
    })
}
