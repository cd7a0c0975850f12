//! Running Spark's JVM, as a child or in firepot's place.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use firepot_content::Cache;
use firepot_report::interrupt;
use firepot_spark::{
    Environment, Language, Location, Master, Record, Runtime, Settings, Submission, SubmitLine,
};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process};

use crate::command::{Java, spark_submit};
use crate::tee::Tee;

pub(crate) const POLL: Duration = Duration::from_millis(10);

pub struct ClientJvm {
    pub(crate) command: Command,
    /// The settings, in a file with no name, so that no crash can leave their secrets behind.
    _properties: Option<File>,
    /// Spark sends Python's stderr there.
    errs_on_stdout: bool,
}

impl ClientJvm {
    pub fn for_submission(java: &Java, submission: &mut Submission, cache: &Cache) -> Result<Self> {
        settle_files(submission, cache)?;
        Self::for_line(java, submission, &SubmitLine::new(submission, |_, _| true))
    }

    pub(crate) fn for_line(
        java: &Java,
        submission: &Submission,
        line: &SubmitLine,
    ) -> Result<Self> {
        let (text, args) = line.file_and_args();
        let mut file = tempfile::tempfile().context("cannot create a temporary file")?;
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        fcntl_setfd(&file, FdFlags::empty())?;
        let args =
            [vec!["--properties-file".to_owned(), format!("/dev/fd/{}", file.as_raw_fd())], args]
                .concat();
        let Submission { runtime, settings, environment, .. } = submission;
        Ok(Self {
            _properties: Some(file),
            errs_on_stdout: submission.app.language == Language::Python,
            ..Self::with_args(java, runtime, settings, environment, &args)?
        })
    }

    /// Spark reads `args` itself; `settings` only shape the JVM.
    pub fn with_args(
        java: &Java,
        runtime: &Runtime,
        settings: &Settings,
        environment: &Environment,
        args: &[String],
    ) -> Result<Self> {
        let mut command = spark_submit(java, runtime, settings, environment)?;
        command.args(args);
        // Without a UTF-8 locale the JVM turns each byte above 127 into U+FFFD.
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().find_map(|name| environment.get(name));
        let has_wide_text =
            command.get_args().any(|arg| !arg.is_ascii() || arg.to_string_lossy().contains('%'));
        if has_wide_text && matches!(locale, None | Some("C" | "POSIX")) {
            command.env_remove("LC_ALL").env("LC_CTYPE", "C.UTF-8");
        }
        Ok(Self { command, _properties: None, errs_on_stdout: false })
    }

    /// Waits for the JVM, and returns its exit code and the end of its output. An interrupt is
    /// passed on, so that Spark stops its application.
    pub fn run(mut self, stdout_to_stderr: bool) -> Result<(u8, Vec<Record>)> {
        let tee = Tee::attach(&mut self.command, self.errs_on_stdout, stdout_to_stderr)?;
        let mut child = self.spawn()?;
        // The command holds the pipes open.
        drop(self.command);
        let (exit_code, output) = tee.during(|| wait(&mut child, interrupt::requested));
        Ok((exit_code?, output))
    }

    pub(crate) fn spawn(&mut self) -> Result<Child> {
        self.command.spawn().map_err(|error| self.cannot_start(error))
    }

    /// Becomes the JVM, as `bin/spark-submit` does, and so returns only on failure.
    pub fn exec(mut self) -> anyhow::Error {
        let error = self.command.exec();
        self.cannot_start(error)
    }

    fn cannot_start(&self, error: io::Error) -> anyhow::Error {
        anyhow::Error::new(error)
            .context(format!("cannot start {}", self.command.get_program().display()))
    }
}

/// Gives all code a file of its own name, since the JVM can read nothing else.
pub(crate) fn settle_files(submission: &mut Submission, cache: &Cache) -> Result<()> {
    // The JVM may outlive this process, or take its place.
    cache.hand_on();
    submission.app.list_libraries()?;
    for jar in submission.app.jars.iter_mut().filter(|_| submission.master == Master::Yarn) {
        // Containers parse each `local:` path, and without a UTF-8 locale die of one like this.
        if let Location::Node(path) = &jar.location
            && !path.is_ascii()
            && Path::new(path).is_file()
        {
            jar.location = Location::Client(path.into());
        }
    }
    for resource in submission.app.code() {
        if let Location::Made(blob) = &resource.location {
            let as_it_is =
                blob.path().filter(|path| path.ends_with(&blob.name)).map(Path::to_owned);
            resource.location =
                Location::Client(as_it_is.map_or_else(|| cache.keep(blob.clone()), Ok)?);
        }
    }
    Ok(())
}

/// Returns the exit code. Once `should_stop`, the child is sent SIGTERM.
pub(crate) fn wait(child: &mut Child, should_stop: impl Fn() -> bool) -> Result<u8> {
    let mut is_stopping = false;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if should_stop() && !is_stopping {
            is_stopping = kill_process(Pid::from_child(child), Signal::TERM).is_ok();
        }
        thread::sleep(POLL);
    };
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
