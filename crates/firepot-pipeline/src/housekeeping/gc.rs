//! `firepot gc`.

use anyhow::Result;
use firepot_content::{Chore, Cleaned, Task};
use firepot_report::refuse;
use firepot_spark::{Master, Settings};
use firepot_yarn::Yarn;

use crate::{Firepot, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Cache,
    /// The user's own, on the request's target.
    Store,
    SharedStore,
}

impl Firepot {
    /// Without `only`, works on the cache and, if the settings lead to one, the user's store.
    pub fn gc(
        &self,
        request: &Request,
        only: Option<Place>,
        chore: &Chore,
    ) -> Result<Vec<Cleaned>> {
        let mut cleaned = Vec::new();
        // First, so that a mistake in the settings deletes nothing.
        if only != Some(Place::Cache) {
            cleaned.extend(self.clean_store(request, only == Some(Place::SharedStore), chore)?);
        }
        if matches!(only, None | Some(Place::Cache)) {
            cleaned.push(self.cache.clean(chore)?);
        }
        if cleaned.is_empty() {
            refuse!("these settings name no store"; "pass --target, --master yarn or --conf spark.firepot.store=URL");
        }
        if let Task::Release(name) = &chore.task
            && cleaned.iter().all(|place| place.items.is_empty())
        {
            refuse!("nothing called `{name}` can be released"; "pass a name that `firepot gc --list` shows with the same options; a live run must end first");
        }
        Ok(cleaned)
    }

    fn clean_store(
        &self,
        request: &Request,
        is_shared: bool,
        chore: &Chore,
    ) -> Result<Option<Cleaned>> {
        let (config, environment) = Self::surroundings(request)?;
        let mut settings = Settings::layered(&environment, &config.settings, &request.options)?;
        if is_shared {
            return Yarn::new(&settings, &environment, &self.cache)?
                .clean_shared_store(chore)
                .map(Some);
        }
        // Only a manager for cluster mode can ask about runs.
        let mode = if Master::of(&settings)? == Master::Local { "client" } else { "cluster" };
        settings.derive("spark.submit.deployMode", mode);
        self.manager(&settings, &environment)?.clean(chore)
    }
}
