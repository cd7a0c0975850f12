//! Moving a submission's resources into a store.

use anyhow::Result;
use firepot_content::{Cache, map_parallel};
use firepot_report::WithHint;
use firepot_spark::{Location, Resource, Shipment};

use crate::{Holder, Store, Untrusted};

impl Store {
    /// Stores those resources that are files on this machine, and points them at their stored copies.
    pub fn deliver(
        &self,
        resources: Vec<&mut Resource>,
        holder: &Holder,
        cache: &Cache,
    ) -> Result<Shipment> {
        let pieces = map_parallel(&resources, |resource| {
            let blob = if resource.is_folder_here() { None } else { resource.blob()? };
            blob.map(|blob| cache.piece(blob)).transpose()
        })?;
        let wanted = pieces.iter().flatten().cloned().collect();
        let survey = match holder.is_published() {
            // The shared store's owner could not know that these are needed for good.
            true => self.trusted_survey(wanted)?,
            false => self.survey(wanted)?.with_hint(Untrusted::FIX)?,
        };
        let shipment = self.provide(&survey, holder)?;
        for (resource, piece) in resources.into_iter().zip(pieces) {
            if let Some(piece) = piece {
                resource.location = Location::Remote(self.url(&piece));
            }
        }
        Ok(shipment)
    }
}
