//! Finding and running Maven, and where its settings lie.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};
use firepot_content::read_text;
use firepot_report::{Hint, WithHint};
use firepot_spark::{redact_urls, split_words};

use super::xml::{self, Element};

pub(super) const VARIABLES: [&str; 4] =
    ["MAVEN_ARGS", "MAVEN_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"];
const MOST_LINES_SHOWN: usize = 60;

pub(super) struct Maven {
    pub root: PathBuf,
    /// `mvn` or the project's wrapper.
    pub program: PathBuf,
    pub args: Vec<String>,
}

impl Maven {
    pub fn find(root: &Path, args: &[String]) -> Result<Self> {
        let has_wrapper = |folder: &&Path| {
            folder.join("mvnw").is_file()
                && folder.join(".mvn/wrapper/maven-wrapper.properties").is_file()
        };
        let program = match root
            .ancestors()
            .take_while(|folder| folder.join("pom.xml").is_file())
            .find(has_wrapper)
        {
            Some(folder) => folder.join("mvnw"),
            None => which::which("mvn")
                .map_err(|_| {
                    anyhow!("{} is a Maven project, but `mvn` is not on PATH", root.display())
                })
                .with_hint("install Maven, or add its wrapper (mvnw) to the project")?
                .canonicalize()?,
        };
        Ok(Self { root: root.to_owned(), program, args: args.to_vec() })
    }

    /// `what` says what failed if Maven does.
    pub fn run(
        &self,
        jdk: &Path,
        arguments: &[impl AsRef<OsStr>],
        is_brief: bool,
        what: &str,
    ) -> Result<()> {
        let mut command = self.command()?;
        command.args(["--batch-mode", "--quiet"]).args(&self.args).args(arguments);
        command.current_dir(&self.root).env("JAVA_HOME", jdk).stdin(Stdio::null());
        if is_brief {
            // The optimising compiler costs a short JVM more than it gives. The user's options win.
            command.env(
                "MAVEN_OPTS",
                format!("-XX:TieredStopAtLevel=1 {}", env::var("MAVEN_OPTS").unwrap_or_default()),
            );
        }
        let output =
            command.output().with_context(|| format!("cannot run {}", self.program.display()))?;
        if output.status.success() {
            return Ok(());
        }
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let error = anyhow!("{}", errors_in(&log)).context(format!("Maven could not {what}"));
        Err(match log.contains("Blocked mirror") {
            true => error.hint(
                "an artifact is in no https repository, and Maven blocks the POM's http ones",
            ),
            false => error,
        })
    }

    fn command(&self) -> Result<Command> {
        if !self.program.ends_with("mvnw") {
            return Ok(Command::new(&self.program));
        }
        // A wrapper that passed through Windows has lost its execute bit and gained CRs.
        let script = read_text(&self.program)?.replace("\r\n", "\n");
        let shell = if script.lines().next().is_some_and(|line| line.contains("bash")) {
            "bash"
        } else {
            "sh"
        };
        let mut command = Command::new(shell);
        command.arg("-c").arg(script).arg(&self.program);
        Ok(command)
    }

    /// The folders whose `.mvn` Maven may read: it looks upwards from the root.
    fn project_settings(&self) -> impl Iterator<Item = PathBuf> {
        let names =
            ["maven.config", "jvm.config", "extensions.xml", "wrapper/maven-wrapper.properties"];
        let folder =
            self.root.ancestors().find(|folder| folder.join(".mvn").is_dir()).unwrap_or(&self.root);
        names.map(|name| folder.join(".mvn").join(name)).into_iter()
    }

    /// Options from every place that Maven takes them, most binding first.
    fn options(&self) -> Vec<String> {
        let variables = VARIABLES.iter().filter_map(|name| env::var(name).ok());
        let files =
            self.project_settings().take(2).filter_map(|path| fs::read_to_string(path).ok());
        self.args
            .iter()
            .cloned()
            .chain(variables.chain(files).flat_map(|text| split_words(&text)))
            .collect()
    }

    /// `settings.xml` files, most binding first.
    fn settings_files(&self) -> Vec<PathBuf> {
        let options = self.options();
        let flags = ["-s", "--settings", "-gs", "--global-settings"];
        let separate =
            options.windows(2).filter(|pair| flags.contains(&&*pair[0])).map(|pair| &*pair[1]);
        let attached = options
            .iter()
            .filter_map(|option| option.split_once('='))
            .filter(|(flag, _)| flags.contains(flag));
        let named = separate.chain(attached.map(|(_, path)| path)).map(|path| self.root.join(path));
        let installed = self.program.ancestors().nth(2).map(|home| home.join("conf/settings.xml"));
        named.chain([home().join(".m2/settings.xml")]).chain(installed).collect()
    }

    /// Every file outside the POMs that steers Maven, whether or not it exists.
    pub fn configuration_files(&self) -> Vec<PathBuf> {
        let personal = [".m2/toolchains.xml", ".mavenrc"].map(|name| home().join(name));
        let files =
            self.settings_files().into_iter().chain(self.project_settings()).chain(personal);
        files.chain([self.program.clone()]).collect()
    }

    pub fn local_repository(&self) -> PathBuf {
        let options = self.options();
        let by_option =
            options.iter().find_map(|option| option.strip_prefix("-Dmaven.repo.local="));
        let by_settings = || {
            self.settings_files().iter().find_map(|path| {
                let text = read_text(path).ok()?;
                let named =
                    xml::parse(&text).ok()?.root_element().get("localRepository")?.to_owned();
                let home = home().to_string_lossy().into_owned();
                Some(named.replace("${user.home}", &home).replace("${env.HOME}", &home))
            })
        };
        let named = by_option.map(String::from).or_else(by_settings);
        named.map_or_else(|| home().join(".m2/repository"), |path| self.root.join(path))
    }
}

fn home() -> PathBuf {
    dirs::home_dir().unwrap_or_default()
}

/// Maven's own words, less its standing advice and the second copy of each compiler error.
fn errors_in(log: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for line in log.lines().take_while(|line| !line.contains("To see the full stack trace")) {
        let line = line.replace("\u{1b}[0m", "").replace("-> [Help 1]", "");
        let line = redact_urls(line.strip_prefix("[ERROR] ").unwrap_or(&line).trim_end());
        if !line.is_empty()
            && line != "[ERROR]"
            && lines.len() < MOST_LINES_SHOWN
            && !lines.contains(&line)
        {
            lines.push(line);
        }
    }
    lines.join("\n")
}
