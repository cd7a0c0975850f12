//! Telling the store which applications have ended, and deleting the staging that they left.

use std::io;

use anyhow::Result;
use firepot_content::{Chore, Cleaned, Item};
use firepot_hadoop::{Stat, explain_failure};
use firepot_store::{Fate, Holder, Witness};

use crate::Yarn;
use crate::manager::{BY_ID, BY_TAG};
use crate::protocol::{ApplicationId, ListRequest, Report};
use crate::resource_manager::is_unknown_application;
use crate::session::PRESERVED_MARK;

impl Yarn<'_> {
    pub(crate) fn clean_store(&self, chore: &Chore) -> Result<Cleaned> {
        // Without its answers, everything would be kept and nothing said.
        self.check_answers()?;
        self.store()?.clean(chore, self)
    }
}

impl Witness for Yarn<'_> {
    fn fate(&self, holder: &Holder) -> Fate {
        let end = |report: &Report| {
            report.run_state().has_ended().then_some(report.finished as u64 / 1000)
        };
        match (holder.kind.as_str(), ApplicationId::parse(&holder.id)) {
            _ if holder.cluster != self.manager.address => Fate::Unknown,
            (BY_ID, Ok(id)) => match self.manager.report(&id) {
                Ok(report) => end(&report).map_or(Fate::Live, Fate::Ended),
                // It ended long ago, or it is still to be submitted.
                Err(error) if is_unknown_application(&error) => Fate::Idle(0),
                Err(_) => Fate::Unknown,
            },
            (BY_TAG, _) => {
                let request = ListRequest { tags: vec![holder.id.clone()], ..Default::default() };
                let Ok(reports) = self.manager.list(&request) else { return Fate::Unknown };
                match reports.iter().map(end).collect::<Option<Vec<u64>>>() {
                    // A driver on the client may stop one SparkContext and start another.
                    Some(ends) => ends.into_iter().max().map_or(Fate::Unheard, Fate::Idle),
                    None => Fate::Live,
                }
            }
            _ => Fate::Unknown,
        }
    }

    /// A lease is the proof that a folder is firepot's, and not that of Spark's own client.
    fn clear_leftovers(&self, over: &[&Holder], dry_run: bool) -> Result<Vec<Item>> {
        if over.is_empty() {
            return Ok(Vec::new());
        }
        let (files, all) = (self.staging_files()?, self.staging_folder(""));
        let clear = |folder: &Stat| {
            if files.stat(&format!("{}/{PRESERVED_MARK}", folder.path))?.is_some() {
                return Ok(None);
            }
            let item = Item::new("staging", folder.name(), files.measure(folder)?, None);
            if !dry_run {
                files.delete(&folder.path)?;
            }
            Ok(Some(item))
        };
        let is_over = |folder: &&Stat| over.contains(&&self.holder(BY_ID, folder.name()));
        let cleared: io::Result<Vec<Item>> =
            files.list(all.path.trim_end_matches('/')).and_then(|folders| {
                folders
                    .iter()
                    .filter(is_over)
                    .filter_map(|folder| clear(folder).transpose())
                    .collect()
            });
        cleared.map_err(|error| explain_failure(error, "clean", &all))
    }
}
