//! Drivers as their master reports them.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use firepot_report::{Pace, WithHint, causes, hints, interrupt, note, refuse, step, warn};
use firepot_runtime::{installed_spark, probe};
use firepot_spark::{App, Language, Location, LogStream, RunState, RunStatus, Runs, Submission};

use super::Standalone;
use super::client::SparkClient;
use super::rest::{NoAnswer, Reply};

/// For a master that restarts, or a standby that takes over.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
/// A worker gives a driver ten seconds to end by itself.
const KILL_TIME: Duration = Duration::from_secs(30);

impl Reply {
    pub fn state(&self) -> RunState {
        match self.driver_state.as_str() {
            "RUNNING" => RunState::Running,
            "FINISHED" => RunState::Succeeded,
            "KILLED" => RunState::Killed,
            "FAILED" | "ERROR" => RunState::Failed,
            _ => RunState::Accepted,
        }
    }

    pub fn status(&self, id: &str) -> RunStatus {
        let (diagnostics, hint) = match self.driver_state.as_str() {
            "FAILED" => (
                "the driver exited with an error".to_owned(),
                Some(format!("its log is {id}/stderr in the worker's work folder, or `firepot logs --stderr {id}`")),
            ),
            "ERROR" => (
                self.message.trim().to_owned(),
                Some("a worker fetches the jar itself: check that its user can read that path from there".to_owned()),
            ),
            "RELAUNCHING" => ("its worker was lost, and it goes on under another id".to_owned(), None),
            _ => Default::default(),
        };
        RunStatus {
            id: id.to_owned(),
            name: String::new(),
            state: self.state(),
            user: String::new(),
            queue: String::new(),
            submitted_at: None,
            ended_at: None,
            url: None,
            diagnostics,
            hint,
            exit_code: None,
        }
    }
}

pub(super) fn checked(id: &str) -> Result<&str> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    if !id.starts_with(char::is_alphanumeric) || !id.chars().all(is_plain) {
        refuse!("`{id}` is not a driver's id"; "ids look like driver-20270102030405-0001");
    }
    Ok(id)
}

fn known(reply: Reply, id: &str) -> Result<Reply> {
    if !reply.success {
        refuse!("the master does not know {id}"; "check the id and --master; a master remembers only its last 200 ended drivers");
    }
    Ok(reply)
}

impl Standalone<'_> {
    fn driver(&self, id: &str) -> Result<Reply> {
        known(self.rest()?.status(checked(id)?).map_err(NoAnswer::explain)?, id)
    }

    /// Shows `see` each answer, until the driver's end or an interrupt.
    pub(super) fn watch(
        &self,
        id: &str,
        pace: &Pace,
        mut see: impl FnMut(&Reply),
    ) -> Result<RunStatus> {
        let mut lost_at = None;
        loop {
            match self.rest()?.status(checked(id)?) {
                Ok(reply) => {
                    lost_at = None;
                    let reply = known(reply, id)?;
                    let status = reply.status(id);
                    see(&reply);
                    if reply.driver_state == "RELAUNCHING" {
                        refuse!("cannot follow {id}: {}", status.diagnostics; "the master's web page shows the new driver");
                    } else if status.state.has_ended() {
                        self.clear_staging();
                        return Ok(status);
                    } else if interrupt::requested() {
                        return Ok(status);
                    }
                }
                Err(error) => {
                    let warned = || {
                        warn(format!("{error}\nstill trying, as {id} may be running"));
                        Instant::now()
                    };
                    if lost_at.get_or_insert_with(warned).elapsed() > PATIENCE
                        || interrupt::requested()
                    {
                        return Err(error.explain());
                    }
                }
            }
            pace.sleep();
        }
    }

    fn kill_by_sparks_client(&self, id: &str) -> Result<RunStatus> {
        let runtime = match self.runtime.get() {
            Some(runtime) => runtime.clone(),
            None => {
                let home = installed_spark(&std::env::current_dir()?, &self.environment);
                let home =
                    home.context("with no REST server, only Spark's own client can kill a driver");
                probe(&home.with_hint("set SPARK_HOME")?)?
            }
        };
        let mut settings = self.settings.clone();
        for list in [
            "spark.jars",
            "spark.jars.packages",
            "spark.files",
            "spark.archives",
            "spark.submit.pyFiles",
        ] {
            settings.remove(list);
        }
        let app = App::new(Language::Jvm, Location::Node(String::new()).into());
        let submission = Submission::new(app, settings, self.environment.clone(), runtime)?;
        let masters = format!("spark://{}", self.masters.listening()?.join(","));
        SparkClient::kill(submission, &masters, id, self.cache)?;
        Ok(Reply { driver_state: "KILLED".to_owned(), ..Reply::default() }.status(id))
    }
}

impl Runs for Standalone<'_> {
    fn status(&self, id: &str) -> Result<RunStatus> {
        Ok(self.driver(id)?.status(id))
    }

    fn list(&self, _: Option<&str>) -> Result<Vec<RunStatus>> {
        refuse!("a standalone master has no call that lists its drivers"; "its web page shows them");
    }

    fn kill(&self, id: &str) -> Result<RunStatus> {
        match self.rest()?.kill(checked(id)?) {
            Err(NoAnswer::NoServer(_)) => return self.kill_by_sparks_client(id),
            answer => answer.map_err(NoAnswer::explain)?,
        };
        let pace = Pace::new(false);
        let mut status = self.status(id)?;
        while !status.state.has_ended() && pace.elapsed() < KILL_TIME {
            std::thread::sleep(pace.pause());
            status = self.status(id)?;
        }
        self.clear_staging();
        Ok(status)
    }

    fn logs(
        &self,
        id: &str,
        stream: LogStream,
        last: Option<u64>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let driver = self.driver(id)?;
        let Some(last) = last else { return self.read_log(&driver, stream, &mut 0, out) };
        let mut all = Vec::new();
        self.read_log(&driver, stream, &mut 0, &mut all)?;
        Ok(out.write_all(&all[all.len().saturating_sub(last as usize)..])?)
    }

    fn follow(
        &self,
        id: &str,
        mut relay: Option<(LogStream, &mut dyn Write)>,
    ) -> Result<RunStatus> {
        let has_rest = || self.masters.suggest_rest() && self.driver(id).is_ok();
        if let Some(mut client) = self.client.take().filter(|_| !has_rest()) {
            note(format!(
                "the driver's output stays on its worker, in {id}/stdout under the work folder"
            ));
            return Ok(client.result(id)?.unwrap_or_default().status(id));
        }
        let (mut offset, mut is_running) = (0, false);
        self.watch(id, &Pace::new(relay.is_some()), |driver| {
            if !is_running && driver.state() == RunState::Running {
                is_running = true;
                step(format!("{id} is running on {}", driver.worker_host_port));
            }
            // Trouble with the log never changes the run's result.
            if let Some((stream, out)) = relay.as_mut().filter(|_| !driver.worker_id.is_empty())
                && let Err(error) = self.read_log(driver, *stream, &mut offset, *out)
            {
                relay = None;
                note(
                    [causes(&error).join(": "), hints(&error).concat()]
                        .join("; ")
                        .trim_end_matches("; "),
                );
            }
        })
    }
}
