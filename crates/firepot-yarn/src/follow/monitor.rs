//! What spark-submit says of an application, in the words that schedulers parse.

use std::time::{Duration, Instant};

use anyhow::Result;
use firepot_report::Pace;
use firepot_report::scheduler::{defuse, facts, log};
use firepot_spark::{Monitor, RunState, RunStatus, Submission};

use crate::Yarn;
use crate::protocol::{ApplicationId, Report};

/// As spark-submit does by default since 3.5.
const REPEAT_STATE: Duration = Duration::from_secs(30);
/// By their numbers in `yarn_protos.proto`.
const STATES: [&str; 9] =
    ["", "NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"];
const FINAL_STATUSES: [&str; 5] = ["UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"];

fn name(names: &[&'static str], number: i32) -> &'static str {
    names.get(number as usize).copied().unwrap_or_default()
}

fn show_state(report: &Report) {
    let state = name(&STATES, report.state);
    log("Client", format!("Application report for {} (state: {state})", report.id));
}

fn show_details(report: &Report) {
    let details = [
        ("diagnostics", &*defuse(report.diagnostics.trim(), &report.id.to_string())),
        ("queue", &report.queue),
        ("start time", &report.started.to_string()),
        ("final status", name(&FINAL_STATUSES, report.final_status)),
        ("tracking URL", &report.tracking_url),
        ("user", &report.user),
    ];
    log("Client", facts(1, &details));
}

impl Yarn<'_> {
    fn conclude(&self, report: Report) -> RunStatus {
        let mut status = report.into_status();
        // The cluster's own words came with the last report.
        status.diagnostics = match status.state {
            RunState::Killed => format!("Application {} is killed", status.id),
            RunState::Failed => format!("Application {} finished with failed status", status.id),
            _ => String::new(),
        };
        if status.state.has_ended() {
            self.delete_staging(&status.id);
        }
        status
    }
}

impl Monitor for Yarn<'_> {
    fn announce(&self, id: &str, _: &Submission) -> Option<RunStatus> {
        log("Client", format!("Submitting application {id} to ResourceManager"));
        log("YarnClientImpl", format!("Submitted application {id}"));
        let report = self.manager.report(&ApplicationId::parse(id).ok()?).ok()?;
        show_state(&report);
        show_details(&report);
        Some(self.conclude(report))
    }

    fn monitor(&self, id: &str, _: &Submission) -> Result<RunStatus> {
        let (id, pace) = (ApplicationId::parse(id)?, Pace::new(false));
        let (mut state, mut shown_at) = (crate::protocol::state::ACCEPTED, Instant::now());
        loop {
            pace.sleep();
            let report = self.patient_report(&id)?;
            if report.state != state || shown_at.elapsed() > REPEAT_STATE {
                show_state(&report);
                shown_at = Instant::now();
            }
            if report.state != state {
                show_details(&report);
                state = report.state;
            }
            if report.run_state().has_ended() {
                return Ok(self.conclude(report));
            }
        }
    }
}
