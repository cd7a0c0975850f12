//! `firepot inspect`.

use std::path::Path;

use anyhow::Result;
use firepot_inventory::{Changes, Inventory, TierSize};
use firepot_report::refuse;
use serde::Serialize;

use super::advice::{self, Advice};
use super::subject::Subject;
use crate::{Firepot, Request};

#[derive(Debug, Serialize)]
pub struct Inspection {
    pub tiers: Vec<TierSize>,
    pub advice: Vec<Advice>,
    /// With `--against`.
    pub changes: Option<Changes>,
    #[serde(flatten)]
    pub inventory: Inventory,
}

impl Firepot {
    /// `against` is the earlier build, and is read with the same options.
    pub fn inspect(&self, request: &Request, against: Option<&Path>) -> Result<Inspection> {
        let take_earlier = |path: &Path| {
            let is_image = matches!(Subject::at(&request.path), Subject::Image(_));
            let earlier = Request { path: path.to_owned(), ..request.clone() };
            anyhow::Ok(self.take_inventory(&earlier, is_image, None)?.0)
        };
        let earlier = against.map(take_earlier).transpose()?;
        let as_image = earlier.as_ref().is_some_and(|earlier| earlier.image.is_some());
        let mut advice = Vec::new();
        let (inventory, prepared) = self.take_inventory(request, as_image, Some(&mut advice))?;
        advice.extend(advice::of_image(&inventory).filter(|_| prepared.is_none()));
        advice.extend(advice::of_hidden_files(&inventory));
        if earlier.is_some() && inventory.image.is_some() != as_image {
            refuse!("one build is an image, and the other is pieces for a store"; "compare two builds for the same target");
        }
        Ok(Inspection {
            tiers: inventory.tiers(),
            advice,
            changes: earlier.map(|earlier| inventory.changes_since(&earlier)),
            inventory,
        })
    }
}
