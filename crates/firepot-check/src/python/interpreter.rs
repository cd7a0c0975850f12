//! What a choice of Python leads to, and the faults on the way.

use std::path::{Path, PathBuf};

use firepot_spark::{Master, Submission};

use super::choice::{Choice, is_personal};
use super::prefixes::Environment;
use super::{Facts, installed, packed};
use crate::Finding;
use crate::archives::shelf::Shelf;

pub(super) const SHIP_ONE: &str = "pack one that holds its interpreter with `firepot env -o env.tar.gz`, then pass --archives env.tar.gz#env --conf spark.pyspark.python=./env/bin/python";

pub(super) enum Interpreter {
    Here(PathBuf, Option<u64>),
    /// In the archive of that name.
    Packed(String, Environment),
    /// With at most its minor version known.
    Unknown(Option<u64>),
}

impl Interpreter {
    pub fn find(
        choice: &Choice,
        submission: &Submission,
        facts: &Facts,
        shelf: &Shelf,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let found = if choice.source.is_none() && facts.project.is_some() && choice.runs_here {
            // firepot will choose one that fits.
            Ok(Self::Unknown(None))
        } else if choice.runs_here {
            here(choice, submission)
        } else if choice.in_working_folder().is_some() {
            packed::find(choice, submission, facts, shelf, findings)
        } else {
            on_nodes(choice, submission, facts)
        };
        found.unwrap_or_else(|finding| {
            findings.push(finding.because(choice.to_string()));
            Self::Unknown(None)
        })
    }

    pub fn minor(&self) -> Option<u64> {
        match self {
            Self::Here(_, minor) | Self::Unknown(minor) => *minor,
            Self::Packed(_, environment) => environment.minor,
        }
    }
}

fn here(choice: &Choice, submission: &Submission) -> Result<Interpreter, Finding> {
    if let Some(path) = installed::locate(choice.program, &submission.environment) {
        let minor = installed::minor(&path);
        return Ok(Interpreter::Here(path, minor));
    }
    let start = choice.program.trim_start_matches("./").split('/').next().unwrap_or_default();
    let fix = if !submission.app.archives.iter().any(|archive| archive.link_name() == start) {
        "name a Python that this machine has, by its full path"
    } else if submission.master == Master::Local {
        "a local master unpacks no archive into the current folder: unpack it there yourself"
    } else {
        "no archive is unpacked for a driver in client mode: set spark.pyspark.driver.python to a Python of the same version here, or use --deploy-mode cluster"
    };
    let message = format!("this machine has no `{}` for {}", choice.program, choice.role());
    Err(Finding::new("python-not-found", message, fix).proven(choice.is_driver))
}

fn on_nodes(
    choice: &Choice,
    submission: &Submission,
    facts: &Facts,
) -> Result<Interpreter, Finding> {
    let program = choice.program;
    let master = submission.settings.get("spark.master").unwrap_or_default();
    let is_one_machine = submission.master == Master::Local
        || ["spark://localhost:", "spark://127."].iter().any(|start| master.starts_with(start));
    // One that is not here either was written for the nodes.
    if is_personal(program)
        && !choice.is_site_default
        && !is_one_machine
        && Path::new(program).exists()
    {
        let message =
            format!("{} would run a Python that may be only on this machine", choice.role());
        return Err(Finding::new("python-only-on-client", message, SHIP_ONE));
    }
    let of_image = facts.minor.filter(|_| program == "python3");
    Ok(Interpreter::Unknown(installed::minor_in_name(Path::new(program)).or(of_image)))
}
