//! Finding and running Maven, and where its settings lie.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::{Cache, read_text};
use firepot_report::Hint;
use firepot_spark::split_words;

use super::class_cache::ClassCache;
use super::mvnd::Mvnd;
use super::xml::{self, Element};
use crate::BuildRequest;
use crate::build::program::{JVM_VARIABLES, Program, home_folder, on_path, quoted};

pub(super) const VARIABLES: [&str; 4] =
    ["MAVEN_ARGS", "MAVEN_OPTS", JVM_VARIABLES[0], JVM_VARIABLES[1]];
const GLOBAL_SETTINGS_FLAGS: [&str; 2] = ["-gs", "--global-settings"];
const WRAPPER_SETTINGS: &str = ".mvn/wrapper/maven-wrapper.properties";

pub(super) struct Maven {
    /// The project's wrapper, `mvnd` or `mvn`.
    pub program: Program,
    daemon: Option<Mvnd>,
}

pub(super) struct Call<'a> {
    pub jdk: &'a Path,
    pub arguments: &'a [String],
    /// Nothing slow is compiled.
    pub is_brief: bool,
    /// The POMs or the dependencies may have changed.
    pub resolves: bool,
    /// What failed, if Maven does.
    pub purpose: &'a str,
}

impl Maven {
    pub fn find(request: &BuildRequest) -> Result<Self> {
        let has_wrapper = |folder: &&Path| {
            folder.join("mvnw").is_file() && folder.join(WRAPPER_SETTINGS).is_file()
        };
        let ancestors = request.workspace.root.ancestors();
        let wrapper = ancestors
            .take_while(|folder| folder.join("pom.xml").is_file())
            .find(has_wrapper)
            .map(|folder| folder.join("mvnw"));
        let may_use_daemon = request.daemon && !has_mavenrc();
        let names: &[&str] = if may_use_daemon { &["mvnd", "mvn"] } else { &["mvn"] };
        let program = Program::find(request, wrapper, names)?;
        let is_daemon = program.path.file_stem() == Some("mvnd".as_ref());
        Ok(Self { program, daemon: is_daemon.then(|| Mvnd::of(&request.workspace.root)) })
    }

    pub fn run(&self, call: &Call, cache: &Cache) -> Result<()> {
        let failure_with = |options: &str| self.failure_with(options, call);
        let failure = match self.class_cache(call.jdk, cache) {
            // A first build may be the only one, as in CI, so it is an edit that pays for writing it.
            Some(classes) => classes.run(!call.resolves, failure_with),
            None => failure_with(""),
        };
        let Some(log) = failure? else { return Ok(()) };
        let error = errors_in(&log).context(format!("Maven could not {}", call.purpose));
        Err(match log.contains("Blocked mirror") {
            true => error.hint(
                "an artifact is in no https repository, and Maven blocks the POM's http ones",
            ),
            false => error,
        })
    }

    fn failure_with(&self, jvm_options: &str, call: &Call) -> Result<Option<String>> {
        let mut command = self.program.command(call.jdk)?;
        command.args(["--batch-mode", "--quiet"]);
        if let Some(daemon) = &self.daemon {
            daemon.prepare(call.resolves)?;
            let names_settings =
                |option: &String| GLOBAL_SETTINGS_FLAGS.iter().any(|flag| option.starts_with(flag));
            let settings = self.installed_settings().filter(|path| path.is_file());
            let settings = settings.filter(|_| !self.options().iter().any(names_settings));
            command.args(daemon.arguments(settings));
        }
        // The optimising compiler costs a short JVM more than it gives. The user's options win.
        let is_short = call.is_brief || self.daemon.is_some();
        let compiler = if is_short { "-XX:TieredStopAtLevel=1" } else { "" };
        let own = env::var("MAVEN_OPTS").unwrap_or_default();
        command.env("MAVEN_OPTS", format!("{compiler} {jvm_options} {own}").trim());
        let failure =
            self.program.failure_of(command.args(&self.program.args).args(call.arguments));
        self.daemon.iter().for_each(Mvnd::delete_logs);
        failure
    }

    fn class_cache<'a>(&self, jdk: &Path, cache: &'a Cache) -> Option<ClassCache<'a>> {
        if self.daemon.is_some() || has_mavenrc() {
            return None;
        }
        let wrapper = self.program.path.with_file_name(WRAPPER_SETTINGS);
        ClassCache::of(jdk, &[self.program.path.clone(), wrapper], &self.options(), cache)
    }

    /// Those of the Maven installation, where a company often names its mirror.
    fn installed_settings(&self) -> Option<PathBuf> {
        let plain = self.daemon.as_ref().and_then(|_| on_path("mvn"));
        let home = plain.as_ref().unwrap_or(&self.program.path).ancestors().nth(2)?;
        let places = ["mvn/conf/settings.xml", "conf/settings.xml"].map(|name| home.join(name));
        places.into_iter().max_by_key(|path| path.is_file())
    }

    /// The folders whose `.mvn` Maven may read: it looks upwards from the root.
    fn project_settings(&self) -> impl Iterator<Item = PathBuf> {
        let names =
            ["maven.config", "jvm.config", "extensions.xml", "wrapper/maven-wrapper.properties"];
        let folder = self
            .program
            .root
            .ancestors()
            .find(|folder| folder.join(".mvn").is_dir())
            .unwrap_or(&self.program.root);
        names.map(|name| folder.join(".mvn").join(name)).into_iter()
    }

    /// Options from every place that Maven takes them, most binding first.
    fn options(&self) -> Vec<String> {
        let variables = VARIABLES.iter().filter_map(|name| env::var(name).ok());
        let files =
            self.project_settings().take(2).filter_map(|path| fs::read_to_string(path).ok());
        self.program
            .args
            .iter()
            .cloned()
            .chain(variables.chain(files).flat_map(|text| split_words(&text)))
            .collect()
    }

    /// `settings.xml` files, most binding first.
    fn settings_files(&self) -> Vec<PathBuf> {
        let options = self.options();
        let flags = [["-s", "--settings"], GLOBAL_SETTINGS_FLAGS].concat();
        let separate =
            options.windows(2).filter(|pair| flags.contains(&&*pair[0])).map(|pair| &*pair[1]);
        let attached = options
            .iter()
            .filter_map(|option| option.split_once('='))
            .filter(|(flag, _)| flags.contains(flag));
        let named =
            separate.chain(attached.map(|(_, path)| path)).map(|path| self.program.root.join(path));
        named
            .chain([home_folder().join(".m2/settings.xml")])
            .chain(self.installed_settings())
            .collect()
    }

    /// Every file outside the POMs that steers Maven, whether or not it exists.
    pub fn configuration_files(&self) -> Vec<PathBuf> {
        let personal = [".m2/toolchains.xml", ".m2/mvnd.properties", ".mavenrc"]
            .map(|name| home_folder().join(name));
        let files =
            self.settings_files().into_iter().chain(self.project_settings()).chain(personal);
        files.chain([self.program.path.clone()]).collect()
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
                let home = home_folder().to_string_lossy().into_owned();
                Some(named.replace("${user.home}", &home).replace("${env.HOME}", &home))
            })
        };
        let named = by_option.map(String::from).or_else(by_settings);
        named.map_or_else(
            || home_folder().join(".m2/repository"),
            |path| self.program.root.join(path),
        )
    }
}

/// Only `mvn`'s own script reads that file, which may give the JVM any option.
fn has_mavenrc() -> bool {
    home_folder().join(".mavenrc").exists()
}

/// Maven's own words, less its standing advice.
fn errors_in(log: &str) -> anyhow::Error {
    let lines = log.lines().take_while(|line| !line.contains("To see the full stack trace"));
    quoted(lines.map(|line| {
        let line = line.replace("\u{1b}[0m", "").replace("-> [Help 1]", "");
        let rest = line.strip_prefix("[ERROR]").map(|rest| rest.strip_prefix(' ').unwrap_or(rest));
        rest.unwrap_or(&line).to_owned()
    }))
}
