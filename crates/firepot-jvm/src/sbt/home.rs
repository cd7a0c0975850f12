//! The private folder through which firepot reaches the sbt that it started for one workspace.
//!
//! That sbt ends when its folder is gone, so retiring one needs no process id, which by then
//! might be another process's.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Result;
use firepot_content::{Cache, Digest};
use serde::{Deserialize, Serialize};

use crate::Workspace;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct DaemonHome {
    pub folder: PathBuf,
    /// Of all that the daemon took in when it started and cannot be told again.
    pub started_with: Digest,
}

impl DaemonHome {
    pub fn recall(workspace: &Workspace, cache: &Cache) -> Option<Self> {
        cache.recall::<Self>(&key(workspace)).filter(|home| home.folder.is_dir())
    }

    pub fn create(workspace: &Workspace, started_with: Digest, cache: &Cache) -> Result<Self> {
        let home = Self { folder: cache.daemon_folder()?, started_with };
        fs::set_permissions(&home.folder, fs::Permissions::from_mode(0o700))?;
        home.remember(workspace, cache);
        Ok(home)
    }

    pub fn remember(&self, workspace: &Workspace, cache: &Cache) {
        cache.remember(&key(workspace), self);
    }

    pub fn retire(&self) {
        // Moved first, so that a daemon which is writing cannot keep it in being.
        let retired = self.folder.with_extension("retired");
        let _ = fs::rename(&self.folder, &retired).and_then(|()| fs::remove_dir_all(&retired));
    }
}

fn key(workspace: &Workspace) -> Digest {
    Digest::of_key(&("running sbt", workspace.root.to_string_lossy()))
}
