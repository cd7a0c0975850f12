//! The state of a build's inputs, by content, so that no kept mtime hides an edit.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use firepot_content::{Digest, Fingerprint, SourceFile};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Inputs {
    /// Files, and folders with all that they hold. They need not exist.
    pub paths: BTreeSet<PathBuf>,
    /// Folders inside those that are not inputs.
    pub except: BTreeSet<PathBuf>,
    /// Paths that matter only by existing or not.
    pub probes: BTreeSet<PathBuf>,
    pub variables: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub inputs: Inputs,
    pub taken_at: SystemTime,
    pub files: BTreeMap<String, (Fingerprint, Digest)>,
    /// Of the probes and variables. Only a digest, since a variable may hold a secret.
    pub surroundings: Digest,
}

impl Snapshot {
    /// Files that have kept their fingerprint since `earlier` are not read again.
    pub fn take(inputs: Inputs, earlier: Option<&Self>) -> Result<Self> {
        let taken_at = SystemTime::now();
        let mut files = BTreeMap::new();
        for path in &inputs.paths {
            let is_input = |entry: &walkdir::DirEntry| {
                entry.depth() == 0
                    || !(inputs.except.contains(entry.path()) || entry.file_name() == ".git")
            };
            let entries = WalkDir::new(path).follow_links(true).into_iter().filter_entry(is_input);
            for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
                let (name, file) =
                    (entry.path().to_string_lossy().into_owned(), SourceFile::at(entry.path())?);
                let known = earlier.and_then(|earlier| {
                    let (fingerprint, digest) = earlier.files.get(&name)?;
                    (*fingerprint == file.fingerprint
                        && fingerprint.was_settled_at(earlier.taken_at))
                    .then_some(digest)
                });
                let digest = known
                    .cloned()
                    .map_or_else(|| Digest::of_stream(|out| file.write_to(out)), Ok)?;
                files.insert(name, (file.fingerprint, digest));
            }
        }
        let probes: Vec<bool> = inputs.probes.iter().map(|path| path.exists()).collect();
        let variables: Vec<_> =
            inputs.variables.iter().map(|name| (name, env::var_os(name))).collect();
        let surroundings = Digest::of_key(&(probes, variables));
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

    /// Whether a tool that started at `time` may have read something else than this shows.
    pub fn changed_since(&self, time: SystemTime) -> bool {
        self.files.values().any(|(fingerprint, _)| fingerprint.changed() >= time)
    }
}
