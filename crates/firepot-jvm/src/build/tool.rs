//! Telling which tool builds a folder, and where that build begins.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{gradle, maven, sbt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tool {
    Maven,
    Sbt,
    Gradle,
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Maven => "Maven",
            Self::Sbt => "sbt",
            Self::Gradle => "Gradle",
        })
    }
}

/// A whole build, with all its modules.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub tool: Tool,
    pub root: PathBuf,
}

impl Workspace {
    /// The build that `folder` is the root or a module of.
    pub fn of(folder: &Path) -> Option<Self> {
        let has = |name: &str| folder.join(name).exists();
        let maven = || Some((Tool::Maven, maven::find_root(folder)));
        let sbt = || Some((Tool::Sbt, sbt::find_root(folder)?));
        let gradle = || Some((Tool::Gradle, gradle::find_root(folder)?));
        let is_source_folder = |language: &&str| has(&format!("src/main/{language}"));
        let found = if has("pom.xml") {
            maven()
        } else if sbt::has_build_file(folder) {
            sbt()
        } else if gradle::has_build_file(folder) {
            gradle()
        } else if ["scala", "java", "kotlin", "groovy"].iter().any(is_source_folder) {
            // A module that the root's build file describes. The nearest root is its own.
            [gradle(), sbt()].into_iter().flatten().max_by_key(|(_, root)| root.as_os_str().len())
        } else {
            None
        };
        found.map(|(tool, root)| Self { tool, root })
    }
}
