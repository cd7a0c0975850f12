//! One build of one module: decide, clean, run Maven, collect.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use firepot_content::{Cache, list_folder};
use firepot_report::{note, step};

use super::command::{Call, Maven};
use super::freshness::{Record, Work};
use super::model::{Model, Module};
use super::output::Goal;
use super::{inputs, resolved};
use crate::build::modules::BuildModule;
use crate::build::product::needs_fat_jar;
use crate::build::snapshot::{Inputs, Snapshot};
use crate::{BuildRequest, Contents, Dependencies, JvmBuild};

/// For Scala sources that only an IDE ever compiled.
const COMPILE_SCALA: &str = "net.alchim31.maven:scala-maven-plugin:4.9.2:compile";
/// What plugins keep under `target` to skip work.
const INCREMENTAL_STATE: [&str; 3] = ["maven-status", "generated-sources", "analysis"];

pub(super) struct Builder<'a> {
    pub maven: &'a Maven,
    pub model: &'a Model,
    /// The application's module, then the siblings that it needs.
    pub modules: &'a [&'a Module],
    pub request: &'a BuildRequest<'a>,
    pub cache: &'a Cache,
}

impl Builder<'_> {
    pub fn module(&self) -> &Module {
        self.modules[0]
    }

    pub fn build(&self) -> Result<JvmBuild> {
        let jdk = (self.request.jdk)(
            self.modules.iter().map(|module| module.plugins.java).max().unwrap_or(8),
        )?;
        let key = self.maven.program.key("build", &jdk, &self.module().id());
        let earlier = self.cache.recall::<Record>(&key).filter(|_| !self.request.rebuild);
        let sources = inputs::of_sources(self.modules, &self.model.modules);
        let sources = Snapshot::take(sources, earlier.as_ref().map(|record| &record.sources))?;
        let (work, resolved) = match earlier {
            None => (Work::EVERYTHING, Dependencies::default()),
            Some(record) => match record.work_needed(&self.model.digest(), &sources, self.cache)? {
                None => return Ok(JvmBuild { is_reused: true, ..record.build }),
                Some(work) => {
                    let plugin = record
                        .unknown_plugin
                        .map(|name| format!("the inputs of {name} are unknown"));
                    if let Some(reason) = record.open_resolution.or(plugin) {
                        note(format!("Maven runs every time, since {reason}"));
                    }
                    (work, record.resolved)
                }
            },
        };
        let started = SystemTime::now();
        let record = self.run(&jdk, work, resolved, sources)?;
        // An edit during the build may or may not be in it.
        if record.snapshots.changed_since(started)
            || record.sources.retake()?.changed_since(started)
        {
            self.cache.forget(&key);
        } else {
            self.cache.remember(&key, &record);
        }
        Ok(record.build)
    }

    fn run(
        &self,
        jdk: &Path,
        work: Work,
        mut resolved: Dependencies,
        sources: Snapshot,
    ) -> Result<Record> {
        step(format!("building {} with Maven", self.module().artifact));
        if work.clean {
            self.modules.iter().try_for_each(|module| clean(module))?;
        }
        let mut goal = self.first_goal();
        let mut started = SystemTime::now();
        resolved = self.invoke(jdk, goal, work.resolve)?.unwrap_or(resolved);
        let contents = Contents::of_folders(std::slice::from_ref(&self.module().classes))?;
        if goal != Goal::FatJar && self.can_make_fat_jar() && needs_fat_jar(&contents) {
            (goal, started) = (Goal::FatJar, SystemTime::now());
            self.invoke(jdk, goal, false)?;
        }
        let unknown_plugin =
            self.modules.iter().map(|module| &module.plugins).find_map(|plugins| {
                plugins
                    .unknown_in_compile
                    .clone()
                    .or(plugins.unknown_in_package.clone().filter(|_| goal != Goal::Classes))
            });
        let classes = Inputs {
            paths: self.modules.iter().map(|module| module.classes.clone()).collect(),
            ..Inputs::default()
        };
        let open_resolution =
            inputs::open_resolution(&resolved, self.modules, &self.maven.local_repository());
        Ok(Record {
            build: self.collect(goal, started, contents, resolved.clone())?,
            model: self.model.digest(),
            sources,
            snapshots: Snapshot::take(inputs::of_dependencies(&resolved, self.modules), None)?,
            classes: Snapshot::take(classes, None)?,
            open_resolution: open_resolution.or(self.model.unknown_inputs.clone()),
            is_incremental: self.modules.iter().all(|module| !module.plugins.scala_lacks_zinc),
            unknown_plugin,
            resolved,
        })
    }

    fn invoke(&self, jdk: &Path, goal: Goal, resolve: bool) -> Result<Option<Dependencies>> {
        let scratch = self.cache.scratch()?;
        let listing = scratch.path().join("dependencies.txt");
        let mut arguments = vec!["-Dmaven.test.skip=true".to_owned(), "-DskipTests".to_owned()];
        if self.model.modules.len() > 1 {
            arguments.extend([
                "--projects".to_owned(),
                self.module().id(),
                "--also-make".to_owned(),
            ]);
        }
        if self.modules.iter().any(|module| {
            !module.plugins.compiles_scala && module.sources(&["scala"]).next().is_some()
        }) {
            note(
                "the POM does not compile its Scala sources, so scala-maven-plugin is added for this build",
            );
            arguments.push(COMPILE_SCALA.to_owned());
        }
        arguments.extend(self.goal_arguments(goal).iter().map(ToString::to_string));
        if resolve {
            arguments.extend(resolved::GOALS.map(String::from));
            arguments.push(format!("-DoutputFile={}", listing.display()));
        }
        let is_brief =
            self.modules.iter().all(|module| module.sources(&["scala", "kt"]).next().is_none());
        let purpose = &format!("build {}", self.module().artifact);
        let call = Call { jdk, arguments: &arguments, is_brief, resolves: resolve, purpose };
        self.maven.run(&call, self.cache)?;
        let parse =
            || resolved::parse(&String::from_utf8_lossy(&fs::read(&listing)?), &self.module().id());
        resolve.then(parse).transpose()
    }
}

/// Deletes compiled output, but not the rest of `target`, where people keep things.
fn clean(module: &Module) -> Result<()> {
    let mut state = list_folder(&module.build_folder);
    state.retain(|path| {
        INCREMENTAL_STATE.iter().any(|name| path.ends_with(name))
            || path.extension() == Some("timestamp".as_ref())
    });
    // An odd POM may compile into a folder that holds sources too.
    let holds_sources = |path: &Path| {
        module.inputs.iter().any(|input| input.starts_with(path) || path.starts_with(input))
    };
    for path in
        state.iter().chain([&module.classes]).filter(|path| path.exists() && !holds_sources(path))
    {
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        removed.with_context(|| format!("cannot delete the stale {}", path.display()))?;
    }
    Ok(())
}
