//! A Python folder or script, opened.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::{Blob, Cache, list_folder};
use firepot_spark::Wanted;

use crate::entry::Entry;
use crate::imports::Sources;
use crate::launcher;
use crate::metadata::installed_form;
use crate::{Selection, wanted_by};

const MARKERS: [&str; 9] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "environment.yml",
    "environment.yaml",
    "pylock.toml",
    "Pipfile",
    "firepot.toml",
];

pub struct PythonProject {
    pub root: PathBuf,
    /// Relative to `root`, with `/`.
    pub files: BTreeSet<String>,
    entry: Entry,
}

fn has_marker(folder: &Path) -> bool {
    MARKERS.iter().any(|name| folder.join(name).is_file())
}

pub fn is_python_project(folder: &Path) -> bool {
    let is_script = |path: &PathBuf| path.extension() == Some("py".as_ref());
    let has_scripts = |folder: &Path| list_folder(folder).iter().any(is_script);
    folder.join("pyproject.toml").is_file() || has_scripts(folder) || {
        let holds_project =
            has_marker(folder) || folder.join(".git").exists() || folder.join("src").is_dir();
        let below = [list_folder(folder), list_folder(&folder.join("src"))].concat();
        below.iter().any(|inner| {
            has_scripts(inner) && (holds_project || inner.join("__init__.py").exists())
        })
    }
}

/// The project that a script belongs to, and whether a project file says so. If none does, it is
/// the folder that holds the script, or its package.
pub fn find_root(script: &Path) -> (&Path, bool) {
    let home = std::env::home_dir();
    for folder in script.ancestors().skip(1).take_while(|folder| Some(*folder) != home.as_deref()) {
        if folder.parent().is_none() || folder == std::env::temp_dir() {
            break;
        } else if has_marker(folder) {
            return (folder, true);
        } else if folder.join(".git").exists() {
            return (folder, false);
        }
    }
    (
        script
            .ancestors()
            .skip(1)
            .find(|folder| !folder.join("__init__.py").exists())
            .unwrap_or(script),
        false,
    )
}

impl PythonProject {
    /// `path` is an absolute folder or script. `main` is a file, a module or `module:function`.
    pub fn open(
        path: &Path,
        main: Option<&str>,
        selection: &Selection,
        cache: &Cache,
    ) -> Result<Self> {
        Self::read(path, main, true, selection, cache)
    }

    /// As [`PythonProject::open`], but the project need not have exactly one entry point.
    pub fn open_for_shell(
        path: &Path,
        main: Option<&str>,
        selection: &Selection,
        cache: &Cache,
    ) -> Result<Self> {
        Self::read(path, main, false, selection, cache)
    }

    fn read(
        path: &Path,
        main: Option<&str>,
        needs_entry: bool,
        selection: &Selection,
        cache: &Cache,
    ) -> Result<Self> {
        let (root, is_whole) = if path.is_dir() { (path, true) } else { find_root(path) };
        let script = path.strip_prefix(root)?.to_str().filter(|_| path.is_file());
        let mut files = match script {
            Some(script) if !is_whole => selection.files_used_by(root, script, cache)?,
            _ => selection.files(root, cache)?,
        };
        let entry = match Entry::choose(&Sources { root, files: &files }, main.or(script)) {
            Err(_) if !needs_entry && main.is_none() => Entry::Absent,
            chosen => chosen?,
        };
        files.extend(entry.file().map(String::from));
        Ok(Self { root: root.to_owned(), files, entry })
    }

    /// Keeps files that travel with one run only, such as `--files`, out of the archive.
    pub fn withhold(&mut self, paths: &[PathBuf]) {
        let identity = |path: &Path| path.metadata().map(|file| (file.dev(), file.ino())).ok();
        let withheld: Vec<_> = paths.iter().filter_map(|path| identity(path)).collect();
        if !withheld.is_empty() {
            self.files.retain(|name| {
                !identity(&self.root.join(name)).is_some_and(|file| withheld.contains(&file))
            });
        }
    }

    pub fn wanted(&self) -> Result<Wanted> {
        wanted_by(&self.root, self.script())
    }

    /// The entry point, if it is a file.
    pub fn script(&self) -> Option<&str> {
        self.entry.file()
    }

    /// The folders that top-level modules are imported from, besides the script's own.
    pub fn import_folders(&self) -> Vec<PathBuf> {
        let roots = Sources { root: &self.root, files: &self.files }.import_roots();
        roots.iter().map(|folder| self.root.join(folder)).collect()
    }

    /// The entry point, as `--main` takes it.
    pub fn main(&self) -> String {
        self.entry.to_string()
    }

    /// The script that Spark runs. It sets up the import path and calls the entry point.
    pub fn launcher(&self) -> Blob {
        launcher::generate(&self.entry, &Sources { root: &self.root, files: &self.files })
    }

    /// For the import path, if the project asks for its own version as an installed package can.
    pub fn own_metadata(&self) -> Result<Option<Blob>> {
        let sources = Sources { root: &self.root, files: &self.files };
        let may_ask = |name: &&String| {
            name.ends_with(".py")
                && (name.contains("version")
                    || name.ends_with("__.py")
                    || Some(name.as_str()) == self.script())
        };
        let asks = |name: &String| sources.text(name).contains("metadata");
        if self.files.iter().filter(may_ask).any(asks) {
            installed_form(&self.root)
        } else {
            Ok(None)
        }
    }
}
