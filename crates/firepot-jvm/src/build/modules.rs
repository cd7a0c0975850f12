//! Choosing the module to build, before anything is compiled.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_report::refuse;
use walkdir::WalkDir;

use super::BuildRequest;

pub(crate) const SOURCE_SUFFIXES: [&str; 4] = ["java", "scala", "kt", "groovy"];

pub(crate) trait BuildModule {
    /// What no other module has.
    fn id(&self) -> String;
    /// What people call it.
    fn name(&self) -> &str;
    fn folder(&self) -> &Path;
    /// The ids of what it depends on, whether or not those are modules.
    fn dependencies(&self) -> &[String];
    /// The files and folders that hold its sources and resources.
    fn inputs(&self) -> Vec<PathBuf>;
    /// Whether it only gathers other modules.
    fn is_aggregator(&self) -> bool;

    /// The source files with one of the given suffixes.
    fn sources(&self, suffixes: &[&str]) -> impl Iterator<Item = PathBuf> {
        let tests = self.folder().join("src/test");
        let entries = self.inputs().into_iter().flat_map(WalkDir::new).flatten();
        entries.map(walkdir::DirEntry::into_path).filter(move |path| {
            !path.starts_with(&tests)
                && suffixes.iter().any(|suffix| path.extension() == Some(suffix.as_ref()))
        })
    }
}

/// The module to run, then the siblings that it needs.
pub(crate) fn select<'a, M: BuildModule>(
    modules: &'a [M],
    request: &BuildRequest,
) -> Result<Vec<&'a M>> {
    let mut selected = vec![match request.module {
        Some(name) => find_named(modules, name, request)?,
        None => infer(modules, request)?,
    }];
    let mut next = 0;
    while let Some(module) = selected.get(next).copied() {
        for sibling in modules.iter().filter(|other| module.dependencies().contains(&other.id())) {
            if !selected.iter().any(|known| known.id() == sibling.id()) {
                selected.push(sibling);
            }
        }
        next += 1;
    }
    Ok(selected)
}

fn find_named<'a, M: BuildModule>(
    modules: &'a [M],
    name: &str,
    request: &BuildRequest,
) -> Result<&'a M> {
    let bare = name.trim_start_matches(':');
    let by_id = modules.iter().filter(|module| module.id().trim_start_matches(':') == bare);
    let mut found: Vec<&M> = by_id.collect();
    if found.is_empty() {
        let is_named =
            |module: &&M| module.name() == bare || module.folder() == request.folder.join(name);
        found.extend(modules.iter().filter(is_named));
    }
    match found[..] {
        [module] => Ok(module),
        [] => {
            let buildable: Vec<&M> =
                modules.iter().filter(|other| !other.is_aggregator()).collect();
            refuse!("this build has no module `{name}`"; "{}", choices(&buildable, modules))
        }
        _ => {
            refuse!("this build has {} modules called `{name}`", found.len(); "{}", choices(&found, modules))
        }
    }
}

fn infer<'a, M: BuildModule>(modules: &'a [M], request: &BuildRequest) -> Result<&'a M> {
    let mut inside: Vec<&M> =
        modules.iter().filter(|module| module.folder().starts_with(request.folder)).collect();
    if inside.len() > 1 {
        inside.retain(|module| !module.is_aggregator());
    }
    let is_here = |module: &&M| module.folder() == request.folder;
    if inside.len() > 1 && (request.main.is_some() || !inside.iter().any(is_here)) {
        let with_main: Vec<&M> =
            inside.iter().copied().filter(|module| has_main(*module, request.main)).collect();
        if !with_main.is_empty() {
            inside = with_main;
        }
    }
    match (inside.iter().copied().find(is_here), &inside[..]) {
        (Some(module), _) | (None, &[module]) => Ok(module),
        (None, []) => refuse!(
            "{} builds no jar in {}", request.workspace.tool, request.folder.display();
            "run firepot in the application's module"
        ),
        _ => refuse!(
            "this build has {} modules that could be the application", inside.len();
            "{}", choices(&inside, modules)
        ),
    }
}

fn choices<M: BuildModule>(offered: &[&M], all: &[M]) -> String {
    let line = |module: &&M| match all.iter().filter(|other| other.name() == module.name()).count()
    {
        1 => format!("\n  {}", module.name()),
        _ => format!("\n  {}", module.id()),
    };
    format!("pass --module with one of:{}", offered.iter().map(line).collect::<String>())
}

/// A guess from the sources, since nothing is compiled until a module is chosen.
fn has_main(module: &impl BuildModule, named: Option<&str>) -> bool {
    let (package, class) =
        named.map_or(("", ""), |name| name.rsplit_once('.').unwrap_or(("", name)));
    module.sources(&SOURCE_SUFFIXES).any(|path| {
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned();
        let declares = |keyword: &str| {
            let mut rests = text.split(&*format!("{keyword} {class}")).skip(1).collect::<Vec<_>>();
            rests.retain(|rest| !rest.starts_with(char::is_alphanumeric));
            !rests.is_empty()
        };
        // Kotlin puts the functions of Job.kt into the class JobKt.
        let is_its_file =
            class.strip_suffix("Kt").is_some_and(|stem| path.ends_with(format!("{stem}.kt")));
        ["void main", "def main", "fun main", "extends App"].iter().any(|form| text.contains(form))
            && (named.is_none()
                || text.contains(package)
                    && (declares("class") || declares("object") || is_its_file))
    })
}
