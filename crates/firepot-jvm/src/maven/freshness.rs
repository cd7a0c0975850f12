//! Whether an earlier build still holds, and if not, whether Maven's own output can be built on.

use anyhow::Result;
use firepot_content::{Cache, Digest};
use serde::{Deserialize, Serialize};

use crate::build::snapshot::Snapshot;
use crate::{Dependencies, JvmBuild};

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub build: JvmBuild,
    /// As Maven resolved them, before siblings were packed.
    pub resolved: Dependencies,
    pub model: Digest,
    pub sources: Snapshot,
    pub snapshots: Snapshot,
    /// The classes folders as Maven left them.
    pub classes: Snapshot,
    /// Why Maven must resolve anew each time, if it must.
    pub open_resolution: Option<String>,
    /// Whether Scala is compiled by Zinc.
    pub is_incremental: bool,
    /// A plugin that may read anything.
    pub unknown_plugin: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Work {
    /// Delete earlier output first.
    pub clean: bool,
    pub resolve: bool,
}

impl Work {
    pub const EVERYTHING: Self = Self { clean: true, resolve: true };
}

impl Record {
    /// `None` if Maven need not run.
    pub fn work_needed(
        &self,
        model: &Digest,
        sources: &Snapshot,
        cache: &Cache,
    ) -> Result<Option<Work>> {
        let jars_exist = self
            .resolved
            .0
            .iter()
            .all(|found| !found.is_needed || found.is_volatile || found.path.exists());
        if self.model != *model
            || !jars_exist
            || !self.snapshots.is_current()?
            || self.open_resolution.is_some()
        {
            return Ok(Some(Work::EVERYTHING));
        }
        if self.sources.digest() == sources.digest()
            && self.unknown_plugin.is_none()
            && self.build.is_intact(cache)
        {
            return Ok(None);
        }
        let clean = self.unknown_plugin.is_some()
            || !self.maven_will_notice(sources)
            || !self.classes.is_current()?;
        Ok(Some(Work { clean, resolve: false }))
    }

    /// Maven keeps a deleted resource and a removed nested class, and misses an edit whose mtime
    /// is not the newest. Only the Scala compiler tracks what each source produced, and only it is
    /// slow enough for building on earlier output to pay.
    fn maven_will_notice(&self, now: &Snapshot) -> bool {
        let is_noticed =
            |name: &String, modified| name.ends_with(".scala") && modified > self.classes.taken_at;
        self.is_incremental
            && self.sources.surroundings == now.surroundings
            && self.sources.files.keys().all(|name| now.files.contains_key(name))
            && now.files.iter().all(|(name, (fingerprint, digest))| {
                self.sources.files.get(name).is_some_and(|(_, known)| known == digest)
                    || is_noticed(name, fingerprint.modified())
            })
    }
}
