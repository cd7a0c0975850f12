//! Asking Gradle, through an init script. Its daemon is the one that the user's own calls reach.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::{Blob, Cache};
use firepot_report::Hint;

use crate::BuildRequest;
use crate::build::program::{JVM_VARIABLES, Program, home_folder, quoted};
use crate::build::snapshot::Inputs;
use crate::scripted::definition::Script;
use crate::scripted::model::Openness;
use crate::scripted::{Question, ScriptedTool};

const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const BUILD_FILES: [&str; 2] = ["build.gradle", "build.gradle.kts"];
/// Plugins that read nothing but the build scripts while Gradle configures.
const KNOWN_PLUGINS: [&str; 9] = [
    "org.gradle.",
    "org.jetbrains.kotlin.",
    "com.github.jengelman.gradle.plugins.shadow.",
    "com.github.benmanes.gradle.versions.",
    "com.diffplug.",
    "com.google.cloud.tools.jib.",
    "io.freefair.gradle.plugins.lombok.",
    "io.spring.gradle.dependencymanagement.",
    "org.sonarqube.",
];
const OPTIONS: [&str; 8] = [
    "--quiet",
    "--console=plain",
    "--warning-mode=none",
    // Its keys are digests that Gradle takes by mtime.
    "--no-build-cache",
    // The script's tasks read the whole model while they run. Unlike flags, any Gradle takes these.
    "--no-configure-on-demand",
    "-Dorg.gradle.configuration-cache=false",
    "-Dorg.gradle.unsafe.configuration-cache=false",
    "-Dorg.gradle.unsafe.isolated-projects=false",
];

pub(crate) fn has_build_file(folder: &Path) -> bool {
    [SETTINGS, BUILD_FILES].concat().iter().any(|name| folder.join(name).is_file())
}

/// The nearest folder with settings, as for Gradle itself.
pub(crate) fn find_root(folder: &Path) -> Option<PathBuf> {
    let has_settings = |above: &&Path| SETTINGS.iter().any(|name| above.join(name).is_file());
    let alone = has_build_file(folder).then_some(folder);
    folder.ancestors().find(has_settings).or(alone).map(Path::to_owned)
}

pub(crate) struct Gradle<'a> {
    program: Program,
    jdk: PathBuf,
    has_wrapper: bool,
    may_use_daemon: bool,
    cache: &'a Cache,
}

impl<'a> Gradle<'a> {
    pub fn find(request: &BuildRequest, cache: &'a Cache) -> Result<Self> {
        let root = &request.workspace.root;
        // A rule against jars in git leaves many projects with half a wrapper.
        let has_wrapper = ["gradlew", "gradle/wrapper/gradle-wrapper.jar"]
            .iter()
            .all(|name| root.join(name).is_file());
        let program =
            Program::find(request, has_wrapper.then(|| root.join("gradlew")), &["gradle"])?;
        Ok(Self {
            program,
            jdk: (request.jdk)(8)?,
            has_wrapper,
            may_use_daemon: request.daemon,
            cache,
        })
    }

    fn failure(&self, log: &str, question: &Question) -> anyhow::Error {
        let is_heading = |line: &&str| {
            ["FAILURE: ", "* Wh", "BUILD FAILED"].iter().any(|start| line.starts_with(start))
        };
        let lines =
            log.lines().take_while(|line| *line != "* Try:").filter(|line| !is_heading(line));
        let error = quoted(lines).context(format!("Gradle could not {}", question.purpose));
        match self.version().filter(|_| question.module.is_none() && !self.has_wrapper) {
            Some(version) => error.hint(format!(
                "this was {version}, from PATH; if the build is for another, add its wrapper (gradlew and gradle/wrapper)"
            )),
            None => error,
        }
    }

    fn version(&self) -> Option<String> {
        let output = self.program.command(&self.jdk).ok()?.arg("--version").output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        text.lines().find(|line| line.starts_with("Gradle ")).map(String::from)
    }
}

impl ScriptedTool for Gradle<'_> {
    fn program(&self) -> &Program {
        &self.program
    }

    fn jdk(&self) -> &Path {
        &self.jdk
    }

    fn definition(&self, modules: &[PathBuf], builds: &[PathBuf]) -> Inputs {
        let Program { root, path, args, .. } = &self.program;
        let personal = env::var_os("GRADLE_USER_HOME")
            .map_or_else(|| home_folder().join(".gradle"), PathBuf::from);
        let mut inputs = Inputs {
            paths: [
                root.join("gradle"),
                root.join("buildSrc"),
                personal.join("init.d"),
                path.clone(),
            ]
            .into(),
            except_named: ["build", ".gradle", ".kotlin", ".idea"].map(String::from).into(),
            variables: ["GRADLE_OPTS", "GRADLE_USER_HOME", "JAVA_OPTS"]
                .iter()
                .chain(&JVM_VARIABLES)
                .map(ToString::to_string)
                .collect(),
            variable_prefixes: ["ORG_GRADLE_PROJECT_".to_owned()].into(),
            ..Inputs::default()
        };
        inputs.paths.extend(builds.iter().cloned());
        // Such as an init script.
        let named = args.iter().filter_map(|arg| arg.rsplit('=').next()).map(|arg| root.join(arg));
        inputs.paths.extend(named.filter(|path| path.is_file()));
        for folder in modules.iter().chain([root, &personal]) {
            let suffixes = [".gradle", ".gradle.kts", "gradle.properties", "gradle.lockfile"];
            inputs.by_suffix.extend(suffixes.map(|suffix| (folder.clone(), suffix.to_owned())));
        }
        inputs
    }

    fn openness(&self, plugins: &[&str], _: &[Script]) -> Openness {
        let unknown =
            plugins.iter().find(|name| !KNOWN_PLUGINS.iter().any(|known| name.starts_with(known)));
        Openness {
            of_build: unknown.map(|name| format!("the inputs of {name} are unknown")),
            of_definition: None,
        }
    }

    fn answer(&self, question: &Question) -> Result<Vec<u8>> {
        // At a lasting path, so that Gradle compiles it once.
        let script =
            self.cache.keep(Blob::from_bytes("firepot.gradle", include_str!("init.gradle")))?;
        let scratch = self.cache.scratch()?;
        let answer = scratch.path().join("answer.json");
        let mut command = self.program.command(&self.jdk)?;
        command.args(OPTIONS).args(&self.program.args).arg("--init-script").arg(script);
        command.args((!self.may_use_daemon).then_some("--no-daemon"));
        command.args(question.work.clean.then_some("--rerun-tasks"));
        command.arg(format!("-Pfirepot.answer={}", answer.display()));
        command.arg(format!("-Pfirepot.flags={}", question.flags().join(",")));
        command.arg(match question.module {
            Some(path) => format!("{}:firepotBuild", path.trim_end_matches(':')),
            None => ":firepotDescribe".to_owned(),
        });
        match self.program.failure_of(&mut command)? {
            Some(log) => Err(self.failure(&log, question)),
            None => fs::read(answer).context("Gradle ran no task").map_err(|error| {
                error.hint("take --dry-run and --exclude-task out of [gradle] args")
            }),
        }
    }
}
