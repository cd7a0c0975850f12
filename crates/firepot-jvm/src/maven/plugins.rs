//! What a module's plugins mean for building it and for trusting an earlier build.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roxmltree::Node;
use serde::{Deserialize, Serialize};

use super::xml::Element;

const SCALA: [&str; 2] = ["scala-maven-plugin", "maven-scala-plugin"];
/// Plugins that read only `src`, the POM, dependencies and the paths in their configuration.
const READ_KNOWN_INPUTS: [&str; 12] = [
    "maven-resources-plugin",
    "maven-compiler-plugin",
    "maven-jar-plugin",
    "maven-shade-plugin",
    "maven-assembly-plugin",
    "scala-maven-plugin",
    "maven-scala-plugin",
    "kotlin-maven-plugin",
    "build-helper-maven-plugin",
    "avro-maven-plugin",
    "antlr4-maven-plugin",
    "protobuf-maven-plugin",
];
/// Plugins that leave the application's classes and resources as they are.
const CHANGE_NOTHING: [&str; 21] = [
    "maven-clean-plugin",
    "maven-install-plugin",
    "maven-deploy-plugin",
    "maven-site-plugin",
    "maven-surefire-plugin",
    "maven-failsafe-plugin",
    "maven-enforcer-plugin",
    "maven-source-plugin",
    "maven-javadoc-plugin",
    "maven-gpg-plugin",
    "maven-checkstyle-plugin",
    "maven-pmd-plugin",
    "maven-toolchains-plugin",
    "maven-release-plugin",
    "maven-remote-resources-plugin",
    "scalatest-maven-plugin",
    "scalastyle-maven-plugin",
    "spotless-maven-plugin",
    "spotbugs-maven-plugin",
    "jacoco-maven-plugin",
    "flatten-maven-plugin",
];
const PHASES_TO_COMPILE: [&str; 8] = [
    "validate",
    "initialize",
    "generate-sources",
    "process-sources",
    "generate-resources",
    "process-resources",
    "compile",
    "process-classes",
];
const PHASES_TO_PACKAGE: [&str; 2] = ["prepare-package", "package"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Plugins {
    pub compiles_scala: bool,
    /// The Scala plugin is one that leaves the classes of removed code behind.
    pub scala_lacks_zinc: bool,
    /// The Java version that the sources are written for.
    pub java: u32,
    pub shade: Option<Shade>,
    pub assembles: bool,
    /// The jar plugin leaves files out, so the classes folder is not the jar.
    pub filters_jar: bool,
    pub declared_main: Option<String>,
    pub manifest: BTreeMap<String, String>,
    /// Files and folders that the plugins' configuration names.
    pub paths: Vec<PathBuf>,
    /// A plugin with unknown inputs that runs by the end of compiling.
    pub unknown_in_compile: Option<String>,
    pub unknown_in_package: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Shade {
    pub relocates: bool,
    pub output_file: Option<PathBuf>,
    includes: Vec<String>,
    excludes: Vec<String>,
}

impl Plugins {
    pub fn of(project: &Node, folder: &Path) -> Self {
        let mut plugins = Self::default();
        let level = |text: &str| text.strip_prefix("1.").unwrap_or(text).parse::<u32>().ok();
        let by_property =
            ["release", "target", "source"].map(|name| format!("properties/maven.compiler.{name}"));
        plugins.java = by_property.iter().find_map(|path| level(project.get(path)?)).unwrap_or(8);
        for plugin in project.all("build/plugins/plugin") {
            let name = plugin.get("artifactId").unwrap_or_default();
            let mut executions = plugin.all("executions/execution");
            executions.retain(|execution| {
                execution.get("phase") != Some("none") && execution.get("goals/goal").is_some()
            });
            let configurations = [
                executions.iter().flat_map(|run| run.all("configuration")).collect(),
                plugin.all("configuration"),
            ]
            .concat();
            let values = |path: &str| {
                configurations.iter().flat_map(|node| node.values(path)).collect::<Vec<_>>()
            };
            match name {
                "maven-compiler-plugin" => {
                    plugins.java = [values("release"), values("target")]
                        .concat()
                        .into_iter()
                        .find_map(level)
                        .unwrap_or(plugins.java);
                }
                "maven-jar-plugin" => {
                    plugins.filters_jar =
                        !values("excludes/*").is_empty() || !values("includes/*").is_empty()
                }
                "maven-assembly-plugin" => plugins.assembles = !executions.is_empty(),
                "maven-shade-plugin" if !executions.is_empty() => {
                    let strings = |path| values(path).into_iter().map(String::from).collect();
                    plugins.shade = Some(Shade {
                        relocates: !values("relocations/*/pattern").is_empty(),
                        output_file: values("outputFile").first().map(|file| folder.join(file)),
                        includes: strings("artifactSet/includes/*"),
                        excludes: strings("artifactSet/excludes/*"),
                    });
                }
                _ if SCALA.contains(&name) => {
                    plugins.compiles_scala =
                        executions.iter().any(|run| run.values("goals/goal").contains(&"compile"));
                    let has_zinc = plugin
                        .get("version")
                        .is_none_or(|version| !version.starts_with(['2', '3']));
                    plugins.scala_lacks_zinc =
                        name != SCALA[0] || !has_zinc || values("recompileMode").contains(&"all");
                }
                _ => {}
            }
            plugins.read_manifest(project, &configurations);
            if READ_KNOWN_INPUTS.contains(&name) {
                let leaves =
                    configurations.iter().flat_map(Node::descendants).filter(Node::is_element);
                plugins.paths.extend(leaves.filter_map(|leaf| named_path(leaf, folder)));
            } else if !CHANGE_NOTHING.contains(&name) {
                // With no phase given it is the plugin's own, which may be any.
                let runs_in = |phases: &[&str]| {
                    executions
                        .iter()
                        .any(|run| run.get("phase").is_none_or(|phase| phases.contains(&phase)))
                };
                if runs_in(&PHASES_TO_COMPILE) {
                    plugins.unknown_in_compile = Some(name.to_owned());
                } else if runs_in(&PHASES_TO_PACKAGE) {
                    plugins.unknown_in_package = Some(name.to_owned());
                }
            }
        }
        plugins
    }

    fn read_manifest(&mut self, project: &Node, configurations: &[Node]) {
        for node in configurations.iter().flat_map(Node::descendants) {
            match node.tag_name().name() {
                "mainClass" | "Main-Class" if self.declared_main.is_none() => {
                    self.declared_main = Some(node.value().to_owned())
                }
                "manifestEntries" => {
                    // A Class-Path would point beside a jar that is no longer there.
                    let entries =
                        node.all("*").into_iter().filter(|entry| !entry.has_tag_name("Class-Path"));
                    self.manifest.extend(entries.map(|entry| {
                        (entry.tag_name().name().to_owned(), entry.value().to_owned())
                    }));
                }
                "addDefaultImplementationEntries" if node.value() == "true" => {
                    let title =
                        project.get("name").or(project.get("artifactId")).unwrap_or_default();
                    self.manifest.insert("Implementation-Title".to_owned(), title.to_owned());
                    self.manifest
                        .insert("Implementation-Version".to_owned(), project.string("version"));
                }
                _ => {}
            }
        }
    }
}

/// The path that a configuration value names, if it looks like one and holds only part of the module.
fn named_path(leaf: Node, folder: &Path) -> Option<PathBuf> {
    let (name, value) = (leaf.tag_name().name().to_lowercase(), leaf.value());
    let names_path = ["dir", "source", "file", "import", "root", "descriptor"]
        .iter()
        .any(|word| name.contains(word));
    let path = folder.join(value);
    let is_input =
        names_path && !name.contains("output") && !value.is_empty() && !value.contains('*');
    (is_input && !folder.starts_with(path.canonicalize().as_ref().unwrap_or(&path))).then_some(path)
}

impl Shade {
    /// Whether the shaded jar takes in that artifact, by `group[:artifact[[:type]:classifier]]`.
    pub fn takes(&self, group: &str, artifact: &str, classifier: &str) -> bool {
        let matches = |pattern: &String| {
            let parts: Vec<&str> = pattern.split(':').collect();
            let values: &[&str] = if parts.len() == 3 {
                &[group, artifact, classifier]
            } else {
                &[group, artifact, "jar", classifier]
            };
            parts
                .iter()
                .zip(values)
                .all(|(part, value)| glob::Pattern::new(part).is_ok_and(|part| part.matches(value)))
        };
        (self.includes.is_empty() || self.includes.iter().any(matches))
            && !self.excludes.iter().any(matches)
    }
}
