//! Whether an earlier build still holds, and if not, whether the tool's output can be built on.

use std::collections::BTreeSet;

use anyhow::Result;
use firepot_content::Cache;
use serde::{Deserialize, Serialize};

use super::Work;
use super::model::Model;
use super::resolution::Resolution;
use crate::JvmBuild;
use crate::build::snapshot::Snapshot;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub build: JvmBuild,
    pub resolution: Resolution,
    pub definition: Snapshot,
    pub sources: Snapshot,
    /// Snapshots, loose jars, and whatever else the tool said that it read.
    pub others: Snapshot,
    /// Why the tool must resolve anew each time, if it must.
    pub open_resolution: Option<String>,
    /// Files whose last edit kept the mtime. Gradle still holds the digest from before that edit,
    /// so it would also miss an edit back.
    pub misread: BTreeSet<String>,
}

impl Record {
    /// Why the tool runs whether or not anything has changed.
    pub fn reason_to_run(&self, model: &Model) -> Option<String> {
        let reasons =
            [&model.openness.of_definition, &model.openness.of_build, &self.open_resolution];
        reasons.into_iter().flatten().next().cloned().or_else(|| self.resolution.unknown_step())
    }

    /// `None` if the tool need not run. Also brings `misread` up to date.
    pub fn work_needed(
        &mut self,
        model: &Model,
        sources: &Snapshot,
        cache: &Cache,
    ) -> Result<Option<Work>> {
        let others = self.others.retake()?;
        let resolve = self.open_resolution.is_some()
            || model.openness.of_definition.is_some()
            || self.resolution.unknown_step().is_some()
            || model.definition.digest() != self.definition.digest()
            || others.digest() != self.others.digest()
            || !self.build.is_intact(cache);
        if !resolve
            && sources.digest() == self.sources.digest()
            && self.reason_to_run(model).is_none()
        {
            return Ok(None);
        }
        let pairs = [
            (&model.definition, &self.definition),
            (sources, &self.sources),
            (&others, &self.others),
        ];
        let mut clean = false;
        for (name, is_hidden) in pairs.into_iter().flat_map(|(now, then)| now.edits_since(then)) {
            clean |= self.misread.remove(name) | is_hidden;
            self.misread.extend(is_hidden.then(|| name.clone()));
        }
        Ok(Some(Work { clean, resolve, fat: false }))
    }
}
