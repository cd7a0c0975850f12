//! What building with Maven, sbt and Gradle has in common.

pub(crate) mod modules;
pub(crate) mod product;
pub(crate) mod program;
pub(crate) mod snapshot;
mod tool;

use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::{Cache, Digest};
pub use product::JvmBuild;
pub use tool::{Tool, Workspace};

use crate::gradle::Gradle;
use crate::sbt::Sbt;
use crate::{maven, scripted};

/// After this, a daemon that only firepot uses ends by itself.
pub(crate) const DAEMON_IDLE_SECONDS: u64 = 30 * 60;

pub struct BuildRequest<'a> {
    pub workspace: &'a Workspace,
    /// Where the user is, which may be one module of the workspace.
    pub folder: &'a Path,
    pub module: Option<&'a str>,
    /// Helps to choose among modules.
    pub main: Option<&'a str>,
    /// Passed to every call of the tool, such as `-Pprod`.
    pub args: &'a [String],
    pub rebuild: bool,
    /// Whether the tool may stay running for the next build.
    pub daemon: bool,
    /// Finds the home of a JDK of at least the given version.
    pub jdk: &'a dyn Fn(u32) -> Result<PathBuf>,
}

pub fn build(request: &BuildRequest, cache: &Cache) -> Result<JvmBuild> {
    let Workspace { tool, root } = request.workspace;
    // Two builds in one output folder would spoil each other.
    let _alone =
        cache.lock(&format!("build-{}", Digest::of(root.as_os_str().as_encoded_bytes())))?;
    match tool {
        Tool::Maven => maven::build(request, cache),
        Tool::Sbt => scripted::build(&Sbt::find(request, cache)?, request, cache),
        Tool::Gradle => scripted::build(&Gradle::find(request, cache)?, request, cache),
    }
}
