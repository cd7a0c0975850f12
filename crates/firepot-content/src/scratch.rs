//! Work in progress in the cache, named so that a sweep can tell when it was abandoned.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::cache::create_private;
use crate::{Cache, draft_name, unique_name, unix_time};

impl Cache {
    /// An empty folder on the cache's file system, deleted when dropped.
    pub fn scratch(&self) -> Result<TempDir> {
        self.scratch_named(&draft_name())
    }

    /// An empty folder for a daemon that outlives this process. It is swept after 14 days.
    pub fn daemon_folder(&self) -> Result<PathBuf> {
        Ok(self.scratch_named(&format!("{}-{}", unix_time(), &unique_name()[..6]))?.keep())
    }

    fn scratch_named(&self, name: &str) -> Result<TempDir> {
        let parent = self.root.join("scratch");
        create_private(&parent)
            .and_then(|()| tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir_in(&parent))
            .with_context(|| self.cannot_write())
    }

    /// An empty file that leaves nothing behind, even if this process is killed.
    pub fn unnamed_file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.root).with_context(|| self.cannot_write())
    }

    /// Moved first, so that an interrupted deletion leaves no half of an entry.
    pub(crate) fn discard(&self, folder: &Path) -> Result<()> {
        if folder.exists() {
            let bin = self.draft_path().with_context(|| self.cannot_write())?;
            fs::rename(folder, &bin).with_context(|| self.cannot_write())?;
            // What is left is abandoned scratch.
            let _ = fs::remove_dir_all(&bin).or_else(|_| fs::remove_file(&bin));
        }
        Ok(())
    }

    /// Replaces the file at `path` in one step.
    pub(crate) fn write_whole(&self, path: &Path, parts: &[&[u8]]) -> Result<()> {
        let draft = self.draft_path()?;
        let write = || {
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
            parts.iter().try_for_each(|part| file.write_all(part))?;
            path.parent().into_iter().try_for_each(create_private)?;
            fs::rename(&draft, path)
        };
        Ok(write().inspect_err(|_| drop(fs::remove_file(&draft)))?)
    }

    fn draft_path(&self) -> io::Result<PathBuf> {
        let parent = self.root.join("scratch");
        create_private(&parent).map(|()| parent.join(draft_name()))
    }
}
