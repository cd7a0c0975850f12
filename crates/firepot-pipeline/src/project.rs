//! Telling what kind of project a path is, and building it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_check::BuildTool;
use firepot_content::Cache;
use firepot_jvm::{BuildRequest, Dependencies, ReadyJar, Tool, Workspace};
use firepot_python::{PythonProject, Selection, find_root, is_python_project};
use firepot_report::{WithHint, refuse};
use firepot_runtime::find_java;
use firepot_spark::{App, Language, Location, Wanted};

use crate::Request;
use crate::config::Config;
use crate::prepare::Purpose;

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Jvm(Workspace),
    Jar,
    Python,
}

impl Kind {
    pub fn tool(&self) -> BuildTool {
        match self {
            Self::Jvm(Workspace { tool: Tool::Maven, .. }) => BuildTool::Maven,
            Self::Jvm(Workspace { tool: Tool::Sbt, .. }) => BuildTool::Sbt,
            Self::Jvm(Workspace { tool: Tool::Gradle, .. }) => BuildTool::Gradle,
            Self::Python => BuildTool::Python,
            Self::Jar => BuildTool::None,
        }
    }
}

pub(crate) struct Project {
    pub kind: Kind,
    /// Absolute.
    pub path: PathBuf,
    /// The path itself, or the folder that a file belongs to.
    pub folder: PathBuf,
}

pub(crate) struct Built {
    pub app: App,
    pub main: String,
    pub wanted: Wanted,
    pub dependencies: Dependencies,
    pub python: Option<PythonProject>,
    /// Whether a build tool could have run; if so, whether it was skipped.
    pub is_reused: Option<bool>,
}

impl Built {
    fn of_jar(jar: &Path, main_class: Option<String>, wanted: Wanted) -> Self {
        let file_name = || jar.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self {
            main: main_class.clone().unwrap_or_else(file_name),
            app: App { main_class, ..App::new(Language::Jvm, Location::Client(jar.into()).into()) },
            wanted,
            dependencies: Dependencies::default(),
            python: None,
            is_reused: None,
        }
    }
}

impl Project {
    pub fn find(given: &Path, main: Option<&str>) -> Result<Self> {
        const WHAT_TO_PASS: &str = "pass a folder with a Maven, sbt or Gradle build or Python sources, a .jar, or a .py file";
        let path = given
            .canonicalize()
            .with_context(|| format!("cannot find {}", given.display()))
            .with_hint(WHAT_TO_PASS)?;
        if path.to_str().is_none() {
            refuse!("the path {} is not UTF-8", path.display(); "rename the folder");
        }
        let names_python = main.is_some_and(|main| main.ends_with(".py") || main.contains(':'));
        let (kind, folder) =
            match path.extension().and_then(|suffix| suffix.to_str()).filter(|_| path.is_file()) {
                Some("jar") => (Kind::Jar, std::env::current_dir()?),
                Some("py") => (Kind::Python, find_root(&path).0.to_owned()),
                _ if !names_python && let Some(workspace) = Workspace::of(&path) => {
                    (Kind::Jvm(workspace), path.clone())
                }
                _ if path.is_dir() && (names_python || is_python_project(&path)) => {
                    (Kind::Python, path.clone())
                }
                _ => {
                    refuse!("there is no Spark application in {}", path.display(); "{WHAT_TO_PASS}")
                }
            };
        Ok(Self { kind, path, folder })
    }

    /// A module shares its build's `firepot.toml`, and a lone file the current folder's.
    pub fn config(&self, target: Option<&str>) -> Result<Config> {
        let current = std::env::current_dir()?;
        let is_in_build = |folder: &&Path| match &self.kind {
            Kind::Jvm(Workspace { tool, root }) => {
                folder.starts_with(root) || *tool == Tool::Maven && folder.join("pom.xml").is_file()
            }
            _ => false,
        };
        let parents = self.folder.ancestors().skip(1).take_while(is_in_build);
        let folders = [&*self.folder]
            .into_iter()
            .chain(parents)
            .chain(self.path.is_file().then_some(&*current));
        Config::load(&folders.collect::<Vec<_>>(), target)
    }

    pub fn build(
        &self,
        request: &Request,
        config: &Config,
        purpose: Purpose,
        cache: &Cache,
    ) -> Result<Built> {
        let given = request.main.as_deref().or(request.options.flag("class"));
        let main = given.or(config.file.main.as_deref());
        let needs_main = purpose != Purpose::Shell;
        match &self.kind {
            Kind::Jvm(workspace) => {
                let file = &config.file;
                let module = file.module.as_deref().filter(|_| config.folder == self.folder);
                let build = firepot_jvm::build(
                    &BuildRequest {
                        workspace,
                        folder: &self.folder,
                        module: request.module.as_deref().or(module),
                        main,
                        args: match workspace.tool {
                            Tool::Maven => &file.maven.args,
                            Tool::Sbt => &file.sbt.args,
                            Tool::Gradle => &file.gradle.args,
                        },
                        rebuild: request.rebuild,
                        daemon: file.daemon != Some(false),
                        jdk: &|least| find_java(least..=u32::MAX, true, &config.environment, cache),
                    },
                    cache,
                )?;
                let main_class = match build.choose_main(main) {
                    Err(_) if !needs_main => None,
                    chosen => Some(chosen?),
                };
                let built = Built::of_jar(&build.jar, main_class, build.wanted());
                Ok(Built {
                    dependencies: build.dependencies,
                    is_reused: Some(build.is_reused),
                    ..built
                })
            }
            Kind::Jar => {
                let read = if needs_main { ReadyJar::read } else { ReadyJar::read_any };
                let jar = read(&self.path, main, cache)?;
                Ok(Built::of_jar(&self.path, jar.main_class.clone(), jar.wanted()))
            }
            Kind::Python => {
                let selection = Selection {
                    include: config.file.python.include.clone(),
                    exclude: config.file.python.exclude.clone(),
                };
                let open =
                    if needs_main { PythonProject::open } else { PythonProject::open_for_shell };
                let project = open(
                    &self.path,
                    if self.path.is_file() { given } else { main },
                    &selection,
                    cache,
                )?;
                Ok(Built {
                    app: App::new(Language::Python, Location::Made(project.launcher()).into()),
                    main: project.main(),
                    wanted: project.wanted()?,
                    dependencies: Dependencies::default(),
                    python: Some(project),
                    is_reused: None,
                })
            }
        }
    }
}
