//! Runs, as the cluster knows them.

use std::fmt;
use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use crate::{Record, Whose};

pub trait Runs {
    fn status(&self, id: &str) -> Result<RunStatus>;

    /// The current user's Spark runs, newest first; with `tag`, only those that carry it.
    fn list(&self, tag: Option<&str>) -> Result<Vec<RunStatus>>;

    /// Ends the run and deletes what was staged for it.
    fn kill(&self, id: &str) -> Result<RunStatus>;

    /// Writes what the driver has logged so far, or only that many of its last bytes.
    fn logs(
        &self,
        id: &str,
        stream: LogStream,
        last: Option<u64>,
        out: &mut dyn Write,
    ) -> Result<()>;

    /// The ends of the logs that may say why the run failed.
    fn records(&self, id: &str, whose: Whose) -> Result<Vec<Record>> {
        let read = |(stream, name)| {
            let mut record = Record::new(name);
            self.logs(id, stream, None, &mut record).map(|()| record)
        };
        let streams = [(LogStream::Stderr, "stderr"), (LogStream::Stdout, "stdout")];
        streams.into_iter().filter(|_| matches!(whose, Whose::Driver)).map(read).collect()
    }

    /// Waits for the run's end, relaying the driver's log if given somewhere to. It returns earlier
    /// on an interrupt, or with the reason if the run can never start.
    fn follow(&self, id: &str, relay: Option<(LogStream, &mut dyn Write)>) -> Result<RunStatus>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogStream {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunState {
    Accepted,
    Running,
    Succeeded,
    Failed,
    Killed,
}

impl RunState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Accepted | Self::Running)
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct RunStatus {
    pub id: String,
    pub name: String,
    pub state: RunState,
    pub user: String,
    /// The YARN queue or the Kubernetes namespace.
    pub queue: String,
    /// Milliseconds since 1970, by the cluster's clock.
    pub submitted_at: Option<i64>,
    pub ended_at: Option<i64>,
    /// The application's web page.
    pub url: Option<String>,
    /// The cluster's own words on why it waits or failed.
    pub diagnostics: String,
    /// What to do about them.
    pub hint: Option<String>,
    /// The driver's own, where the manager reports it.
    pub exit_code: Option<u8>,
}
