//! POMs as their authors wrote them. Maven gives the effective values; these tell which files and
//! variables those came from.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::xml::{self, Element};
use crate::dependencies::is_range;

const DEEPEST_CHAIN: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct Coordinates {
    pub group: String,
    pub artifact: String,
    pub version: String,
}

impl Coordinates {
    pub(super) fn of<'a>(element: &impl Element<'a>) -> Self {
        let [group, artifact, version] =
            ["groupId", "artifactId", "version"].map(|name| element.string(name));
        Self { group, artifact, version }
    }

    pub fn pom_in(&self, repository: &Path) -> PathBuf {
        let Self { group, artifact, version } = self;
        repository.join(format!(
            "{}/{artifact}/{version}/{artifact}-{version}.pom",
            group.replace('.', "/")
        ))
    }

    pub fn is_range(&self) -> bool {
        is_range(&self.version)
    }
}

#[derive(Default)]
pub(crate) struct Pom {
    pub path: PathBuf,
    pub text: String,
    pub modules: Vec<String>,
    /// Paths whose presence turns a profile on or off.
    pub activation_files: Vec<String>,
    /// Declared and managed.
    pub dependencies: Vec<Coordinates>,
    pub imports: Vec<Coordinates>,
    artifact: String,
    parent: Option<(Coordinates, String)>,
    properties: Vec<(String, String)>,
}

impl Pom {
    /// A POM that cannot be read has no content here; Maven will report it.
    pub fn read(path: &Path) -> Self {
        let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        Self { path: path.to_owned(), ..Self::parse(&text).unwrap_or_default() }.with_text(text)
    }

    fn with_text(self, text: String) -> Self {
        Self { text, ..self }
    }

    fn parse(text: &str) -> Option<Self> {
        let document = xml::parse(text).ok()?;
        let project = document.root_element();
        let everywhere = |path: &str| {
            [project.all(path), project.all(&format!("profiles/profile/{path}"))].concat()
        };
        let strings =
            |path: &str| everywhere(path).iter().map(|node| node.value().to_owned()).collect();
        let managed = everywhere("dependencyManagement/dependencies/dependency");
        let imports = managed.iter().filter(|dependency| dependency.get("scope") == Some("import"));
        let parent = project.all("parent").pop();
        let properties = project.all("properties/*").into_iter();
        let properties =
            properties.map(|node| (node.tag_name().name().to_owned(), node.value().to_owned()));
        let version = project.get("version").or(project.get("parent/version")).unwrap_or_default();
        Some(Self {
            modules: strings("modules/module"),
            activation_files: strings("activation/file/*"),
            dependencies: everywhere("dependencies/dependency")
                .iter()
                .chain(&managed)
                .map(Coordinates::of)
                .collect(),
            imports: imports.map(Coordinates::of).collect(),
            artifact: project.string("artifactId"),
            parent: parent.map(|parent| {
                (Coordinates::of(&parent), parent.get("relativePath").unwrap_or("..").to_owned())
            }),
            properties: properties
                .chain([("project.version".to_owned(), version.to_owned())])
                .collect(),
            ..Self::default()
        })
    }

    /// The POM at `path` and its ancestors, with properties filled into their coordinates.
    pub fn lineage(path: &Path, repository: &Path) -> Vec<Self> {
        let mut lineage = vec![Self::read(path)];
        while let Some(child) = lineage.last().filter(|_| lineage.len() < DEEPEST_CHAIN)
            && let Some((parent, relative)) = child.parent.clone()
        {
            let beside = child.path.with_file_name(relative);
            let beside = Self::read(&if beside.is_dir() { beside.join("pom.xml") } else { beside });
            // Maven takes the one beside it only if its version fits too, so both count.
            let installed = Self::read(&parent.pom_in(repository));
            match (beside.artifact == parent.artifact, installed.text.is_empty()) {
                (true, true) => lineage.push(beside),
                (true, false) => lineage.extend([installed, beside]),
                (false, _) => lineage.push(installed),
            }
        }
        Self::fill_in(&mut lineage);
        lineage
    }

    fn fill_in(lineage: &mut [Self]) {
        let properties: HashMap<_, _> =
            lineage.iter().rev().flat_map(|pom| pom.properties.clone()).collect();
        let fill = |text: &mut String| {
            for _ in 0..DEEPEST_CHAIN {
                let Some((start, end)) = text.find("${").zip(text.find('}')) else { return };
                let Some(value) = text.get(start + 2..end).and_then(|name| properties.get(name))
                else {
                    return;
                };
                text.replace_range(start..=end, value);
            }
        };
        for found in
            lineage.iter_mut().flat_map(|pom| pom.dependencies.iter_mut().chain(&mut pom.imports))
        {
            [&mut found.group, &mut found.artifact, &mut found.version].into_iter().for_each(fill);
        }
    }
}

pub(crate) fn spark_version_in_pom(text: &str) -> Option<String> {
    let mut alone = [Pom::parse(text)?];
    Pom::fill_in(&mut alone);
    let mut spark = alone[0].dependencies.iter().filter(|found| found.group == "org.apache.spark");
    spark.find(|found| !found.version.is_empty()).map(|found| found.version.clone())
}
