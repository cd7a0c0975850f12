//! How far Maven must go, and turning what it leaves in `target` into the application's jars.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use firepot_content::{SourceFile, list_folder};
use firepot_spark::safe_file_name;

use super::build::Builder;
use super::model::Module;
use crate::{Contents, Dependencies, JvmBuild, Tool, pack};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    /// Stop after compiling; firepot makes the jars.
    Classes,
    /// The jar plugin's own jar, or a sibling's shaded one, is needed.
    Jars,
    /// The application's shaded or assembled jar ships in place of what it holds.
    FatJar,
}

impl Builder<'_> {
    pub fn first_goal(&self) -> Goal {
        let relocates =
            |module: &Module| module.plugins.shade.as_ref().is_some_and(|shade| shade.relocates);
        if !self.modules.iter().any(|module| relocates(module) || module.plugins.filters_jar) {
            Goal::Classes
        } else if self.module().plugins.shade.is_some() {
            // `package` runs the shade plugin regardless, and it replaces the plain jar.
            Goal::FatJar
        } else {
            Goal::Jars
        }
    }

    pub fn can_make_fat_jar(&self) -> bool {
        self.module().plugins.shade.is_some() || self.module().plugins.assembles
    }

    pub fn goal_arguments(&self, goal: Goal) -> Vec<&'static str> {
        // Unless forced, the jar plugin keeps the last build's shaded jar for shading again.
        let package = ["package", "-Dmaven.jar.forceCreation=true", "-Djar.forceCreation=true"];
        let no_extras = [
            "-Dmaven.javadoc.skip=true",
            "-Dmaven.source.skip=true",
            "-Dspring-boot.repackage.skip=true",
        ];
        let no_assembly = ["-DskipAssembly=true", "-Dassembly.skipAssembly=true"];
        match goal {
            Goal::Classes => vec!["process-classes"],
            Goal::FatJar if self.module().plugins.shade.is_none() => {
                [&package[..], &no_extras].concat()
            }
            Goal::Jars | Goal::FatJar => [&package[..], &no_extras, &no_assembly].concat(),
        }
    }

    pub fn collect(
        &self,
        goal: Goal,
        started: SystemTime,
        contents: Contents,
        mut dependencies: Dependencies,
    ) -> Result<JvmBuild> {
        let module = self.module();
        for dependency in
            dependencies.0.iter_mut().filter(|found| found.is_needed && !found.has_no_jar)
        {
            let shade = module.plugins.shade.as_ref();
            let (group, artifact) = (&dependency.group, &dependency.artifact);
            if goal == Goal::FatJar
                && shade.is_none_or(|shade| shade.takes(group, artifact, &dependency.classifier))
            {
                dependency.has_no_jar = true;
            } else if let Some(sibling) =
                self.modules.iter().find(|sibling| sibling.owns_output(&dependency.path))
            {
                dependency.is_volatile = true;
                dependency.path = match dependency.path.is_file() {
                    true => pack::repack(&dependency.path, &jar_name(sibling), self.cache)?,
                    false => self.pack_classes(sibling)?,
                };
            }
        }
        let jar = match goal {
            Goal::Classes => self.pack_classes(module)?,
            Goal::Jars | Goal::FatJar => {
                pack::repack(&packaged_jar(module, started)?, &jar_name(module), self.cache)?
            }
        };
        Ok(JvmBuild {
            tool: Tool::Maven,
            module: module.artifact.clone(),
            jar,
            contents,
            declared_main: module.plugins.declared_main.clone(),
            dependencies,
            is_reused: false,
        })
    }

    fn pack_classes(&self, module: &Module) -> Result<PathBuf> {
        pack::pack_folder(&module.classes, &module.plugins.manifest, &jar_name(module), self.cache)
    }
}

fn jar_name(module: &Module) -> String {
    safe_file_name(&format!("{}-{}.jar", module.artifact, module.version))
}

/// The largest jar that this build wrote. Its name cannot be derived: properties, classifiers and
/// each plugin's own `finalName` all bear on it.
fn packaged_jar(module: &Module, started: SystemTime) -> Result<PathBuf> {
    let named = module.plugins.shade.as_ref().and_then(|shade| shade.output_file.clone());
    let is_candidate = |file: &SourceFile| {
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".jar")
            && !name.starts_with("original-")
            && !["-sources.jar", "-javadoc.jar", "-tests.jar"]
                .iter()
                .any(|suffix| name.ends_with(suffix))
            && file.fingerprint.changed() + Duration::from_secs(1) >= started
    };
    let files = list_folder(&module.build_folder).into_iter().flat_map(SourceFile::at);
    let largest =
        files.filter(is_candidate).max_by_key(|file| file.fingerprint.size).map(|file| file.path);
    named
        .or(largest)
        .with_context(|| format!("Maven wrote no jar to {}", module.build_folder.display()))
}
