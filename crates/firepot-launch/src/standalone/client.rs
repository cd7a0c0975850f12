//! Spark's own client as a child, for masters that speak only Spark's RPC.
//!
//! It exits with 0 whatever became of the driver, so the master's answers are read from its log.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use firepot_content::Cache;
use firepot_report::{Hint, interrupt};
use firepot_runtime::find_java;
use firepot_spark::{DeployMode, Submission, SubmitLine};
use tempfile::NamedTempFile;

use super::WAIT_KEY;
use super::rest::Reply;
use crate::ClientJvm;
use crate::process::wait;

/// The user's own settings could hide the answers.
const LOGGING: &str = "rootLogger.level = error
rootLogger.appenderRef.all.ref = all
appender.all.type = Console
appender.all.name = all
appender.all.target = SYSTEM_ERR
appender.all.layout.type = PatternLayout
appender.all.layout.pattern = %m%n%ex
logger.deploy.name = org.apache.spark.deploy
logger.deploy.level = info
";
const MOST_LINES_KEPT: usize = 200;

pub(super) struct SparkClient {
    child: Child,
    lines: Receiver<String>,
    /// Since the last answer.
    log: Vec<String>,
    _logging: NamedTempFile,
}

impl SparkClient {
    /// Returns once the master has accepted the driver, with its id.
    pub fn submit(mut submission: Submission, cache: &Cache) -> Result<(Self, String)> {
        submission.settings.derive(WAIT_KEY, "true");
        let mut client = Self::start(submission, cache)?;
        // Even an interrupt waits for the id, without which the driver could not be killed.
        while let Ok(line) = client.lines.recv() {
            let id = ["Driver successfully submitted as ", "Submission successfully created as "]
                .iter()
                .find_map(|start| line.strip_prefix(start)?.split(' ').next());
            if let Some(id) = id {
                client.log.clear();
                return Ok((client, id.trim_end_matches('.').to_owned()));
            }
            client.keep(line);
        }
        Err(client.failure("Spark's client could not submit the driver"))
    }

    /// `submission` supplies the Spark and the settings, such as the cluster's secret.
    pub fn kill(mut submission: Submission, masters: &str, id: &str, cache: &Cache) -> Result<()> {
        submission.app.main_class = Some("org.apache.spark.deploy.Client".to_owned());
        submission.app.args = ["kill", masters, id].map(String::from).into();
        submission.settings.derive("spark.submit.deployMode", "client");
        submission.deploy_mode = DeployMode::Client;
        let mut client = Self::start(submission, cache)?;
        while let Ok(line) = client.lines.recv() {
            if line.starts_with("Kill request for ") {
                return Ok(());
            }
            client.keep(line);
        }
        Err(client.failure(&format!("Spark's client could not kill {id}")))
    }

    fn start(mut submission: Submission, cache: &Cache) -> Result<Self> {
        let mut logging = NamedTempFile::with_suffix(".properties")?;
        logging.write_all(LOGGING.as_bytes())?;
        let Submission { environment, runtime, .. } = &mut submission;
        let given = environment.get("SPARK_SUBMIT_OPTS").unwrap_or_default();
        let options = format!("{given} '-Dlog4j2.configurationFile={}'", logging.path().display());
        environment.set("SPARK_SUBMIT_OPTS", options);
        let java_home = find_java(runtime.java_versions(), false, environment, cache)?;
        let mut line = SubmitLine::new(&submission, |_, _| true);
        if submission.deploy_mode == DeployMode::Client {
            // The class to run is one of Spark's own.
            line = line.for_shell("spark-internal");
        }
        let mut jvm = ClientJvm::for_line(&java_home.into(), &submission, &line)?;
        // In a group of its own, so that Ctrl-C reaches only firepot.
        jvm.command.process_group(0).stdin(Stdio::null()).stdout(Stdio::null());
        jvm.command.stderr(Stdio::piped());
        let mut child = jvm.spawn()?;
        let log = BufReader::new(child.stderr.take().context("the client has no stderr")?);
        let (sender, lines) = channel();
        thread::spawn(move || {
            let mut lines = log.split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Self { child, lines, log: Vec::new(), _logging: logging })
    }

    /// The master's last word on the driver; `None` after an interrupt.
    pub fn result(&mut self, id: &str) -> Result<Option<Reply>> {
        let ended = |state: &str, message| Reply {
            driver_state: state.to_owned(),
            message,
            ..Reply::default()
        };
        while !interrupt::requested() {
            let line = match self.lines.recv_timeout(Duration::from_millis(250)) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => {
                    let thrown =
                        self.log.iter().position(|line| line.starts_with("Exception from cluster"));
                    return match thrown {
                        Some(start) => Ok(Some(ended("ERROR", self.log[start..].join("\n")))),
                        None => Err(self.failure(&format!(
                            "Spark's client lost sight of {id}, which may still run"
                        ))),
                    };
                }
            };
            let state = line.strip_prefix(&format!("State of driver {id} is "));
            if let Some((state, _)) = state.and_then(|rest| rest.split_once(", exiting")) {
                return Ok(Some(ended(state, String::new())));
            }
            self.keep(line);
        }
        Ok(None)
    }

    fn keep(&mut self, line: String) {
        if !line.starts_with('\t') && self.log.len() < MOST_LINES_KEPT {
            self.log.push(line);
        }
    }

    fn failure(&self, what: &str) -> anyhow::Error {
        anyhow!("{}", self.log.join("\n"))
            .context(what.to_owned())
            .hint("check --master and the master's web page; for a REST port, set spark.master.rest.enabled=true")
    }
}

impl Drop for SparkClient {
    /// The driver does not depend on its client.
    fn drop(&mut self) {
        let _ = wait(&mut self.child, || true);
    }
}
