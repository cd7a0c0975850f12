//! The dependency graph as the scripts report it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Dependencies;
use crate::build::snapshot::Inputs;
use crate::dependencies::{Dependency, is_range};
use crate::maven::Pom;

/// Gradle's tasks that read nothing but what they declare.
const KNOWN_TASKS: [&str; 8] = [
    "org.gradle.api.tasks.compile.",
    "org.gradle.api.tasks.scala.ScalaCompile",
    "org.gradle.api.tasks.bundling.Jar",
    "org.gradle.jvm.tasks.Jar",
    "org.gradle.language.jvm.tasks.ProcessResources",
    "org.jetbrains.kotlin.gradle.",
    "com.github.jengelman.gradle.plugins.shadow.",
    "io.freefair.gradle.plugins.lombok.",
];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Resolution {
    libraries: Vec<Resolved>,
    /// The class of each task that ran.
    tasks: BTreeMap<String, String>,
    /// What those tasks read besides sources, the build's output and downloads.
    other_inputs: Vec<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resolved {
    /// `group:artifact`
    id: String,
    version: String,
    files: Vec<PathBuf>,
    is_needed: bool,
    asked_versions: Vec<String>,
    /// The ids of what depends on it. One that is no library's is a module's.
    callers: Vec<String>,
}

impl Resolution {
    /// In class path order. `unresolved` describes a file that belongs to no library.
    pub fn dependencies(
        &self,
        classpath: &[PathBuf],
        unresolved: impl Fn(&Path) -> Dependency,
    ) -> Dependencies {
        let owner = |path: &PathBuf| self.libraries.iter().find(|found| found.files.contains(path));
        let mut rows: Vec<(Option<&Resolved>, Dependency)> = Vec::new();
        for path in classpath.iter().filter(|path| path.exists()) {
            let library = owner(path);
            let dependency = library.map_or_else(|| unresolved(path), |found| found.with(path));
            rows.push((library, Dependency { is_needed: true, ..dependency }));
        }
        let off_path = self
            .libraries
            .iter()
            .filter(|found| !found.files.iter().any(|file| classpath.contains(file)));
        // What is needed but off the path has gone into the application's jar.
        let provided_jar =
            |found: &Resolved| found.files.first().filter(|_| !found.is_needed).cloned();
        rows.extend(
            off_path
                .map(|found| (Some(found), found.with(&provided_jar(found).unwrap_or_default()))),
        );
        let ids: HashSet<&String> = self.libraries.iter().map(|found| &found.id).collect();
        let linked = rows.iter().map(|(library, dependency)| {
            let is_child = |index: &usize| {
                rows[*index]
                    .0
                    .zip(*library)
                    .is_some_and(|(child, parent)| child.callers.contains(&parent.id))
            };
            Dependency {
                is_direct: library
                    .is_none_or(|found| found.callers.iter().any(|id| !ids.contains(id))),
                children: (0..rows.len()).filter(is_child).collect(),
                ..dependency.clone()
            }
        });
        Dependencies(linked.collect()).with_orphans_adopted()
    }

    /// Why only the tool can tell whether it would resolve the same dependencies today.
    pub fn open_reason(&self, dependencies: &Dependencies) -> Option<String> {
        let own = dependencies.reachable(|found| found.is_spark_or_scala());
        let ranged = |artifact: &str| format!("{artifact} has a version range");
        own.into_iter().find_map(|found| {
            let id = format!("{}:{}", found.group, found.artifact);
            let library = self.libraries.iter().find(|library| library.id == id)?;
            if found.is_volatile {
                return Some(format!("{} is a snapshot", found.artifact));
            } else if library.asked_versions.iter().any(|version| is_range(version)) {
                return Some(ranged(&found.artifact));
            }
            // sbt does not say what a library asked for, but keeps its POM beside it.
            let declared = Pom::read(&found.path.with_extension("pom")).dependencies;
            let mut children = found.children.iter().map(|index| &dependencies.0[*index].artifact);
            let is_ranged = |child: &&String| {
                declared.iter().any(|asked| asked.is_range() && asked.artifact == **child)
            };
            children.find(is_ranged).map(|child| ranged(child))
        })
    }

    /// A task that may give another result though nothing that firepot watches has changed.
    pub fn unknown_step(&self) -> Option<String> {
        let is_unknown = |class: &String| !KNOWN_TASKS.iter().any(|known| class.starts_with(known));
        let task = self.tasks.iter().find(|(_, class)| is_unknown(class));
        let file = || self.other_inputs.iter().find(|path| !is_jar(path));
        task.map(|(name, _)| format!("the inputs of task {name} are unknown"))
            .or_else(|| file().map(|path| format!("a task reads {}", path.display())))
    }

    /// The files that can change with no change to the sources or the definition.
    pub fn watched(&self, loose: impl Iterator<Item = PathBuf>) -> Inputs {
        let snapshots = self.libraries.iter().filter(|found| found.is_snapshot());
        let mut inputs = Inputs::default();
        inputs.paths.extend(snapshots.flat_map(|found| found.files.clone()));
        for path in loose.chain(self.other_inputs.iter().cloned()) {
            // The build may take every jar in that folder.
            let folder = path.parent().filter(|_| is_jar(&path));
            inputs.by_suffix.extend(folder.map(|folder| (folder.to_owned(), ".jar".to_owned())));
            inputs.paths.insert(path);
        }
        inputs
    }
}

impl Resolved {
    fn is_snapshot(&self) -> bool {
        self.version.ends_with("-SNAPSHOT")
    }

    fn with(&self, path: &Path) -> Dependency {
        let (group, artifact) = self.id.split_once(':').unwrap_or_default();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let classifier = match stem.strip_prefix(&format!("{artifact}-{}", self.version)) {
            Some(rest) => rest.trim_start_matches('-'),
            None if self.files.len() > 1 => &stem,
            None => "",
        };
        Dependency {
            group: group.to_owned(),
            artifact: artifact.to_owned(),
            classifier: classifier.to_owned(),
            version: self.version.clone(),
            path: path.to_owned(),
            is_needed: self.is_needed,
            has_no_jar: !is_jar(path),
            is_volatile: self.is_snapshot(),
            ..Dependency::default()
        }
    }
}

pub(super) fn is_jar(path: &Path) -> bool {
    path.extension() == Some("jar".as_ref())
}
