//! Builds with several modules: finding their root, and choosing what to build.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_report::refuse;

use super::MavenRequest;
use super::model::{Model, Module};
use super::pom::Pom;

/// The topmost folder whose POM gathers `folder` as a module, so that siblings resolve.
pub(super) fn find_root(folder: &Path) -> PathBuf {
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

/// The module to run, then the siblings that it needs.
pub(super) fn select<'a>(model: &'a Model, request: &MavenRequest) -> Result<Vec<&'a Module>> {
    let mut selected = vec![choose(model, request)?];
    let mut next = 0;
    while let Some(module) = selected.get(next).copied() {
        for sibling in
            model.modules.iter().filter(|sibling| module.dependencies.contains(&sibling.id()))
        {
            if !selected.iter().any(|known| known.id() == sibling.id()) {
                selected.push(sibling);
            }
        }
        next += 1;
    }
    Ok(selected)
}

fn choose<'a>(model: &'a Model, request: &MavenRequest) -> Result<&'a Module> {
    let buildable: Vec<&Module> =
        model.modules.iter().filter(|module| !module.is_aggregator).collect();
    let names = |modules: &[&Module]| {
        modules.iter().map(|module| format!("\n  {}", module.artifact)).collect::<String>()
    };
    if let Some(name) = request.module {
        let is_named = |module: &&&Module| {
            module.artifact == name.trim_start_matches(':')
                || module.id() == name
                || module.folder == request.folder.join(name)
        };
        return match buildable.iter().find(is_named) {
            Some(module) => Ok(module),
            None => {
                refuse!("this build has no module `{name}`"; "pass --module with one of:{}", names(&buildable))
            }
        };
    }
    let mut inside: Vec<&Module> =
        buildable.into_iter().filter(|module| module.folder.starts_with(request.folder)).collect();
    if let Some(here) = inside.iter().find(|module| module.folder == request.folder) {
        return Ok(here);
    }
    if inside.len() > 1 && inside.iter().any(|module| has_main(module, request.main)) {
        inside.retain(|module| has_main(module, request.main));
    }
    match inside[..] {
        [module] => Ok(module),
        [] => {
            refuse!("{} builds no jar", request.folder.join("pom.xml").display(); "run firepot in the application's module")
        }
        _ => {
            refuse!("this build has {} modules that could be the application", inside.len(); "pass --module with one of:{}", names(&inside))
        }
    }
}

/// A guess from the sources, since nothing is compiled until a module is chosen.
fn has_main(module: &Module, named: Option<&str>) -> bool {
    let (package, class) =
        named.map_or(("", ""), |name| name.rsplit_once('.').unwrap_or(("", name)));
    module.sources(&["java", "scala", "kt"]).any(|path| {
        let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        let declares = |keyword: &str| text.contains(&format!("{keyword} {class}"));
        ["void main", "def main", "fun main", "extends App"].iter().any(|form| text.contains(form))
            && (named.is_none()
                || text.contains(package) && (declares("class") || declares("object")))
    })
}
