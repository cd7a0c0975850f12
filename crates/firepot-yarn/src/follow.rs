//! Watching an application to its end, and relaying its driver's log on the way.

mod monitor;

use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use firepot_hadoop::RpcError;
use firepot_report::{Pace, causes, interrupt, note, step, warn};
use firepot_spark::{LogStream, RunState};

use crate::Yarn;
use crate::driver_log::DriverLog;
use crate::protocol::{ATTEMPT_FINISHING, ApplicationId, Report};
use crate::resource_manager::explain;

/// As long as Hadoop's own client waits out a restart or a failover.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
const LONG_WAIT: Duration = Duration::from_secs(20);
/// For the driver's shutdown hooks, which may still print after its result is known.
const LAST_WORDS: Duration = Duration::from_secs(30);

impl Yarn<'_> {
    pub(crate) fn watch(
        &self,
        id: &ApplicationId,
        relay: Option<(LogStream, &mut dyn Write)>,
    ) -> Result<Report> {
        let mut relay =
            relay.map(|(stream, out)| Relay { yarn: self, stream, out, log: None, attempt: 0 });
        let (pace, mut ended) = (Pace::new(relay.is_some()), None);
        let (mut state, mut has_explained_wait) = (RunState::Accepted, false);
        loop {
            let report = self.patient_report(id)?;
            if state != report.run_state() && report.run_state() == RunState::Running {
                step(format!("{id} is running: {}", report.tracking_url));
            }
            state = report.run_state();
            if state == RunState::Accepted && pace.elapsed() > LONG_WAIT && !has_explained_wait {
                has_explained_wait = true;
                note(format!(
                    "still waiting in queue {}: {}",
                    report.queue,
                    report.diagnostics.lines().next().unwrap_or_default()
                ));
            }
            let is_still_writing = relay.as_mut().is_some_and(|relay| relay.advance(id));
            if state.has_ended()
                && (!is_still_writing
                    || ended.get_or_insert_with(Instant::now).elapsed() > LAST_WORDS)
            {
                relay.iter_mut().for_each(Relay::finish_attempt);
                return Ok(report);
            }
            if interrupt::requested() {
                return Ok(report);
            }
            match ended {
                Some(_) => thread::sleep(Duration::from_millis(50)),
                None => pace.sleep(),
            }
        }
    }

    fn patient_report(&self, id: &ApplicationId) -> Result<Report> {
        let mut lost_at = None;
        loop {
            match self.manager.report(id) {
                Err(error @ RpcError::Unreachable { .. }) if !interrupt::requested() => {
                    let warned = || {
                        warn(format!("{error}; still trying, as {id} may be running"));
                        Instant::now()
                    };
                    if lost_at.get_or_insert_with(warned).elapsed() > PATIENCE {
                        return Err(explain(error));
                    }
                    thread::sleep(Duration::from_secs(1));
                }
                other => return other.map_err(explain),
            }
        }
    }
}

/// Trouble with the log never changes the run's result, so it only warns.
struct Relay<'a, 'b> {
    yarn: &'a Yarn<'a>,
    stream: LogStream,
    out: &'b mut dyn Write,
    log: Option<DriverLog<'a>>,
    attempt: i32,
}

impl Relay<'_, '_> {
    /// Relays what is new, and says whether the driver's process outlives its result.
    fn advance(&mut self, id: &ApplicationId) -> bool {
        let attempts = self.yarn.manager.attempts(id).unwrap_or_default();
        for attempt in &attempts {
            if let Some(container) =
                attempt.container.clone().filter(|_| attempt.id.number > self.attempt)
            {
                if self.log.is_some() {
                    self.finish_attempt();
                    note(format!(
                        "the driver failed, and YARN is trying again (attempt {})",
                        attempt.id.number
                    ));
                }
                (self.attempt, self.log) = (
                    attempt.id.number,
                    Some(DriverLog::new(self.yarn, container, self.stream, None)),
                );
            }
        }
        if let Some(log) = &mut self.log {
            log.read_new(self.out);
        }
        attempts.last().is_some_and(|attempt| attempt.state == ATTEMPT_FINISHING)
    }

    fn finish_attempt(&mut self) {
        if let Some(Err(error)) = self.log.take().map(|mut log| log.read_to_end(self.out)) {
            warn(format!("the driver's output may be incomplete: {}", causes(&error).join(": ")));
        }
    }
}
