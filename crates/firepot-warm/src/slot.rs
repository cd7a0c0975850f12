//! The place of one class cache in the local cache.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use firepot_content::{Cache, Digest, SourceFile};
use firepot_report::{causes, interrupt, step};
use firepot_spark::{Runtime, Warming};

use crate::{Jvm, RECIPE, Site};

pub const FILE_NAME: &str = "classes.jsa";

pub struct Slot<'a> {
    /// Stands for the jars and the JVM that it is for.
    pub key: Digest,
    cache: &'a Cache,
}

impl<'a> Slot<'a> {
    pub fn new(key: Digest, cache: &'a Cache) -> Self {
        Self { key, cache }
    }

    /// For that Spark where it is installed.
    pub fn for_this_machine(jvm: &Jvm, spark: &Runtime, cache: &'a Cache) -> Result<Self> {
        // In the order in which the JVM expands a wildcard.
        let mut jars = Vec::new();
        for entry in fs::read_dir(spark.home.join("jars"))? {
            let path = entry?.path();
            jars.extend(SourceFile::at(&path).ok().map(|jar| (path, jar.fingerprint)));
        }
        Ok(Self::new(Digest::of_key(&(RECIPE, &jvm.build, jars)), cache))
    }

    /// `None` if there is none, or it is damaged.
    pub fn find(&self) -> Result<Option<PathBuf>> {
        Ok(self.cache.find_entry(&self.name())?.map(|entry| entry.join(FILE_NAME)))
    }

    /// `None` if there is none yet, and `warming` does not wait for one. To train, `lay_out` gets
    /// an empty folder.
    pub fn obtain(
        &self,
        warming: Warming,
        lay_out: impl FnOnce(&Path) -> Result<Site>,
    ) -> Result<Option<PathBuf>> {
        let (found, failure_key) = (self.find()?, Digest::of_key(&("failed training", &self.key)));
        match self.cache.recall::<String>(&failure_key).filter(|_| found.is_none()) {
            Some(failure) if warming < Warming::Insist => bail!(failure),
            _ if found.is_some() || warming < Warming::Train => return Ok(found),
            _ => self.cache.forget(&failure_key),
        }
        let trained = self.fill(|scratch| {
            step("training a class cache, which takes about a minute, once");
            let layout = self.cache.scratch()?;
            lay_out(layout.path())?.train(scratch)
        });
        if let Some(error) = trained.as_ref().err().filter(|_| !interrupt::requested()) {
            self.cache.remember(&failure_key, &causes(error).join(": "));
        }
        trained.map(Some)
    }

    /// Unless it is filled already, takes the file that `make` leaves in a folder of scratch.
    pub fn fill(&self, make: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<PathBuf> {
        let take = |entry: &Path| {
            let scratch = self.cache.scratch()?;
            Ok(fs::rename(make(scratch.path())?, entry.join(FILE_NAME))?)
        };
        Ok(self.cache.entry(&self.name(), take)?.join(FILE_NAME))
    }

    fn name(&self) -> String {
        format!("class-cache-{}", self.key)
    }
}

#[test]
fn only_warm_trains_again_after_a_failure() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path()).unwrap();
    let slot = Slot::new(Digest::of("key"), &cache);
    let attempt = |warming, fault: &'static str| {
        slot.obtain(warming, |_| bail!(fault)).map_err(|error| error.to_string())
    };
    assert_eq!(attempt(Warming::Use, "unused"), Ok(None));
    assert_eq!(attempt(Warming::Train, "first"), Err("first".to_owned()));
    assert_eq!(attempt(Warming::Train, "second"), Err("first".to_owned()));
    assert_eq!(attempt(Warming::Look, "second"), Err("first".to_owned()));
    assert_eq!(attempt(Warming::Insist, "third"), Err("third".to_owned()));
}
