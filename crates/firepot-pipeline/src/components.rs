//! What `image.without` could still drop.

use std::cmp::Reverse;

use anyhow::Result;
use firepot_image::{COMPONENTS, Component, savings};

use crate::Firepot;
use crate::check::reached_jars;
use crate::prepare::Prepared;

impl Firepot {
    /// The components of Spark that the application's image could do without, largest first, each
    /// with about the bytes that it would save. None unless firepot puts Spark into an image; nor
    /// those that are dropped already, or whose jars the used ones need.
    pub(crate) fn unused_components(
        &self,
        prepared: &Prepared,
    ) -> Result<Vec<(&'static str, u64)>> {
        let Some(base) = prepared.base().filter(|base| !base.has_spark()) else {
            return Ok(Vec::new());
        };
        let (spark, dropped) = (&prepared.submission.runtime, &prepared.config.without);
        let reached = reached_jars(prepared, &self.cache)?;
        let used = Vec::from_iter(reached.keys().filter_map(|jar| Component::of_jar(jar)));
        let unused = COMPONENTS.iter().filter(|one| dropped.contains(one) || !used.contains(one));
        let mut saved = Vec::from_iter(savings(spark, &Vec::from_iter(unused), base)?);
        saved.retain(|(name, _)| dropped.iter().all(|component| component.name != *name));
        saved.sort_by_key(|(_, bytes)| Reverse(*bytes));
        Ok(saved)
    }
}
