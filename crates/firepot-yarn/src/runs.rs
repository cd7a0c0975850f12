//! Applications as the ResourceManager reports them.

use std::cmp::Reverse;
use std::io::Write;

use anyhow::Result;
use firepot_report::refuse;
use firepot_spark::{LogStream, Record, RunState, RunStatus, Runs, Whose};

use crate::Yarn;
use crate::driver_log::DriverLog;
use crate::protocol::{ApplicationId, FINAL_KILLED, FINAL_SUCCEEDED, ListRequest, Report, state};
use crate::resource_manager::explain;

impl Report {
    pub fn run_state(&self) -> RunState {
        match (self.state, self.final_status) {
            (state::FINISHED, FINAL_SUCCEEDED) => RunState::Succeeded,
            (state::KILLED, _) | (state::FINISHED, FINAL_KILLED) => RunState::Killed,
            (state::FINISHED | state::FAILED, _) => RunState::Failed,
            (state::RUNNING, _) => RunState::Running,
            _ => RunState::Accepted,
        }
    }

    pub fn into_status(self) -> RunStatus {
        RunStatus {
            id: self.id.to_string(),
            state: self.run_state(),
            submitted_at: Some(self.started).filter(|time| *time > 0),
            ended_at: Some(self.finished).filter(|time| *time > 0),
            url: Some(self.tracking_url).filter(|url| url.contains("://")),
            diagnostics: self.diagnostics.trim().to_owned(),
            hint: None,
            exit_code: None,
            name: self.name,
            user: self.user,
            queue: self.queue,
        }
    }
}

impl Yarn<'_> {
    fn parse_id(&self, id: &str) -> Result<ApplicationId> {
        self.check_access()?;
        ApplicationId::parse(id)
    }

    pub(crate) fn check_access(&self) -> Result<()> {
        if let Some(reason) = self.conf.login_needs_jvm() {
            refuse!("firepot cannot log in to this cluster, since {reason}"; "use `yarn application` and `yarn logs`");
        }
        self.conf.log_in()
    }

    /// Whether the ResourceManager is up, and lets this user act for the proxy user.
    pub(crate) fn check_answers(&self) -> Result<()> {
        self.list(Some("firepot")).map(drop)
    }
}

impl Runs for Yarn<'_> {
    fn status(&self, id: &str) -> Result<RunStatus> {
        Ok(self.manager.report(&self.parse_id(id)?).map_err(explain)?.into_status())
    }

    fn list(&self, tag: Option<&str>) -> Result<Vec<RunStatus>> {
        self.check_access()?;
        let request = match tag {
            Some(tag) => ListRequest { tags: vec![tag.to_owned()], ..ListRequest::default() },
            None => ListRequest {
                users: vec![self.user.clone()],
                kinds: vec!["SPARK".into()],
                tags: Vec::new(),
            },
        };
        let mut reports = self.manager.list(&request).map_err(explain)?;
        reports.sort_by_key(|report| Reverse((report.started, report.id.number)));
        Ok(reports.into_iter().map(Report::into_status).collect())
    }

    fn kill(&self, id: &str) -> Result<RunStatus> {
        self.manager.kill(&self.parse_id(id)?).map_err(explain)?;
        let status = self.status(id)?;
        self.delete_staging(&status.id);
        Ok(status)
    }

    fn logs(
        &self,
        id: &str,
        stream: LogStream,
        last: Option<u64>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let application = self.parse_id(id)?;
        let attempts = self.manager.attempts(&application).map_err(explain)?;
        let Some(container) = attempts.into_iter().rev().find_map(|attempt| attempt.container)
        else {
            refuse!("the driver of {id} has not started"; "`firepot status {id}` says why");
        };
        DriverLog::new(self, container, stream, last).read_to_end(out)
    }

    fn records(&self, id: &str, whose: Whose) -> Result<Vec<Record>> {
        self.read_records(&self.parse_id(id)?, whose)
    }

    fn follow(&self, id: &str, relay: Option<(LogStream, &mut dyn Write)>) -> Result<RunStatus> {
        let status = self.watch(&self.parse_id(id)?, relay)?.into_status();
        if status.state.has_ended() {
            self.delete_staging(&status.id);
        }
        Ok(status)
    }
}
