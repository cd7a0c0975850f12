//! Asking sbt, which takes so long to start that firepot keeps it running.

mod home;
mod server;

use std::cell::Cell;
use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use firepot_content::{Cache, Digest, read_text};
use firepot_report::refuse;
use firepot_spark::split_words;
use regex::Regex;
use server::Server;

use crate::BuildRequest;
use crate::build::program::{JVM_VARIABLES, Program, home_folder, quoted};
use crate::build::snapshot::{Inputs, Snapshot, files_ending};
use crate::scripted::definition::Script;
use crate::scripted::model::Openness;
use crate::scripted::{Question, ScriptedTool};

const PROPERTIES: &str = "project/build.properties";
const VARIABLES: [&str; 4] = ["SBT_OPTS", "JAVA_OPTS", JVM_VARIABLES[0], JVM_VARIABLES[1]];
/// Plugins that add nothing to a jar from outside the sources and the definition.
const KNOWN_PLUGINS: [&str; 19] = [
    "sbt.plugins.",
    "sbtassembly.",
    "coursier.",
    "org.scalafmt.",
    "org.scalastyle.",
    "scalafix.",
    "scoverage.",
    "wartremover.",
    "sbtrelease.",
    "xerial.sbt.",
    "bloop.",
    "scala.meta.metals.",
    "ch.epfl.scala.",
    "org.jetbrains.sbt",
    "net.virtualvoid.sbt.graph.",
    "com.timushev.sbt.updates.",
    "com.jsuereth.sbtpgp.",
    "com.typesafe.sbt.SbtNativePackager",
    "com.typesafe.sbt.packager.",
];
/// Settings through which a build's own code, which may read anything, takes part in making the jar.
static ADDS_STEPS: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(?-u)\b(\w+Generators|[tT]askKey|Def\.task\w*|mappings|products|(un)?managed(Jars|Classpath|Sources|Resources))\b";
    Regex::new(names).expect("a valid pattern")
});

pub(crate) fn has_build_file(folder: &Path) -> bool {
    !files_ending(folder, ".sbt").is_empty() || folder.join(PROPERTIES).is_file()
}

/// A module may have a `build.sbt` of its own, or none. Its root is one that mentions it.
pub(crate) fn find_root(folder: &Path) -> Option<PathBuf> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let mentions_folder = |above: &&Path| {
        let scripts = [files_ending(above, ".sbt"), files_ending(&above.join("project"), ".scala")];
        let mut texts = scripts.iter().flatten().flat_map(|path| read_text(path));
        let forms = [format!("{name}\""), format!("val {name} "), format!("val `{name}`")];
        has_build_file(above) && texts.any(|text| forms.iter().any(|form| text.contains(form)))
    };
    let above = folder.ancestors().skip(1).find(mentions_folder);
    let root = above.filter(|_| !folder.join(PROPERTIES).is_file());
    root.or(has_build_file(folder).then_some(folder)).map(Path::to_owned)
}

pub(crate) struct Sbt<'a> {
    program: Program,
    jdk: PathBuf,
    request: &'a BuildRequest<'a>,
    cache: &'a Cache,
    server: Cell<Option<Server>>,
}

impl<'a> Sbt<'a> {
    pub fn find(request: &'a BuildRequest, cache: &'a Cache) -> Result<Self> {
        let root = &request.workspace.root;
        let properties = read_text(&root.join(PROPERTIES)).unwrap_or_default();
        let version = properties.lines().find_map(|line| line.trim().strip_prefix("sbt.version"));
        if let Some(version) = version.map(|rest| rest.trim_start_matches([' ', '=', ':']))
            && (!version.starts_with("1.")
                || ["1.0.", "1.1.", "1.2."].iter().any(|old| version.starts_with(old)))
        {
            refuse!(
                "this build is for sbt {version}, and firepot needs sbt 1.3 or a later 1.x";
                "change sbt.version in {PROPERTIES}, or build the jar yourself and pass that"
            );
        }
        let wrapper =
            ["sbt", "sbtx"].map(|name| root.join(name)).into_iter().find(|path| path.is_file());
        let program = Program::find(request, wrapper, &["sbt"])?;
        Ok(Self { program, jdk: (request.jdk)(8)?, request, cache, server: Cell::default() })
    }

    /// What sbt's launcher reads, and so no reload does.
    fn launch_files(&self) -> Vec<PathBuf> {
        let Program { root, path, .. } = &self.program;
        let repositories = self
            .property("sbt.repository.config")
            .unwrap_or(home_folder().join(".sbt/repositories"));
        let installed = path.ancestors().nth(2).unwrap_or(path).join("conf/sbtopts");
        let mut files = vec![path.clone(), repositories, installed, "/etc/sbt/sbtopts".into()];
        files.extend([PROPERTIES, ".sbtopts", ".jvmopts"].map(|name| root.join(name)));
        files
    }

    /// A path that a `-D` option sets, in any of the places for one.
    fn property(&self, name: &str) -> Option<PathBuf> {
        let Program { root, args, .. } = &self.program;
        let files =
            [".sbtopts", ".jvmopts"].into_iter().flat_map(|name| read_text(&root.join(name)));
        let others =
            files.chain(VARIABLES.iter().flat_map(env::var)).flat_map(|text| split_words(&text));
        let prefix = format!("-D{name}=");
        args.iter()
            .cloned()
            .chain(others)
            .find_map(|option| Some(root.join(option.strip_prefix(&prefix)?)))
    }

    fn started_with(&self, definition: &Inputs) -> Result<Digest> {
        let paths = self.launch_files().into_iter().collect();
        let files = Snapshot::take(Inputs { paths, ..Inputs::default() }, None)?.digest();
        let call = self.program.key("daemon", &self.jdk, server::SCRIPT);
        // A folder that was made anew is not the one that sbt runs in.
        let root = self.program.root.metadata()?.ino();
        Ok(Digest::of_key(&(call, files, root, definition.surroundings())))
    }
}

impl ScriptedTool for Sbt<'_> {
    fn program(&self) -> &Program {
        &self.program
    }

    fn jdk(&self) -> &Path {
        &self.jdk
    }

    fn definition(&self, modules: &[PathBuf], builds: &[PathBuf]) -> Inputs {
        let root = &self.program.root;
        let global = self.property("sbt.global.base").unwrap_or(home_folder().join(".sbt/1.0"));
        let mut inputs = Inputs {
            paths: self.launch_files().into_iter().chain([global.join("plugins")]).collect(),
            except_named: ["target", ".bloop", ".bsp"].map(String::from).into(),
            // A running sbt loads the compiled definition from there, and `git clean` deletes it.
            probes: [root.join("project/target/config-classes")].into(),
            variables: VARIABLES.map(String::from).into(),
            variable_prefixes: ["COURSIER_".to_owned()].into(),
            ..Inputs::default()
        };
        inputs.paths.extend(builds.iter().chain([root]).map(|build| build.join("project")));
        let folders = modules.iter().chain(builds).chain([root, &global]);
        inputs.by_suffix.extend(folders.map(|folder| (folder.clone(), ".sbt".to_owned())));
        inputs
    }

    fn openness(&self, plugins: &[&str], scripts: &[Script]) -> Openness {
        let unknown =
            plugins.iter().find(|name| !KNOWN_PLUGINS.iter().any(|known| name.starts_with(known)));
        Openness {
            // Such a plugin may work out a setting, often the version, while sbt loads.
            of_definition: unknown.map(|name| format!("the inputs of {name} are unknown")),
            of_build: scripts.iter().find_map(|script| script.has(&ADDS_STEPS)),
        }
    }

    fn answer(&self, question: &Question) -> Result<Vec<u8>> {
        let started_with = self.started_with(question.definition)?;
        let fits = |server: &Server| server.is_new() || server.home.started_with == started_with;
        let reach =
            || Server::reach(&self.program, &self.jdk, &started_with, self.request, self.cache);
        let mut server = self.server.take().filter(fits).map_or_else(reach, Ok)?;
        // The model may show more of the definition, and sbt writes a missing build.properties.
        server.update(started_with.clone(), self.request, self.cache);
        let mut answer = server.ask(question)?;
        if answer.is_err() && !server.is_new() && !server.is_alive() {
            // Its idle time ran out just now, or its memory did over many builds.
            server = reach()?;
            answer = server.ask(question)?;
        }
        self.server.set(Some(server));
        answer.map_err(|log| errors_in(&log).context(format!("sbt could not {}", question.purpose)))
    }
}

/// The launcher's errors, and those in a build file, come with no label.
fn errors_in(log: &str) -> anyhow::Error {
    const NOISE: [&str; 6] =
        ["[info]", "[warn]", "[success]", "WARNING:", "at ", "stack trace is suppressed"];
    let lines = log.lines().map(|line| line.strip_prefix("[error] ").unwrap_or(line));
    quoted(lines.filter(|line| !NOISE.iter().any(|start| line.trim_start().starts_with(start))))
}
