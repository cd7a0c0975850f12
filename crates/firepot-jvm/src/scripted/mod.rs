//! Builds that are programs: sbt's and Gradle's.
//!
//! A script of firepot's inside the tool answers two questions in JSON, and each answer is
//! remembered with what it depended on. The model (modules, folders, plugins) depends on the build
//! definition. A module's build depends on that, its sources and its loose jars.

mod build;
pub(crate) mod definition;
mod freshness;
pub(crate) mod model;
mod resolution;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::Cache;
use serde::de::DeserializeOwned;

use crate::build::modules;
use crate::build::program::Program;
use crate::build::snapshot::Inputs;
use crate::{BuildRequest, JvmBuild};

pub(crate) trait ScriptedTool {
    fn program(&self) -> &Program;
    fn jdk(&self) -> &Path;
    /// Where the build is defined, given the folders of its modules and of the builds it includes.
    fn definition(&self, modules: &[PathBuf], builds: &[PathBuf]) -> Inputs;
    /// Why the tool cannot be skipped, going by the plugins and by the text of the definition.
    fn openness(&self, plugins: &[&str], scripts: &[definition::Script]) -> model::Openness;
    /// The JSON that the script wrote.
    fn answer(&self, question: &Question) -> Result<Vec<u8>>;
}

pub(crate) struct Question<'a> {
    /// The id of the module to build. With none, the question is what modules there are.
    pub module: Option<&'a str>,
    pub work: Work,
    /// Only the variables and their values matter.
    pub definition: &'a Inputs,
    /// What failed, if the tool does.
    pub purpose: &'a str,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    /// Trust no earlier output.
    pub clean: bool,
    /// Report the dependency graph.
    pub resolve: bool,
    /// Make the build's fat jar, even if it relocates nothing.
    pub fat: bool,
}

impl Question<'_> {
    /// As the scripts know them.
    pub fn flags(&self) -> Vec<&'static str> {
        let Work { clean, resolve, fat } = self.work;
        let flags = [("clean", clean), ("resolve", resolve), ("fat", fat)];
        flags.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect()
    }

    fn put_to<T: DeserializeOwned>(&self, tool: &dyn ScriptedTool) -> Result<T> {
        serde_json::from_slice(&tool.answer(self)?).context("cannot read the build tool's answer")
    }
}

pub(crate) fn build(
    tool: &dyn ScriptedTool,
    request: &BuildRequest,
    cache: &Cache,
) -> Result<JvmBuild> {
    let model = model::Model::load(tool, request, cache)?;
    let modules = modules::select(&model.modules, request)?;
    build::Builder { tool, model: &model, modules: &modules, request, cache }.build()
}
