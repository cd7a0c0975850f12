//! A build tool's program or the project's wrapper for it: finding it, running it, quoting it.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};
use firepot_content::{Digest, read_text};
use firepot_report::refuse;
use firepot_spark::redact_urls;

use super::{BuildRequest, Tool, Workspace};

const MOST_LINES_SHOWN: usize = 60;
pub(crate) const JVM_VARIABLES: [&str; 2] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"];

pub(crate) struct Program {
    pub path: PathBuf,
    pub root: PathBuf,
    pub args: Vec<String>,
    is_wrapper: bool,
}

impl Program {
    /// The wrapper if there is one, else the first of `names` on PATH.
    pub fn find(request: &BuildRequest, wrapper: Option<PathBuf>, names: &[&str]) -> Result<Self> {
        let Workspace { tool, root } = request.workspace;
        let is_wrapper = wrapper.is_some();
        let Some(path) = wrapper.or_else(|| names.iter().find_map(|name| on_path(name))) else {
            let (kind, name, wrapper) = match tool {
                Tool::Maven => ("a Maven", "mvn", "its wrapper (mvnw)"),
                Tool::Sbt => ("an sbt", "sbt", "an `sbt` script"),
                Tool::Gradle => ("a Gradle", "gradle", "its wrapper (gradlew and gradle/wrapper)"),
            };
            refuse!(
                "{} is {kind} project, but `{name}` is not on PATH", root.display();
                "install {tool}, or add {wrapper} to the project"
            );
        };
        Ok(Self { path, root: root.clone(), args: request.args.to_vec(), is_wrapper })
    }

    /// Names one question to this program. What the answer depends on besides is in snapshots.
    pub fn key(&self, question: &str, jdk: &Path, module: &str) -> Digest {
        let jdk_build = fs::read_to_string(jdk.join("release")).unwrap_or_default();
        let paths = [&self.root, &self.path, jdk].map(Path::to_string_lossy);
        Digest::of_key(&(env!("CARGO_PKG_VERSION"), question, paths, &self.args, jdk_build, module))
    }

    /// In the root, on that JDK, with no arguments yet.
    pub fn command(&self, jdk: &Path) -> Result<Command> {
        let mut command =
            if self.is_wrapper { through_shell(&self.path)? } else { Command::new(&self.path) };
        command.current_dir(&self.root).env("JAVA_HOME", jdk).stdin(Stdio::null());
        // With no locale, as under cron, a JVM cannot open a file whose name is not ASCII.
        let mut locales = ["LC_ALL", "LC_CTYPE", "LANG"].iter().flat_map(env::var);
        let locale = locales.find(|locale| !locale.is_empty());
        if locale.is_none_or(|locale| locale == "C" || locale == "POSIX") {
            command.env("LC_ALL", "C.UTF-8");
        }
        Ok(command)
    }

    pub fn cannot_run(&self) -> String {
        format!("cannot run {}", self.path.display())
    }

    /// All that it printed, if it failed.
    pub fn failure_of(&self, command: &mut Command) -> Result<Option<String>> {
        let output = command.output().with_context(|| self.cannot_run())?;
        let log = || String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok((!output.status.success()).then(log))
    }
}

pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    let found = which::which(name).ok()?;
    // Version managers link every tool to one program, which goes by the name that it is called.
    let real = found.canonicalize().ok().filter(|real| real.file_stem() == Some(name.as_ref()));
    Some(real.unwrap_or(found))
}

pub(crate) fn home_folder() -> PathBuf {
    dirs::home_dir().unwrap_or_default()
}

/// A wrapper that passed through Windows has lost its execute bit and gained CRs.
fn through_shell(wrapper: &Path) -> Result<Command> {
    let script = read_text(wrapper)?;
    let is_bash = script.lines().next().is_some_and(|line| line.contains("bash"));
    let mut command = Command::new(if is_bash { "bash" } else { "sh" });
    if script.contains("\r\n") {
        command.arg("-c").arg(script.replace("\r\n", "\n"));
    }
    command.arg(wrapper);
    Ok(command)
}

/// A tool's own words as an error: each line once, with no credentials.
pub(crate) fn quoted(lines: impl Iterator<Item = impl AsRef<str>>) -> anyhow::Error {
    let mut shown: Vec<String> = Vec::new();
    for line in lines.map(|line| redact_urls(line.as_ref().trim_end())) {
        if !line.is_empty() && shown.len() < MOST_LINES_SHOWN && !shown.contains(&line) {
            shown.push(line);
        }
    }
    anyhow!("{}", shown.join("\n"))
}
