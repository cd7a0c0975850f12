//! `firepot run`: build, ship, launch, and follow to the result.

use std::io::Write;

use anyhow::Result;
use firepot_launch::ClientJvm;
use firepot_report::{causes, interrupt, quote, refuse, step, warn};
use firepot_spark::{
    ClusterManager, DeployMode, LogStream, Master, RunState, RunStatus, Runs, Start, Submission,
    Warming,
};

use crate::check::Occasion;
use crate::launch::{wait_key, waits_for_result};
use crate::outcome::{Outcome, Phase};
use crate::prepare::{Prepared, Purpose};
use crate::{Firepot, Request};

const STDERR_BYTES_READ: u64 = 256 << 10;
const STDERR_LINES_SHOWN: usize = 60;

#[derive(Clone, Copy, Debug, Default)]
pub struct RunOptions {
    /// Return once the cluster has accepted the application.
    pub detach: bool,
    /// Send the output of a driver on this machine to stderr, as stdout is taken.
    pub keep_stdout_free: bool,
}

impl Firepot {
    /// A driver on the cluster has its stdout relayed to `out`.
    pub fn run(
        &self,
        request: &Request,
        options: RunOptions,
        out: &mut dyn Write,
    ) -> Result<Outcome> {
        let mut prepared = self.prepare(request, Purpose::Cluster)?;
        let Submission { settings, environment, master, deploy_mode, .. } = &prepared.submission;
        if options.detach && *deploy_mode == DeployMode::Client {
            refuse!("--detach needs the driver to run on a cluster"; "add --master yarn --deploy-mode cluster");
        }
        self.guard(&prepared.submission, Some(&prepared), Occasion::Run)?;
        prepared.outcome.end_phase(Phase::Check);
        let waits = !options.detach && waits_for_result(&prepared.submission)?;
        let manager = self.manager(settings, environment)?;
        prepared.warm.warming = Warming::Use;
        if *master != Master::Local {
            self.pack_for_cluster(&mut prepared)?;
        }
        self.warm_cluster(manager.as_ref(), &mut prepared.submission, &mut prepared.warm);
        interrupt::catch()?;
        let start = start(manager.as_ref(), &mut prepared.submission, &mut prepared.outcome)?;
        let id = match start {
            Start::Accepted(id) => Some(id),
            Start::OnClient { tag } => {
                self.run_on_client(&mut prepared, manager.as_ref(), tag, options)?
            }
        };
        let mut outcome = prepared.outcome;
        if let Some((id, runs)) = id.zip(manager.runs()) {
            step(format!("{id} is accepted"));
            (outcome.id, outcome.state) = (Some(id.clone()), Some(RunState::Accepted));
            if waits || interrupt::requested() {
                follow(runs, &id, Some(out), &mut outcome)?;
                // On Kubernetes it came with the rest of the log.
                if outcome.state == Some(RunState::Failed)
                    && prepared.submission.master == Master::Yarn
                {
                    show_stderr(runs, &id);
                }
                outcome.explain_run(runs, &id);
            }
        }
        self.tidy(manager.as_ref());
        self.train_later(&prepared.warm);
        Ok(outcome)
    }

    /// Returns the run's id if its driver lives on, on the cluster.
    fn run_on_client(
        &self,
        prepared: &mut Prepared,
        manager: &dyn ClusterManager,
        tag: Option<String>,
        options: RunOptions,
    ) -> Result<Option<String>> {
        let is_driver = prepared.submission.deploy_mode == DeployMode::Client;
        if prepared.submission.master == Master::Kubernetes {
            self.equip_client(prepared)?;
        }
        let java = self.choose_java(prepared)?;
        let mut write_log = None;
        if let Some(project) = prepared.python.as_ref().filter(|_| is_driver) {
            write_log =
                Some(project.run_in_place(&mut prepared.submission.environment, &self.cache)?);
            self.choose_python(prepared)?;
            self.warm_python(&mut prepared.submission, &prepared.warm);
        }
        if !is_driver && (tag.is_some() || options.detach) {
            // Spark's client only submits; firepot finds the run by its tag and follows it.
            let key = wait_key(&prepared.submission);
            prepared.submission.settings.derive(key, "false");
        }
        let jvm = ClientJvm::for_submission(&java, &mut prepared.submission, &self.cache)?;
        let outcome = &mut prepared.outcome;
        outcome.end_phase(Phase::Runtime);
        interrupt::check()?;
        let output;
        (outcome.exit_code, output) = jvm.run(options.keep_stdout_free)?;
        outcome.end_phase(if is_driver { Phase::Run } else { Phase::Submit });
        if let Some((project, log)) = prepared.python.as_ref().zip(write_log) {
            project.record_writes(&log, &self.cache);
        }
        let on_cluster = tag
            .zip(manager.runs())
            .and_then(|(tag, runs)| Some((runs.list(Some(&tag)).ok()?.into_iter().next()?, runs)));
        outcome.state = Some(match outcome.exit_code {
            0 if options.detach => RunState::Accepted,
            0 => RunState::Succeeded,
            _ if interrupt::requested() => RunState::Killed,
            _ => RunState::Failed,
        });
        if outcome.state == Some(RunState::Killed) {
            outcome.exit_code = interrupt::EXIT_CODE;
        }
        let Some((status, runs)) = on_cluster else {
            outcome.explain_exit(output, None);
            return Ok(None);
        };
        outcome.id = Some(status.id.clone());
        if is_driver && outcome.exit_code != 0 && !status.state.has_ended() {
            // A driver that died before it was connected leaves its application waiting for it.
            runs.kill(&status.id)?;
        }
        if is_driver {
            outcome.explain_exit(output, Some((runs, &status.id)));
        }
        Ok((!is_driver).then_some(status.id))
    }

    pub(crate) fn tidy(&self, manager: &dyn ClusterManager) {
        if !interrupt::requested() {
            manager.tidy();
            self.cache.sweep_if_due();
        }
    }
}

pub(crate) fn start(
    manager: &dyn ClusterManager,
    submission: &mut Submission,
    outcome: &mut Outcome,
) -> Result<Start> {
    let started = manager.start(submission)?;
    outcome.shipment += started.shipment;
    if !started.shipping_time.is_zero() {
        outcome.count_time(Phase::Ship, started.shipping_time);
    }
    if matches!(started.start, Start::Accepted(_)) {
        outcome.end_phase(Phase::Submit);
    }
    Ok(started.start)
}

/// A run that is interrupted, or can never start, is killed.
pub(crate) fn follow(
    runs: &dyn Runs,
    id: &str,
    out: Option<&mut dyn Write>,
    outcome: &mut Outcome,
) -> Result<()> {
    let mut status = runs.follow(id, out.map(|out| (LogStream::Stdout, out)))?;
    if !status.state.has_ended() {
        step(format!("killing {id}"));
        let killed = runs.kill(id)?;
        status = if interrupt::requested() {
            killed
        } else {
            RunStatus { state: RunState::Failed, ..status }
        };
    }
    outcome.end_phase(Phase::Run);
    outcome.state = Some(status.state);
    outcome.exit_code = match status.state {
        RunState::Succeeded => return Ok(()),
        _ if interrupt::requested() => interrupt::EXIT_CODE,
        _ => status.exit_code.unwrap_or(1),
    };
    outcome.diagnostics = Some(status.diagnostics).filter(|text| !text.is_empty());
    outcome.hint = status.hint;
    Ok(())
}

/// The application's exception or else the end of the driver's stderr, without INFO lines.
fn show_stderr(runs: &dyn Runs, id: &str) {
    let mut bytes = Vec::new();
    if let Err(error) = runs.logs(id, LogStream::Stderr, Some(STDERR_BYTES_READ), &mut bytes) {
        return warn(causes(&error).join(": "));
    }
    let text = String::from_utf8_lossy(&bytes);
    let is_info = |line: &str| {
        line.split_whitespace().take(4).any(|word| word == "INFO")
            || line.contains(r#""level":"INFO""#)
    };
    let mut in_info = false;
    let mut lines: Vec<&str> = Vec::new();
    for line in text.lines() {
        // A line that does not start a log entry continues the one before.
        let starts_entry = line.starts_with(|first: char| first.is_ascii_digit() || first == '{')
            || line.starts_with("Exception in thread");
        in_info = if starts_entry { is_info(line) } else { in_info };
        lines.extend((!in_info).then_some(line));
    }
    // Shutting down can log long traces of its own after the one that matters.
    let thrown = lines.iter().rposition(|line| line.contains("User class threw exception"));
    let start = lines.len().saturating_sub(STDERR_LINES_SHOWN).min(thrown.unwrap_or(usize::MAX));
    step(format!("from the driver's stderr; `firepot logs --stderr {id}` has all of it"));
    quote(lines[start..lines.len().min(start + STDERR_LINES_SHOWN)].join("\n"));
}
