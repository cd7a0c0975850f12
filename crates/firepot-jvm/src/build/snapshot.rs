//! The state of a build's inputs, by content, so that no kept mtime hides an edit.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use firepot_content::{Digest, Fingerprint, SourceFile, list_folder};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

/// A shell changes these by itself.
const SHELL_VARIABLES: [&str; 4] = ["_", "PWD", "OLDPWD", "SHLVL"];
/// An editor writes a file and then renames it, which moves only the change time.
const SAVING_TAKES: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inputs {
    /// Files, and folders with all that they hold. They need not exist.
    pub paths: BTreeSet<PathBuf>,
    /// Folders inside those that are not inputs.
    pub except: BTreeSet<PathBuf>,
    /// Names of folders that hold a tool's output, wherever they are but under `src`.
    pub except_named: BTreeSet<String>,
    /// Folders of which only the files directly inside, with that suffix, are inputs.
    pub by_suffix: BTreeSet<(PathBuf, String)>,
    /// Paths that matter only by existing or not.
    pub probes: BTreeSet<PathBuf>,
    pub variables: BTreeSet<String>,
    /// Every variable that starts with one of these is an input.
    pub variable_prefixes: BTreeSet<String>,
}

impl Inputs {
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let listed =
            self.by_suffix.iter().flat_map(|(folder, suffix)| files_ending(folder, suffix));
        self.paths.iter().cloned().chain(listed).flat_map(move |path| {
            let walk = WalkDir::new(&path).follow_links(true).into_iter();
            let entries = walk
                .filter_entry(move |entry| entry.depth() == 0 || !self.leaves_out(entry, &path));
            let files = entries.flatten().filter(|entry| entry.file_type().is_file());
            files.map(walkdir::DirEntry::into_path)
        })
    }

    fn leaves_out(&self, entry: &walkdir::DirEntry, top: &Path) -> bool {
        let name = entry.file_name().to_string_lossy();
        let mut above = entry.path().strip_prefix(top).into_iter().flatten();
        self.except.contains(entry.path())
            || name == ".git"
            || self.except_named.contains(&*name) && !above.any(|folder| folder == "src")
    }

    /// Of the probes and variables. Only a digest, since a variable may hold a secret.
    pub fn surroundings(&self) -> Digest {
        let probes: Vec<bool> = self.probes.iter().map(|path| path.exists()).collect();
        let is_input = |name: &str| {
            self.variables.contains(name)
                || self.variable_prefixes.iter().any(|prefix| name.starts_with(prefix))
                    && !SHELL_VARIABLES.contains(&name)
        };
        let mut variables: Vec<_> =
            env::vars_os().filter(|(name, _)| is_input(&name.to_string_lossy())).collect();
        variables.sort();
        Digest::of_key(&(probes, &self.variables, variables))
    }
}

pub(crate) fn files_ending(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let mut files = list_folder(folder);
    files.retain(|path| path.to_string_lossy().ends_with(suffix) && path.is_file());
    files
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub inputs: Inputs,
    pub taken_at: SystemTime,
    pub files: BTreeMap<String, (Fingerprint, Digest)>,
    pub surroundings: Digest,
}

impl Snapshot {
    /// Files that have kept their fingerprint since `earlier` are not read again.
    pub fn take(inputs: Inputs, earlier: Option<&Self>) -> Result<Self> {
        let taken_at = SystemTime::now();
        let mut files = BTreeMap::new();
        for path in inputs.files() {
            let (name, file) = (path.to_string_lossy().into_owned(), SourceFile::at(path)?);
            let known = earlier.and_then(|earlier| {
                let (fingerprint, digest) = earlier.files.get(&name)?;
                (*fingerprint == file.fingerprint && fingerprint.was_settled_at(earlier.taken_at))
                    .then_some(digest)
            });
            let digest =
                known.cloned().map_or_else(|| Digest::of_stream(|out| file.write_to(out)), Ok)?;
            files.insert(name, (file.fingerprint, digest));
        }
        let surroundings = inputs.surroundings();
        Ok(Self { inputs, taken_at, files, surroundings })
    }

    pub fn retake(&self) -> Result<Self> {
        Self::take(self.inputs.clone(), Some(self))
    }

    pub fn digest(&self) -> Digest {
        let files: Vec<_> = self.files.iter().map(|(name, (_, digest))| (name, digest)).collect();
        Digest::of_key(&(files, &self.surroundings))
    }

    pub fn is_current(&self) -> Result<bool> {
        Ok(self.retake()?.digest() == self.digest())
    }

    /// The files whose content is not what it was in `earlier`, each with whether a tool that goes
    /// by mtime may miss that.
    pub fn edits_since<'a>(
        &'a self,
        earlier: &'a Self,
    ) -> impl Iterator<Item = (&'a String, bool)> {
        self.files.iter().filter_map(|(name, (now, digest))| {
            let is_hidden =
                now.modified() <= earlier.taken_at || now.modified() + SAVING_TAKES < now.changed();
            (earlier.files.get(name)?.1 != *digest).then_some((name, is_hidden))
        })
    }

    /// Whether a tool that started at `time` may have read something else than this shows.
    pub fn changed_since(&self, time: SystemTime) -> bool {
        self.files.values().any(|(fingerprint, _)| fingerprint.changed() >= time)
    }
}
