//! Telling what kind of project a path is, and building it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::Cache;
use firepot_jvm::{Dependencies, MavenRequest, ReadyJar, build_with_maven};
use firepot_python::{PythonProject, Selection, find_root, is_python_project};
use firepot_report::{WithHint, refuse};
use firepot_runtime::find_java;
use firepot_spark::{App, Language, Location, Wanted};

use crate::Request;
use crate::config::Config;
use crate::prepare::Purpose;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Maven,
    Jar,
    Python,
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

impl Project {
    pub fn find(given: &Path, main: Option<&str>) -> Result<Self> {
        const WHAT_TO_PASS: &str =
            "pass a folder with a pom.xml or Python sources, a .jar, or a .py file";
        let path = given
            .canonicalize()
            .with_context(|| format!("cannot find {}", given.display()))
            .with_hint(WHAT_TO_PASS)?;
        if path.to_str().is_none() {
            refuse!("the path {} is not UTF-8", path.display(); "rename the folder");
        }
        let has = |name: &str| path.join(name).is_file();
        let names_python = main.is_some_and(|main| main.ends_with(".py") || main.contains(':'));
        let (kind, folder) = match path
            .extension()
            .and_then(|suffix| suffix.to_str())
            .filter(|_| path.is_file())
        {
            Some("jar") => (Kind::Jar, std::env::current_dir()?),
            Some("py") => (Kind::Python, find_root(&path).0.to_owned()),
            _ if has("pom.xml") && !names_python => (Kind::Maven, path.clone()),
            _ if ["build.sbt", "build.gradle", "build.gradle.kts"].into_iter().any(has)
                && !names_python =>
            {
                refuse!("firepot cannot yet build sbt or Gradle projects"; "build the jar yourself, and pass that");
            }
            _ if path.is_dir() && (names_python || is_python_project(&path)) => {
                (Kind::Python, path.clone())
            }
            _ => refuse!("there is no Spark application in {}", path.display(); "{WHAT_TO_PASS}"),
        };
        Ok(Self { kind, path, folder })
    }

    /// A module shares its build's `firepot.toml`, and a lone file the current folder's.
    pub fn config(&self, target: Option<&str>) -> Result<Config> {
        let current = std::env::current_dir()?;
        let parents = self
            .folder
            .ancestors()
            .skip(1)
            .take_while(|folder| self.kind == Kind::Maven && folder.join("pom.xml").is_file());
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
        _purpose: Purpose,
        cache: &Cache,
    ) -> Result<Built> {
        let given = request.main.as_deref().or(request.options.flag("class"));
        let main = given.or(config.file.main.as_deref());
        let jvm = |jar: &Path, main: String, wanted, dependencies, is_reused| {
            let app = App {
                main_class: Some(main.clone()),
                ..App::new(Language::Jvm, Location::Client(jar.into()).into())
            };
            Built { app, main, wanted, dependencies, python: None, is_reused }
        };
        match self.kind {
            Kind::Maven => {
                let jdk =
                    |least: u32| find_java(least..=u32::MAX, true, &config.environment, cache);
                let module = request.module.as_deref().or(config
                    .file
                    .module
                    .as_deref()
                    .filter(|_| config.folder == self.folder));
                let (args, rebuild) = (&config.file.maven.args, request.rebuild);
                let build = build_with_maven(
                    &MavenRequest { folder: &self.folder, module, main, args, rebuild, jdk: &jdk },
                    cache,
                )?;
                Ok(jvm(
                    &build.jar,
                    build.choose_main(main)?,
                    build.wanted(),
                    build.dependencies.clone(),
                    Some(build.is_reused),
                ))
            }
            Kind::Jar => {
                let jar = ReadyJar::read(&self.path, main, cache)?;
                Ok(jvm(
                    &self.path,
                    jar.main_class.clone(),
                    jar.wanted(),
                    Dependencies::default(),
                    None,
                ))
            }
            Kind::Python => {
                let selection = Selection {
                    include: config.file.python.include.clone(),
                    exclude: config.file.python.exclude.clone(),
                };
                let project = PythonProject::open(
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
