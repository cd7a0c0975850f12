//! `firepot check`, and the same checks before a run.

mod archives;
mod cluster;
mod components;
mod jvm;
mod launch;
mod python;

use anyhow::Result;
use firepot_check::{BuildTool, Finding, Severity, Subject, codes};
use firepot_content::map_parallel;
use firepot_report::{causes, finding, note, refuse, warn};
use firepot_spark::{Settings, Submission};
use serde::Serialize;

pub(crate) use self::components::reached_jars;
use crate::prepare::{Prepared, Purpose};
use crate::submit::job_of;
use crate::{Firepot, Request};

const LEVEL_KEY: &str = "spark.firepot.check";
const IGNORE_KEY: &str = "spark.firepot.check.ignore";

type Family = fn(&Candidate) -> Result<Vec<Finding>>;
const FAMILIES: [Family; 6] =
    [jvm::check, archives::check, python::check, launch::check, cluster::check, components::check];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Check,
    Run,
    /// Where a whole submission takes milliseconds.
    Submit,
}

struct Candidate<'a> {
    subject: Subject<'a>,
    /// `None` for a spark-submit command line.
    project: Option<&'a Prepared>,
    occasion: Occasion,
}

#[derive(Debug, Serialize)]
pub struct Checked {
    /// Errors first.
    pub findings: Vec<Finding>,
}

impl Checked {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    pub fn show(&self) {
        for Finding { code, severity, message, evidence, fix } in &self.findings {
            let lines = [&[format!("{message} [{code}]")], &evidence[..]].concat();
            finding(*severity == Severity::Error, &lines.join("\n  "), fix);
        }
    }
}

impl Firepot {
    pub fn check(&self, request: &Request) -> Result<Checked> {
        let prepared = self.prepare(request, Purpose::Cluster)?;
        self.find(&prepared.submission, Some(&prepared), Occasion::Check)
    }

    /// `words` are spark-submit's arguments.
    pub fn check_submit(&self, words: &[String]) -> Result<Checked> {
        let (job, fault) = job_of(words)?;
        let checked = self.find(&job, None, Occasion::Check)?;
        // A finding says the same with a code, and beside the others.
        fault.filter(|_| checked.count(Severity::Error) == 0).map_or(Ok(checked), Err)
    }

    /// Shows the findings, and fails if they are to stop the job.
    pub(crate) fn guard(
        &self,
        submission: &Submission,
        project: Option<&Prepared>,
        occasion: Occasion,
    ) -> Result<()> {
        let stops = match submission.settings.get(LEVEL_KEY) {
            None => occasion == Occasion::Run,
            Some("error") => true,
            Some("warn") => false,
            Some("off") => return Ok(()),
            Some(other) => refuse!("{LEVEL_KEY} is `{other}`"; "use error, warn or off"),
        };
        let mut checked = self.find(submission, project, occasion)?;
        if !stops {
            checked.findings.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
        }
        checked.show();
        match checked.findings.first().filter(|first| first.severity == Severity::Error) {
            Some(Finding { code, .. }) => refuse!(
                "the job is certain to fail, so it was not started";
                "to start it all the same, pass --conf {IGNORE_KEY}={code}"
            ),
            None => Ok(()),
        }
    }

    fn find(
        &self,
        submission: &Submission,
        project: Option<&Prepared>,
        occasion: Occasion,
    ) -> Result<Checked> {
        let tool = project.map_or(BuildTool::None, |project| project.tool);
        let subject = Subject { submission, tool, cache: &self.cache };
        let candidate = Candidate { subject, project, occasion };
        let run_family = |family: &Family| match family(&candidate) {
            // A check that cannot be made is no reason to keep a job from running.
            Err(error) if occasion != Occasion::Check => {
                note(format!("a check was left out: {}", causes(&error).join(": ")));
                Ok(Vec::new())
            }
            found => found,
        };
        let mut findings = map_parallel(&FAMILIES, run_family)?.concat();
        let ignored = ignored(&submission.settings);
        findings.retain(|finding| !ignored.contains(&&*finding.code));
        findings.sort_by_key(|finding| finding.severity);
        Ok(Checked { findings })
    }
}

fn ignored(settings: &Settings) -> Vec<&str> {
    let ignored = settings.list(IGNORE_KEY);
    for unknown in ignored.iter().filter(|name| codes().all(|code| code != **name)) {
        warn(format!("{IGNORE_KEY} names `{unknown}`, which is no finding's code"));
    }
    ignored
}
