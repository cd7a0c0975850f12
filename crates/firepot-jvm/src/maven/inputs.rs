//! Which files and variables each of Maven's answers depends on.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use firepot_content::list_folder;
use regex::Regex;
use walkdir::WalkDir;

use super::command::{Maven, VARIABLES};
use super::model::Module;
use super::pom::{Coordinates, Pom};
use crate::Dependencies;
use crate::build::snapshot::Inputs;

/// The POMs of every module, their parents and imports, the settings, and the variables that any
/// of them names. Also says why these are not enough, if they are not.
pub(super) fn of_model(maven: &Maven, modules: &[Module]) -> (Inputs, Option<String>) {
    let repository = maven.local_repository();
    let mut inputs = Inputs { variables: VARIABLES.map(String::from).into(), ..Inputs::default() };
    for path in maven.configuration_files() {
        inputs.variables.extend(variables_in_file(&path));
        inputs.paths.insert(path);
    }
    let mut pending: Vec<PathBuf> =
        modules.iter().map(|module| module.folder.join("pom.xml")).collect();
    let (mut seen, mut unknown) = (HashSet::new(), None);
    while let Some(path) = pending.pop() {
        if !seen.insert(path.clone()) {
            continue;
        }
        let folder = path.parent().unwrap_or(&path);
        for pom in Pom::lineage(&path, &repository) {
            inputs.variables.extend(variables_in(&pom.text));
            let probes = pom.activation_files.iter().map(|file| {
                folder.join(file.replace("${basedir}", ".").replace("${project.basedir}", "."))
            });
            inputs.probes.extend(probes);
            pending.extend(pom.imports.iter().map(|import| import.pom_in(&repository)));
            let version_folder = pom.path.parent().unwrap_or(&pom.path);
            if !pom.path.starts_with(&repository) {
                inputs.paths.insert(pom.path);
            } else if version_folder.to_string_lossy().ends_with("-SNAPSHOT") {
                unknown = unknown.or_else(|| remote_snapshot(version_folder));
                inputs.paths.insert(pom.path);
            }
        }
    }
    (inputs, unknown)
}

/// The sources and resources of the modules being built.
pub(super) fn of_sources(modules: &[&Module], all_modules: &[Module]) -> Inputs {
    let mut inputs = Inputs::default();
    for module in modules {
        inputs.paths.extend(module.inputs.iter().cloned());
        inputs.except.insert(module.folder.join("src/test"));
        inputs.except.insert(module.folder.join("dependency-reduced-pom.xml"));
        let filtered = module
            .filtered_folders
            .iter()
            .flat_map(|folder| WalkDir::new(folder).follow_links(true));
        let is_small_file = |entry: &walkdir::DirEntry| {
            entry.metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 20)
        };
        for file in filtered.flatten().filter(is_small_file) {
            inputs.variables.extend(variables_in_file(file.path()));
        }
    }
    inputs.except.extend(all_modules.iter().map(|module| module.build_folder.clone()));
    inputs
}

/// The dependencies that can change under one version: snapshots and `system` jars.
pub(super) fn of_dependencies(dependencies: &Dependencies, modules: &[&Module]) -> Inputs {
    let is_sibling = |path: &Path| modules.iter().any(|module| module.owns_output(path));
    let volatile =
        dependencies.0.iter().filter(|found| found.is_volatile && !is_sibling(&found.path));
    let paths = volatile.flat_map(|found| [found.path.clone(), found.path.with_extension("pom")]);
    Inputs { paths: paths.collect(), ..Inputs::default() }
}

/// Why only Maven can tell whether it would resolve the same dependencies today.
pub(super) fn open_resolution(
    dependencies: &Dependencies,
    modules: &[&Module],
    repository: &Path,
) -> Option<String> {
    let own = dependencies.reachable(|found| found.is_spark_or_scala());
    let remote = own
        .iter()
        .filter(|found| found.is_volatile)
        .find_map(|found| remote_snapshot(found.path.parent()?));
    let mut ranged: Vec<String> = modules.iter().flat_map(|module| module.ranges.clone()).collect();
    for dependency in own.iter().filter(|found| !found.children.is_empty()) {
        let children: Vec<&str> =
            dependency.children.iter().map(|index| &*dependencies.0[*index].artifact).collect();
        let (group, artifact) = (dependency.group.clone(), dependency.artifact.clone());
        let pom =
            Coordinates { group, artifact, version: dependency.version.clone() }.pom_in(repository);
        let declared = Pom::lineage(&pom, repository).into_iter().flat_map(|pom| pom.dependencies);
        let ranges =
            declared.filter(|found| found.is_range() && children.contains(&&*found.artifact));
        ranged.extend(ranges.map(|found| found.artifact));
    }
    let is_used =
        |artifact: &&String| dependencies.0.iter().any(|found| found.artifact == **artifact);
    remote.or_else(|| {
        ranged.iter().find(is_used).map(|artifact| format!("{artifact} has a version range"))
    })
}

/// A snapshot that a repository serves may be replaced there at any time.
fn remote_snapshot(version_folder: &Path) -> Option<String> {
    let is_remote_metadata = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("maven-metadata-")
            && name.ends_with(".xml")
            && name != "maven-metadata-local.xml"
    };
    let artifact = version_folder.parent()?.file_name()?.to_string_lossy();
    let is_remote = list_folder(version_folder).iter().any(is_remote_metadata);
    is_remote.then(|| format!("{artifact} is a snapshot from a remote repository"))
}

fn variables_in_file(path: &Path) -> BTreeSet<String> {
    variables_in(&String::from_utf8_lossy(&fs::read(path).unwrap_or_default()))
}

/// `${env.NAME}`, `@env.NAME@`, and a profile's `<name>env.NAME</name>`.
fn variables_in(text: &str) -> BTreeSet<String> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[{@>!]\s*env\.([A-Za-z0-9_]+)").expect("valid"));
    if !text.contains("env.") {
        return BTreeSet::new();
    }
    REFERENCE.captures_iter(text).map(|found| found[1].to_owned()).collect()
}
