//! The project as Maven understands it, from the effective POM.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest};
use firepot_report::step;
use roxmltree::Node;
use serde::{Deserialize, Serialize};

use super::command::{Call, Maven};
use super::inputs;
use super::plugins::Plugins;
use super::pom::Coordinates;
use super::xml::{self, Element};
use crate::BuildRequest;
use crate::build::modules::BuildModule;
use crate::build::snapshot::Snapshot;

const EFFECTIVE_POM: &str = "org.apache.maven.plugins:maven-help-plugin:3.5.1:effective-pom";

#[derive(Serialize, Deserialize)]
pub(super) struct Model {
    pub modules: Vec<Module>,
    pub snapshot: Snapshot,
    /// Why the model must be asked for every time, if it must.
    pub unknown_inputs: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Module {
    pub group: String,
    pub artifact: String,
    pub version: String,
    pub is_aggregator: bool,
    pub folder: PathBuf,
    pub build_folder: PathBuf,
    pub classes: PathBuf,
    /// Source and resource folders, and whatever else the plugins were pointed at.
    pub inputs: Vec<PathBuf>,
    /// Resources into which Maven fills properties.
    pub filtered_folders: Vec<PathBuf>,
    /// `group:artifact` of each declared dependency.
    pub dependencies: Vec<String>,
    /// Artifacts whose version is given as a range.
    pub ranges: Vec<String>,
    pub plugins: Plugins,
}

impl Model {
    pub fn load(maven: &Maven, request: &BuildRequest, cache: &Cache) -> Result<Self> {
        let jdk = (request.jdk)(8)?;
        let key = maven.program.key("model", &jdk, "");
        if let Some(known) = cache.recall::<Self>(&key).filter(|_| !request.rebuild)
            && known.unknown_inputs.is_none()
            && known.snapshot.is_current()?
        {
            return Ok(known);
        }
        step("reading the POM with Maven");
        let started = SystemTime::now();
        let modules = query(maven, &jdk, cache)?;
        let (inputs, unknown_inputs) = inputs::of_model(maven, &modules);
        let mut model = Self { modules, snapshot: Snapshot::take(inputs, None)?, unknown_inputs };
        if model.snapshot.changed_since(started) {
            model.unknown_inputs = Some("a POM changed while Maven was reading it".to_owned());
        }
        cache.remember(&key, &model);
        Ok(model)
    }

    pub fn digest(&self) -> Digest {
        self.snapshot.digest()
    }
}

fn query(maven: &Maven, jdk: &Path, cache: &Cache) -> Result<Vec<Module>> {
    // Deleted with the scratch folder, since settings may put passwords into it.
    let scratch = cache.scratch()?;
    let output = scratch.path().join("effective-pom.xml");
    let arguments = &[EFFECTIVE_POM.to_owned(), format!("-Doutput={}", output.display())];
    maven.run(
        &Call { jdk, arguments, is_brief: true, resolves: true, purpose: "read the POM" },
        cache,
    )?;
    let text = String::from_utf8_lossy(&std::fs::read(&output)?).into_owned();
    let document = xml::parse(&text).context("cannot read Maven's effective POM")?;
    let root = document.root_element();
    let projects = if root.has_tag_name("projects") { root.all("project") } else { vec![root] };
    Ok(projects.iter().map(Module::of).collect())
}

impl Module {
    fn of(project: &Node) -> Self {
        let Coordinates { group, artifact, version } = Coordinates::of(project);
        let build_folder = PathBuf::from(project.string("build/directory"));
        // The effective POM omits the module's folder; of the paths under it, nobody moves this one.
        let scripts = project.string("build/scriptSourceDirectory");
        let folder = scripts
            .strip_suffix("/src/main/scripts")
            .map_or_else(|| build_folder.with_file_name(""), PathBuf::from);
        let paths = |path: &str| {
            project.values(path).into_iter().map(|value| folder.join(value)).collect::<Vec<_>>()
        };
        let plugins = Plugins::of(project, &folder);
        let mut inputs = vec![folder.join("src"), folder.join("lombok.config")];
        inputs.extend(
            ["build/sourceDirectory", "build/resources/resource/directory", "build/filters/filter"]
                .into_iter()
                .flat_map(paths),
        );
        inputs.extend(plugins.paths.iter().cloned());
        inputs.retain(|path| !path.starts_with(&build_folder));
        let resources = project.all("build/resources/resource");
        let filtered =
            resources.iter().filter(|resource| resource.get("filtering") == Some("true"));
        let declared: Vec<Coordinates> =
            project.all("dependencies/dependency").iter().map(Coordinates::of).collect();
        let managed = project.all("dependencyManagement/dependencies/dependency");
        let versions = managed.iter().map(Coordinates::of).chain(declared.iter().cloned());
        Self {
            is_aggregator: project.get("packaging") == Some("pom"),
            classes: folder.join(project.string("build/outputDirectory")),
            filtered_folders: filtered
                .map(|resource| folder.join(resource.string("directory")))
                .collect(),
            dependencies: declared
                .iter()
                .map(|found| format!("{}:{}", found.group, found.artifact))
                .collect(),
            ranges: versions.filter(Coordinates::is_range).map(|found| found.artifact).collect(),
            group,
            artifact,
            version,
            folder,
            build_folder,
            inputs,
            plugins,
        }
    }

    pub fn owns_output(&self, path: &Path) -> bool {
        path.starts_with(&self.build_folder) || path == self.classes
    }
}

impl BuildModule for Module {
    fn id(&self) -> String {
        format!("{}:{}", self.group, self.artifact)
    }

    fn name(&self) -> &str {
        &self.artifact
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn dependencies(&self) -> &[String] {
        &self.dependencies
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.inputs.clone()
    }

    fn is_aggregator(&self) -> bool {
        self.is_aggregator
    }
}
