//! Telling what earlier runs wrote into a project from its sources.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use firepot_content::{Cache, Digest, Fingerprint, SourceFile};
use firepot_report::note;
use firepot_spark::Environment;

use crate::PythonProject;
use crate::launcher::{ROOT_VARIABLE, WRITE_LOG_VARIABLE};

/// Each file that a job created, as the job left it.
type Written = BTreeMap<String, Fingerprint>;

fn key(root: &Path) -> Digest {
    Digest::of_key(&("written by runs", root.to_string_lossy()))
}

/// Drops Spark's output, logs, and files that a job was seen to create. What git tracks stays.
pub(crate) fn remove_from(files: &mut BTreeSet<String>, root: &Path, cache: &Cache) {
    let written: Written = cache.recall(&key(root)).unwrap_or_default();
    let folders: BTreeSet<&str> = files.iter().filter_map(|name| output_folder(name)).collect();
    let is_output = |name: &&String| {
        name.match_indices('/').any(|(end, _)| folders.contains(&name[..=end]))
            || name.ends_with(".log")
            || name.ends_with("nohup.out")
            || written.get(*name).is_some_and(|then| {
                SourceFile::at(root.join(name)).is_ok_and(|now| now.fingerprint == *then)
            })
    };
    let mut outputs: HashSet<String> = files.iter().filter(is_output).cloned().collect();
    if outputs.is_empty() {
        return;
    }
    for tracked in tracked_files(root).split('\0') {
        outputs.remove(tracked);
    }
    let tops: BTreeSet<&str> = outputs
        .iter()
        .map(|name| {
            folders
                .iter()
                .find(|folder| name.starts_with(**folder))
                .map_or(&**name, |folder| folder)
        })
        .collect();
    if !tops.is_empty() {
        let more = if tops.len() > 5 { ", ..." } else { "" };
        note(format!(
            "leaving out the output of earlier runs: {}{more}",
            Vec::from_iter(tops.into_iter().take(5)).join(", ")
        ));
    }
    files.retain(|name| !outputs.contains(name));
}

/// The folder, with its final `/`, that `name` shows to be written by Spark.
fn output_folder(name: &str) -> Option<&str> {
    let holds = ["/_SUCCESS", "/_temporary/", "/_spark_metadata/", "/_delta_log/", "/offsets/0"];
    let is = ["spark-warehouse/", "metastore_db/"];
    let by_content = holds.iter().find_map(|mark| Some(&name[..=name.find(mark)?]));
    by_content.or_else(|| is.iter().find_map(|mark| Some(&name[..name.find(mark)? + mark.len()])))
}

fn tracked_files(root: &Path) -> String {
    let listing = Command::new("git")
        .args(["ls-files", "-z"])
        .current_dir(root)
        .stderr(Stdio::null())
        .output();
    listing.map(|listing| String::from_utf8_lossy(&listing.stdout).into_owned()).unwrap_or_default()
}

/// The files that a driver on this machine opens for writing, as its launcher lists them.
pub struct WriteLog {
    path: PathBuf,
    _scratch: tempfile::TempDir,
}

impl PythonProject {
    /// Makes a driver on this machine run the project where it is, as plain Python would.
    pub fn run_in_place(&self, environment: &mut Environment, cache: &Cache) -> Result<WriteLog> {
        let scratch = cache.scratch()?;
        let path = scratch.path().join("written");
        environment.set_path(ROOT_VARIABLE, &self.root);
        environment.set_path(WRITE_LOG_VARIABLE, &path);
        Ok(WriteLog { path, _scratch: scratch })
    }

    /// Remembers what the run created, so that later runs do not take it for source.
    pub fn record_writes(&self, log: &WriteLog, cache: &Cache) {
        let Ok(listing) = fs::read_to_string(&log.path) else { return };
        let mut written: Written = cache.recall(&key(&self.root)).unwrap_or_default();
        written.retain(|name, _| self.root.join(name).exists());
        for name in
            listing.split('\0').filter(|name| !self.files.contains(*name) && !name.ends_with(".py"))
        {
            if let Ok(file) = SourceFile::at(self.root.join(name)) {
                written.insert(name.to_owned(), file.fingerprint);
            }
        }
        cache.remember(&key(&self.root), &written);
    }
}
