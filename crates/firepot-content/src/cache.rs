//! The local cache: private to its user, shared safely by processes, and safe to delete.
//!
//! ```text
//! v1/entries/<name>/           a finished folder; appears by rename
//! v1/usage/<name>              its lock, holding the time of last use
//! v1/lasting/<name>/           as an entry, but never swept
//! v1/memos/<period>/<digest>   a small answer, such as a file's digest
//! v1/scratch/<time>-<random>/  work in progress
//! ```

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, io};

use anyhow::{Context, Result};
use firepot_report::{WithHint, refuse};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempDir};

use crate::expiry::period;
use crate::{Digest, list_folder, unix_time};

const ELSEWHERE: &str = "set FIREPOT_CACHE_DIR to a folder of your own";

#[derive(Debug)]
pub struct Cache {
    pub(crate) root: PathBuf,
    /// Shared locks on the entries in use, which keep them from being swept.
    held: Mutex<HashMap<String, File>>,
}

impl Cache {
    /// The cache in `FIREPOT_CACHE_DIR`, else in the platform's cache folder.
    pub fn open() -> Result<Self> {
        let named = env::var_os("FIREPOT_CACHE_DIR").filter(|path| !path.is_empty());
        let folder = named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("firepot")));
        Self::at(&folder.context("this user has no home folder").with_hint(ELSEWHERE)?)
    }

    pub fn at(folder: &Path) -> Result<Self> {
        let root = std::path::absolute(folder)?.join("v1");
        let metadata = create_private(&root)
            .and_then(|()| fs::metadata(&root))
            .with_context(|| format!("cannot create the cache {}", root.display()))
            .with_hint(ELSEWHERE)?;
        // The cache holds code that will run, so nobody else may have written to it.
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
            refuse!("other users can write to the cache {}", root.display(); "{ELSEWHERE}");
        }
        if metadata.mode() & 0o077 != 0 {
            fs::set_permissions(&root, fs::Permissions::from_mode(0o700))?;
        }
        Ok(Self { root, held: Mutex::default() })
    }

    /// The folder called `name`, filled by `make` if nobody has yet. It stays for as long as this
    /// process lives. Of several processes that want it at once, one makes it and the rest wait.
    pub fn entry(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        if let Some(path) = self.find_entry(name)? {
            return Ok(path);
        }
        self.make_once("entries", name, make)
    }

    /// As [`Cache::entry`], for a folder that something outside firepot refers to.
    pub fn lasting(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        self.make_once("lasting", name, make)
    }

    fn make_once(
        &self,
        area: &str,
        name: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let _making = self.lock(&format!("make-{name}"))?;
        let path = self.root.join(area).join(name);
        if !path.exists() {
            let scratch = self.scratch()?;
            make(scratch.path())?;
            create_private(&self.root.join(area))?;
            fs::rename(scratch.path(), &path).with_context(|| self.cannot_write())?;
        }
        Ok(path)
    }

    /// As [`Cache::entry`], if it exists already.
    pub fn find_entry(&self, name: &str) -> Result<Option<PathBuf>> {
        let mut held = self.held.lock().expect("no holder panics");
        if !held.contains_key(name) {
            held.insert(name.to_owned(), self.use_lock(name, File::lock_shared)?);
        }
        Ok(Some(self.entry_path(name)).filter(|path| path.exists()))
    }

    /// Where the entry is or will be, for installers that write their own location into files.
    pub fn entry_path(&self, name: &str) -> PathBuf {
        self.root.join("entries").join(name)
    }

    /// What follows `prefix` in the name of each entry that starts with it.
    pub fn entry_suffixes(&self, prefix: &str) -> Vec<String> {
        let suffix =
            |path: &PathBuf| Some(path.file_name()?.to_str()?.strip_prefix(prefix)?.to_owned());
        list_folder(&self.root.join("entries")).iter().filter_map(suffix).collect()
    }

    /// Waits until no other process holds `name`, and holds it until the file is dropped.
    pub fn lock(&self, name: &str) -> Result<File> {
        self.use_lock(name, File::lock)
    }

    fn use_lock(&self, name: &str, lock: fn(&File) -> io::Result<()>) -> Result<File> {
        let path = self.root.join("usage").join(name);
        let acquire = || loop {
            create_private(&self.root.join("usage"))?;
            let file =
                File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            lock(&file)?;
            // A sweep may have deleted the file while this process waited for it.
            if file.metadata()?.nlink() > 0 {
                file.write_all_at(format!("{:020}", unix_time()).as_bytes(), 0)?;
                return io::Result::Ok(file);
            }
        };
        acquire().with_context(|| self.cannot_write())
    }

    /// An empty folder on the cache's file system, deleted when dropped.
    pub fn scratch(&self) -> Result<TempDir> {
        let parent = self.root.join("scratch");
        let prefix = format!("{}-", unix_time());
        create_private(&parent)
            .and_then(|()| tempfile::Builder::new().prefix(&prefix).tempdir_in(&parent))
            .with_context(|| self.cannot_write())
    }

    /// An empty file that leaves nothing behind, even if this process is killed.
    pub fn unnamed_file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.root).with_context(|| self.cannot_write())
    }

    /// The value last remembered under `key`. A damaged one counts as forgotten.
    pub fn recall<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        serde_json::from_slice(&self.recall_bytes(key)?).ok()
    }

    pub fn recall_bytes(&self, key: &Digest) -> Option<Vec<u8>> {
        let now = period(unix_time());
        let path = self.memo_path(now, key);
        fs::read(&path).ok().or_else(|| {
            // Moving it to the current period is what records its use.
            create_private(path.parent()?).ok()?;
            fs::rename(self.memo_path(now - 1, key), &path).ok()?;
            fs::read(&path).ok()
        })
    }

    /// A memo only saves time, so failing to write one is not an error.
    pub fn remember(&self, key: &Digest, value: &impl Serialize) {
        match serde_json::to_vec(value) {
            Ok(json) => self.remember_bytes(key, &json),
            Err(_) => self.forget(key),
        }
    }

    pub fn remember_bytes(&self, key: &Digest, bytes: &[u8]) {
        let path = self.memo_path(period(unix_time()), key);
        let write = || -> Result<()> {
            let folder = path.parent().context("a memo has a folder")?;
            create_private(folder)?;
            let mut file = NamedTempFile::new_in(folder)?;
            file.write_all(bytes)?;
            file.persist(&path)?;
            Ok(())
        };
        if write().is_err() {
            self.forget(key);
        }
    }

    pub fn forget(&self, key: &Digest) {
        let now = period(unix_time());
        for period in [now - 1, now] {
            let _ = fs::remove_file(self.memo_path(period, key));
        }
    }

    fn memo_path(&self, period: u64, key: &Digest) -> PathBuf {
        self.root.join(format!("memos/{period}/{key}"))
    }

    fn cannot_write(&self) -> String {
        format!("cannot write to the cache {}", self.root.display())
    }
}

fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
