//! The build's modules, as the tool describes them.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use firepot_content::Cache;
use firepot_report::step;
use serde::{Deserialize, Serialize};

use super::{Question, ScriptedTool, Work, definition};
use crate::BuildRequest;
use crate::build::modules::{BuildModule, SOURCE_SUFFIXES};
use crate::build::snapshot::{Inputs, Snapshot, files_ending};

#[derive(Serialize, Deserialize)]
pub(super) struct Model {
    pub modules: Vec<Module>,
    folders: Folders,
    pub definition: Snapshot,
    pub openness: Openness,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Openness {
    /// Why the definition must be evaluated anew each time, if it must.
    pub of_definition: Option<String>,
    /// Why the build must run each time, if it must.
    pub of_build: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Folders {
    /// Of every project, including those that compile nothing.
    folders: Vec<PathBuf>,
    builds: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Description {
    modules: Vec<Module>,
    #[serde(flatten)]
    folders: Folders,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Module {
    pub id: String,
    pub name: String,
    folder: PathBuf,
    pub build_folder: PathBuf,
    sources: Vec<PathBuf>,
    /// sbt also compiles the files that lie in the module's own folder.
    #[serde(default)]
    has_sources_in_folder: bool,
    siblings: Vec<String>,
    plugins: Vec<String>,
}

impl Model {
    pub fn load(tool: &dyn ScriptedTool, request: &BuildRequest, cache: &Cache) -> Result<Self> {
        let key = tool.program().key("model", tool.jdk(), "");
        let earlier = match cache.recall::<Self>(&key) {
            Some(known)
                if !request.rebuild
                    && known.openness.of_definition.is_none()
                    && known.definition.is_current()? =>
            {
                return Ok(known);
            }
            known => known.map(|known| known.folders).unwrap_or_default(),
        };
        // A running sbt is about to hold another definition than the one remembered.
        cache.forget(&key);
        step(format!("reading the build with {}", request.workspace.tool));
        let scan = |folders: &Folders| {
            let mut inputs = tool.definition(&folders.folders, &folders.builds);
            let (scripts, outside) = definition::scan(&mut inputs);
            (inputs, scripts, outside)
        };
        let (started, definition) = (SystemTime::now(), &scan(&earlier).0);
        let work = Work { clean: request.rebuild, ..Work::default() };
        let question = Question { module: None, work, definition, purpose: "read the build" };
        let Description { modules, folders } = question.put_to(tool)?;
        let (inputs, scripts, outside) = scan(&folders);
        let plugins = modules.iter().flat_map(|module| &module.plugins).map(String::as_str);
        let mut openness = tool.openness(&plugins.collect::<Vec<_>>(), &scripts);
        openness.of_definition = outside.or(openness.of_definition);
        let model = Self { modules, folders, definition: Snapshot::take(inputs, None)?, openness };
        if !model.definition.changed_since(started) {
            cache.remember(&key, &model);
        }
        Ok(model)
    }

    /// Whether `path` is output of another build that this one includes.
    pub fn includes(&self, path: &Path) -> bool {
        let is_output = |rest: &Path| rest.iter().any(|name| name == "build");
        self.folders.builds.iter().any(|build| path.strip_prefix(build).is_ok_and(is_output))
    }
}

impl Module {
    pub fn add_sources_to(&self, inputs: &mut Inputs) {
        inputs.paths.extend(self.written_sources());
        let suffixes = self.suffixes_in_folder().iter();
        inputs.by_suffix.extend(suffixes.map(|suffix| (self.folder.clone(), suffix.to_string())));
    }

    /// Not those that the build generates.
    fn written_sources(&self) -> impl Iterator<Item = PathBuf> {
        self.sources.iter().filter(|path| !path.starts_with(&self.build_folder)).cloned()
    }

    fn suffixes_in_folder(&self) -> &[&str] {
        if self.has_sources_in_folder { &[".scala", ".java"] } else { &[] }
    }
}

impl BuildModule for Module {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn dependencies(&self) -> &[String] {
        &self.siblings
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let suffixes = self.suffixes_in_folder().iter();
        let in_folder = suffixes.flat_map(|suffix| files_ending(&self.folder, suffix));
        self.written_sources().chain(in_folder).collect()
    }

    fn is_aggregator(&self) -> bool {
        BuildModule::sources(self, &SOURCE_SUFFIXES).next().is_none()
    }
}
