//! Telling the store which drivers have ended, and deleting what was staged for them.

use anyhow::Result;
use firepot_content::{Chore, Cleaned, Item};
use firepot_hadoop::explain_failure;
use firepot_report::{causes, note, warn};
use firepot_store::{Fate, Holder, STORE_KEY, Witness};

use super::Standalone;
use super::delivery::{DRIVER, SUPERVISED_DRIVER};
use super::rest::NoAnswer;
use super::runs::checked;

impl Standalone<'_> {
    pub(super) fn clean_store(&self, chore: &Chore) -> Result<Cleaned> {
        if self.masters.suggest_rest() {
            self.rest()?.find_active().map_err(NoAnswer::explain)?;
        } else {
            note("every driver keeps its files, since --master names no REST port to ask at");
        }
        self.store()?.store.clean(chore, self)
    }

    /// Once a driver was seen to end.
    pub(super) fn clear_staging(&self) {
        if self.settings.get(STORE_KEY).is_some()
            && let Err(error) = self.delete_staging(|driver| self.ask_about(driver), false)
        {
            warn(format!("staged files were not deleted: {}", causes(&error).join(": ")));
        }
    }

    fn delete_staging(&self, fate: impl Fn(&Holder) -> Fate, dry_run: bool) -> Result<Vec<Item>> {
        let named = self.store()?;
        let has_ended = |driver: &Holder| matches!(fate(driver), Fate::Ended(_));
        let cleared = named.clear_staging(has_ended, dry_run);
        cleared.map_err(|error| explain_failure(error, "clean", &named.root))
    }

    /// A master does not say when a driver ended, so the lease's own age decides.
    fn ask_about(&self, holder: &Holder) -> Fate {
        let is_ours = [DRIVER, SUPERVISED_DRIVER].contains(&holder.kind.as_str())
            && holder.cluster == self.masters.cluster();
        let ask = || self.rest().ok()?.status(checked(&holder.id).ok()?).ok();
        match is_ours.then(ask).flatten() {
            // A master forgets only drivers that have ended, or were relaunched.
            Some(reply) if reply.state().has_ended() || !reply.success && holder.kind == DRIVER => {
                Fate::Ended(0)
            }
            Some(reply) if reply.success && reply.driver_state != "RELAUNCHING" => Fate::Live,
            _ => Fate::Unknown,
        }
    }
}

impl Witness for Standalone<'_> {
    fn fate(&self, holder: &Holder) -> Fate {
        if self.masters.suggest_rest() { self.ask_about(holder) } else { Fate::Unknown }
    }

    fn clear_leftovers(&self, over: &[&Holder], dry_run: bool) -> Result<Vec<Item>> {
        let fate = |driver: &Holder| match over.contains(&&Holder::released(&driver.id)) {
            true => Fate::Ended(0),
            false => self.fate(driver),
        };
        let cleared = self.delete_staging(fate, dry_run)?;
        // Once the master forgets them, nothing could prove that they were not relaunched.
        let supervised = over.iter().copied().filter(|holder| holder.kind == SUPERVISED_DRIVER);
        let supervised = Vec::from_iter(supervised);
        if !dry_run && !supervised.is_empty() {
            self.store()?.store.release(&supervised)?;
        }
        Ok(cleared)
    }

    fn forgets_soon(&self) -> bool {
        true
    }
}
