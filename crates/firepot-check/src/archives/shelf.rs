//! Archives' facts, remembered for as long as the files stay the same.

use std::convert::Infallible;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use firepot_content::{Cache, Digest, SourceFile, map_parallel};
use firepot_spark::{Location, Resource};

use super::members::{Damage, Survey, survey};

/// The bytes of new files that a hurried check reads in all, and inflates of each.
pub(crate) const HURRIED_BYTES: u64 = 512 << 10;
const HURRIED_INFLATED: u64 = 2 << 20;

/// `None` where nothing is known.
type Surveyed<S> = Option<Result<S, Damage>>;

pub(crate) struct Shelf<'a> {
    pub cache: &'a Cache,
    pub is_hurried: bool,
    spent: AtomicU64,
}

/// The file on this machine that holds it.
pub(crate) fn path_of(resource: &Resource) -> Option<&Path> {
    match &resource.location {
        Location::Client(path) => Some(path),
        Location::Made(blob) => blob.path(),
        Location::Node(_) | Location::Remote(_) => None,
    }
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl<'a> Shelf<'a> {
    pub fn new(cache: &'a Cache, is_hurried: bool) -> Self {
        Self { cache, is_hurried, spent: AtomicU64::new(0) }
    }

    pub fn survey<S: Survey>(&self, path: &Path) -> Surveyed<S> {
        self.survey_file(&SourceFile::at(path).ok()?)
    }

    /// Under one memo, since opening one for each of 150 jars would take most of the time.
    pub fn survey_all<S: Survey>(&self, paths: &[&Path]) -> Vec<Surveyed<S>> {
        if paths.is_empty() {
            return Vec::new();
        }
        let files = Vec::from_iter(paths.iter().map(|path| SourceFile::at(path).ok()));
        let fingerprints = files.iter().map(|file| Some(file.as_ref()?.fingerprint));
        let key = Digest::of_key(&("surveys", S::NAME, Vec::from_iter(fingerprints)));
        let will_do = |all: &Vec<Surveyed<S>>| self.is_hurried || all.iter().all(Option::is_some);
        if let Some(all) = self.cache.recall(&key).filter(will_do) {
            return all;
        }
        let one = |file: &Option<SourceFile>| {
            Ok::<_, Infallible>(file.as_ref().and_then(|file| self.survey_file(file)))
        };
        let Ok(all) = map_parallel(&files, one);
        if files.iter().flatten().all(|file| file.is_settled) {
            self.cache.remember(&key, &all);
        }
        all
    }

    fn survey_file<S: Survey>(&self, file: &SourceFile) -> Surveyed<S> {
        let key = Digest::of_key(&("survey", S::NAME, file.fingerprint));
        let will_do = |known: &Surveyed<S>| self.is_hurried || known.is_some();
        let recall = || self.cache.recall(&key).filter(will_do);
        if let Some(known) = recall() {
            return known;
        }
        let size = file.fingerprint.size;
        let spend = |spent: u64| Some(spent + size).filter(|spent| *spent <= HURRIED_BYTES);
        if self.is_hurried {
            self.spent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend).ok()?;
        }
        // Two families of rules want the same environment at once.
        let is_slow = size > HURRIED_BYTES && S::VERIFIES_UP_TO == u64::MAX;
        let turn = is_slow.then(|| self.cache.lock(&format!("survey-{}", key.short())));
        if let Some(known) = turn.as_ref().and_then(|_| recall()) {
            return known;
        }
        let found = survey(&file.path, if self.is_hurried { HURRIED_INFLATED } else { u64::MAX });
        if file.is_settled {
            self.cache.remember(&key, &found);
        }
        found
    }
}
