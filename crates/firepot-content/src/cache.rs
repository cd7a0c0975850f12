//! The local cache: private to its user, shared safely by processes, and safe to delete.
//!
//! ```text
//! v1/entries/<name>/               a finished folder; appears by rename
//! v1/usage/<name>                  its lock, holding the time of last use
//! v1/seals/<name>                  its files as they were made
//! v1/lasting/<name>/               as an entry, but never swept
//! v1/memos/<period>/<digest>.crc   a small answer, such as a file's digest
//! v1/scratch/<time>-<random>...    work in progress
//! ```

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, io};

use anyhow::{Context, Result};
use firepot_report::{WithHint, note, refuse};
use rustix::io::{FdFlags, fcntl_setfd};

use crate::{Depth, list_folder, unix_time};

pub(crate) const LASTING: &str = "lasting";
const ELSEWHERE: &str = "set FIREPOT_CACHE_DIR to a folder of your own";

#[derive(Debug)]
pub struct Cache {
    pub(crate) root: PathBuf,
    /// Shared locks on the entries in use, which keep them from being swept.
    held: Mutex<HashMap<String, File>>,
    is_handed_on: AtomicBool,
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
        Ok(Self { root, held: Mutex::default(), is_handed_on: false.into() })
    }

    /// The folder called `name`, filled by `make` if nobody has yet. It stays for as long as this
    /// process lives. Of several processes that want it at once, one makes it and the rest wait.
    pub fn entry(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        self.checked_entry(name, (Depth::Top, Depth::Top), make)
    }

    /// As [`Cache::entry`], for a folder whose every file may go into something else. Checking
    /// them all takes time, so the caller says when that is about to happen.
    pub fn source_entry(
        &self,
        name: &str,
        check: Depth,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.checked_entry(name, (Depth::Whole, check), make)
    }

    fn checked_entry(
        &self,
        name: &str,
        (seal, check): (Depth, Depth),
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        if let Some(path) = self.find_intact(name, check)? {
            return Ok(path);
        }
        let (_making, path) = (self.lock(&format!("make-{name}"))?, self.entry_path(name));
        if path.exists() && !(path.is_dir() && self.is_intact(name, check)) {
            note(format!("{} is damaged, and is made again", path.display()));
            self.discard(&path)?;
        }
        self.make_unless_there(&path, |folder| {
            make(folder)?;
            self.seal(name, folder, seal).with_context(|| self.cannot_write())
        })?;
        Ok(path)
    }

    /// As [`Cache::entry`], for a folder that something outside firepot refers to.
    pub fn lasting(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let _making = self.lock(&format!("make-{name}"))?;
        let path = self.root.join(LASTING).join(name);
        self.make_unless_there(&path, make).map(|()| path)
    }

    fn make_unless_there(&self, path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        if !path.exists() {
            let scratch = self.scratch()?;
            make(scratch.path())?;
            let parent = path.parent().into_iter().try_for_each(create_private);
            parent
                .and_then(|()| fs::rename(&scratch, path))
                .with_context(|| self.cannot_write())?;
        }
        Ok(())
    }

    /// As [`Cache::entry`], if it exists already and is not damaged.
    pub fn find_entry(&self, name: &str) -> Result<Option<PathBuf>> {
        self.find_intact(name, Depth::Top)
    }

    fn find_intact(&self, name: &str, check: Depth) -> Result<Option<PathBuf>> {
        self.hold(name)?;
        Ok(Some(self.entry_path(name)).filter(|path| path.is_dir() && self.is_intact(name, check)))
    }

    fn hold(&self, name: &str) -> Result<()> {
        let mut held = self.held.lock().expect("no holder panics");
        if !held.contains_key(name) {
            let lock = self.use_lock(name, File::lock_shared)?;
            if self.is_handed_on.load(Ordering::Relaxed) {
                let_children_inherit(&lock);
            }
            held.insert(name.to_owned(), lock);
        }
        Ok(())
    }

    /// From now on, a program that this process starts or becomes keeps its entries in use too.
    pub fn hand_on(&self) {
        let held = self.held.lock().expect("no holder panics");
        self.is_handed_on.store(true, Ordering::Relaxed);
        held.values().for_each(let_children_inherit);
    }

    /// Where the entry is or will be, for installers that write their own location into files.
    pub fn entry_path(&self, name: &str) -> PathBuf {
        self.root.join("entries").join(name)
    }

    /// What follows `prefix` in the name of each entry that starts with it.
    pub fn entry_suffixes(&self, prefix: &str) -> Vec<String> {
        let suffix = |name: String| name.strip_prefix(prefix).map(String::from);
        self.names_in("entries").filter_map(suffix).collect()
    }

    pub(crate) fn names_in(&self, area: &str) -> impl Iterator<Item = String> + use<> {
        let paths = list_folder(&self.root.join(area)).into_iter();
        paths.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()))
    }

    /// Waits until no other process holds `name`, and holds it until the file is dropped.
    pub fn lock(&self, name: &str) -> Result<File> {
        self.use_lock(name, File::lock)
    }

    /// Whether some process holds `name` now.
    pub fn is_locked(&self, name: &str) -> bool {
        File::open(self.root.join("usage").join(name))
            .is_ok_and(|file| file.try_lock_shared().is_err())
    }

    fn use_lock(&self, name: &str, lock: fn(&File) -> io::Result<()>) -> Result<File> {
        let acquire = || loop {
            let file = self.open_usage(name)?;
            lock(&file)?;
            // A sweep may have deleted the file while this process waited for it.
            if file.metadata()?.nlink() > 0 {
                file.write_all_at(format!("{:020}", unix_time()).as_bytes(), 0)?;
                return io::Result::Ok(file);
            }
        };
        acquire().with_context(|| self.cannot_write())
    }

    pub(crate) fn usage_path(&self, name: &str) -> PathBuf {
        self.root.join("usage").join(name)
    }

    pub(crate) fn open_usage(&self, name: &str) -> io::Result<File> {
        create_private(&self.root.join("usage"))?;
        let path = self.usage_path(name);
        File::options().read(true).write(true).create(true).truncate(false).open(path)
    }

    pub(crate) fn cannot_write(&self) -> String {
        format!("cannot write to the cache {}", self.root.display())
    }
}

fn let_children_inherit(lock: &File) {
    let _ = fcntl_setfd(lock, FdFlags::empty());
}

pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
