//! `firepot inspect`.

use std::path::Path;

use anyhow::Result;
use firepot_inventory::{Changes, Inventory, TierSize};
use firepot_report::refuse;
use serde::Serialize;

use super::subject::Subject;
use crate::prepare::Prepared;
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

/// Something that would make the job smaller or quicker.
#[derive(Debug, Serialize)]
pub struct Advice {
    pub text: String,
    pub hint: Option<String>,
}

impl Firepot {
    /// `against` is the earlier build, and is read with the same options.
    pub fn inspect(&self, request: &Request, against: Option<&Path>) -> Result<Inspection> {
        let take_earlier = |path: &Path| {
            let is_image = matches!(Subject::at(&request.path), Subject::Image(_));
            let earlier = Request { path: path.to_owned(), ..request.clone() };
            anyhow::Ok(self.take_inventory(&earlier, is_image)?.0)
        };
        let earlier = against.map(take_earlier).transpose()?;
        let as_image = earlier.as_ref().is_some_and(|earlier| earlier.image.is_some());
        let (inventory, prepared) = self.take_inventory(request, as_image)?;
        if earlier.is_some() && inventory.image.is_some() != as_image {
            refuse!("one build is an image, and the other is pieces for a store"; "compare two builds for the same target");
        }
        Ok(Inspection {
            tiers: inventory.tiers(),
            advice: self.advise(&inventory, prepared.as_ref())?,
            changes: earlier.map(|earlier| inventory.changes_since(&earlier)),
            inventory,
        })
    }

    /// `_project` is `None` for a built image.
    fn advise(&self, inventory: &Inventory, _project: Option<&Prepared>) -> Result<Vec<Advice>> {
        Ok(Vec::from_iter(hidden_files(inventory)))
    }
}

fn hidden_files(inventory: &Inventory) -> Option<Advice> {
    const WORTH_SAYING: u64 = 20_000_000;
    let files = inventory.pieces.iter().flat_map(|piece| &piece.files);
    let size: u64 = files.filter(|file| file.hidden).map(|file| file.size).sum();
    (size >= WORTH_SAYING).then(|| Advice {
        text: format!(
            "nodes pull {} of files that higher layers replace or remove",
            firepot_report::bytes(size)
        ),
        hint: Some("use a base without them; --json marks them as `hidden`".to_owned()),
    })
}
