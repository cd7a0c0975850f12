//! One build of one module: decide, ask the tool, collect.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest};
use firepot_report::{note, step};
use firepot_spark::safe_file_name;
use serde::Deserialize;

use super::freshness::Record;
use super::model::{Model, Module};
use super::resolution::{Resolution, is_jar};
use super::{Question, ScriptedTool, Work};
use crate::build::product::needs_fat_jar;
use crate::build::snapshot::{Inputs, Snapshot};
use crate::dependencies::Dependency;
use crate::{BuildRequest, Contents, Dependencies, Jar, JvmBuild, pack};

pub(super) struct Builder<'a> {
    pub tool: &'a dyn ScriptedTool,
    pub model: &'a Model,
    /// The application's module, then the siblings that it needs.
    pub modules: &'a [&'a Module],
    pub request: &'a BuildRequest<'a>,
    pub cache: &'a Cache,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Made {
    jar: PathBuf,
    classes: Vec<PathBuf>,
    declared_main: Option<String>,
    /// And this is not that jar.
    can_make_fat_jar: bool,
    /// At run time, less the module's own jar.
    classpath: Vec<PathBuf>,
    /// What the fat jar took in.
    inside: Vec<PathBuf>,
    resolution: Option<Resolution>,
}

impl Builder<'_> {
    pub fn build(&self) -> Result<JvmBuild> {
        let (module, tool) = (self.modules[0], self.request.workspace.tool);
        let key = self.tool.program().key("build", self.tool.jdk(), &module.id);
        let earlier = self.cache.recall::<Record>(&key);
        let sources = Snapshot::take(self.sources(), earlier.as_ref().map(|known| &known.sources))?;
        let mut work = Work { clean: true, resolve: true, fat: false };
        let (mut resolution, mut misread, mut known_others) = Default::default();
        if let Some(mut record) = earlier {
            let needed = record.work_needed(self.model, &sources, self.cache)?;
            if !self.request.rebuild {
                let Some(needed) = needed else {
                    return Ok(JvmBuild { is_reused: true, ..record.build });
                };
                if let Some(reason) = record.reason_to_run(self.model) {
                    note(format!("{tool} runs every time, since {reason}"));
                }
                work = needed;
            }
            (resolution, misread) = (record.resolution, record.misread);
            known_others = Some(record.others);
        }

        step(format!("building {} with {tool}", module.name));
        let started = SystemTime::now();
        let mut made = self.make(work)?;
        resolution = made.resolution.take().unwrap_or(resolution);
        let contents = Contents::of_folders(&made.classes)?;
        if made.can_make_fat_jar && needs_fat_jar(&contents) {
            made = self.make(Work { fat: true, ..Work::default() })?;
        }
        let dependencies = resolution.dependencies(&made.classpath, |path| self.unresolved(path));
        let loose = dependencies.0.iter().filter(|found| found.is_loose);
        let others = resolution.watched(loose.map(|found| found.path.clone()));
        let record = Record {
            open_resolution: resolution.open_reason(&dependencies),
            others: Snapshot::take(others, known_others.as_ref())?,
            build: self.collect(made, contents, dependencies)?,
            definition: self.model.definition.clone(),
            resolution,
            sources,
            misread,
        };
        // An edit during the build may or may not be in it.
        if record.others.changed_since(started) || record.sources.retake()?.changed_since(started) {
            self.cache.forget(&key);
        } else {
            self.cache.remember(&key, &record);
        }
        Ok(record.build)
    }

    fn sources(&self) -> Inputs {
        let outputs = self.model.modules.iter().map(|module| module.build_folder.clone());
        let mut inputs = Inputs { except: outputs.collect(), ..Inputs::default() };
        self.modules.iter().for_each(|module| module.add_sources_to(&mut inputs));
        inputs
    }

    fn make(&self, work: Work) -> Result<Made> {
        let (module, definition) = (self.modules[0], &self.model.definition.inputs);
        let purpose = &format!("build {}", module.name);
        Question { module: Some(&module.id), work, definition, purpose }.put_to(self.tool)
    }

    /// A sibling's output, or a jar or folder that the build names by its path.
    fn unresolved(&self, path: &Path) -> Dependency {
        let is_output =
            self.model.modules.iter().any(|module| path.starts_with(&module.build_folder));
        let relative = path.strip_prefix(&self.request.workspace.root).unwrap_or(path);
        Dependency {
            // Tells apart jars that share a name.
            group: Digest::of(relative.as_os_str().as_encoded_bytes()).short().to_owned(),
            artifact: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            path: path.to_owned(),
            has_no_jar: !is_jar(path) && !path.is_dir(),
            is_volatile: true,
            is_loose: !is_output && !self.model.includes(path),
            ..Dependency::default()
        }
    }

    fn collect(
        &self,
        made: Made,
        contents: Contents,
        mut dependencies: Dependencies,
    ) -> Result<JvmBuild> {
        let module = self.modules[0];
        let jar = self
            .keep(&made.jar)
            .with_context(|| format!("cannot use the jar of {}", module.name))?;
        // A `jar` task may have been told to unpack dependencies into its jar.
        let classes: HashSet<String> = class_names(&jar)?.collect();
        let is_unpacked = |path: &Path| {
            let mut names = class_names(path).into_iter().flatten().peekable();
            names.peek().is_some() && names.all(|name| classes.contains(&name))
        };
        for found in dependencies.0.iter_mut().filter(|found| found.is_needed && !found.has_no_jar)
        {
            if made.inside.contains(&found.path)
                || classes.len() > contents.classes && is_unpacked(&found.path)
            {
                found.has_no_jar = true;
            } else if found.path.is_dir() || found.version.is_empty() && !found.is_loose {
                found.path = self.keep(&found.path)?;
            }
        }
        Ok(JvmBuild {
            tool: self.request.workspace.tool,
            module: module.name.clone(),
            jar,
            contents,
            declared_main: made.declared_main,
            dependencies,
            is_reused: false,
        })
    }

    /// A jar of the tool's output that the next build will not overwrite.
    fn keep(&self, output: &Path) -> Result<PathBuf> {
        let stem = output.file_stem().unwrap_or_default().to_string_lossy();
        let name = safe_file_name(&format!("{stem}.jar"));
        match output.is_dir() {
            true => pack::pack_folder(output, &Default::default(), &name, self.cache),
            false => pack::repack(output, &name, self.cache),
        }
    }
}

fn class_names(jar: &Path) -> Result<impl Iterator<Item = String> + use<>> {
    let is_class = |name: &String| name.ends_with(".class") && !name.ends_with("module-info.class");
    Ok(Jar::open(jar)?.names().filter(is_class).collect::<Vec<_>>().into_iter())
}
