//! Building with Maven, and not building when nothing has changed.
//!
//! Maven is asked two things, each remembered with what it depended on. The model (modules,
//! folders, plugins) depends on the POMs and settings. The build depends on those, the JDK, the
//! sources and the installed snapshots.

mod build;
mod class_cache;
mod command;
mod freshness;
mod inputs;
mod model;
mod mvnd;
mod output;
mod plugins;
mod pom;
mod resolved;
mod xml;

use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::Cache;
pub(crate) use pom::{Pom, spark_version_in_pom};

use crate::build::modules;
use crate::{BuildRequest, JvmBuild};

pub(crate) fn build(request: &BuildRequest, cache: &Cache) -> Result<JvmBuild> {
    let maven = command::Maven::find(request)?;
    let model = model::Model::load(&maven, request, cache)?;
    let modules = modules::select(&model.modules, request)?;
    build::Builder { maven: &maven, model: &model, modules: &modules, request, cache }.build()
}

/// The topmost folder whose POM gathers `folder` as a module, so that siblings resolve.
pub(crate) fn find_root(folder: &Path) -> PathBuf {
    let mut root = folder.to_owned();
    for above in folder.ancestors().skip(1) {
        let is_root = |module: &String| {
            let listed = above.join(module.trim_end_matches("pom.xml"));
            listed.canonicalize().is_ok_and(|listed| listed == root)
        };
        if Pom::read(&above.join("pom.xml")).modules.iter().any(is_root) {
            root = above.to_owned();
        }
    }
    root
}
