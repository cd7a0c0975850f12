//! Making sure that a store holds the pieces that a run needs, and goes on holding them.

use std::cmp::Reverse;
use std::io;

use anyhow::{Result, bail};
use firepot_content::{Piece, both, draft_name, map_parallel};
use firepot_report::{WithHint, transfer};
use firepot_spark::Shipment;

use crate::lease::Holder;
use crate::store::{Store, UPLOADS};
use crate::survey::{Survey, Untrusted};

impl Store {
    /// On success every piece is in the store, and stays while `holder` needs it.
    pub fn provide(&self, survey: &Survey, holder: &Holder) -> Result<Shipment> {
        let pieces: Vec<Piece> = survey.pieces.iter().map(|(piece, _)| piece.clone()).collect();
        if !survey.root_exists {
            self.files.create_folder(&self.root.path).map_err(|error| self.failure(error))?;
            // Another user may have been quicker.
            self.trusted_survey(Vec::new())?;
        }
        let digests = pieces.iter().map(|piece| piece.digest.clone()).collect();
        let mut shipment = Shipment::default();
        for (piece, _) in survey.pieces.iter().filter(|(_, present)| *present) {
            shipment.count_reused(piece.blob.size);
        }
        survey.shared.iter().for_each(|piece| shipment.count_reused(piece.blob.size));
        let secure =
            || self.write_lease(holder, &digests).and_then(|()| self.get_past_sweeps(&digests));
        let (uploaded, secured) = both(|| self.upload_missing(survey, &mut shipment), secure);
        uploaded.and(secured).map_err(|error| self.failure(error))?;

        // Only now can no sweep take them, so only a fresh look counts.
        for _ in 0..2 {
            let survey = self.trusted_survey(pieces.clone())?;
            if survey.pieces.iter().all(|(_, present)| *present) {
                return Ok(shipment);
            }
            self.upload_missing(&survey, &mut shipment).map_err(|error| self.failure(error))?;
        }
        bail!("something is deleting files from the store {}", self.root)
    }

    pub(crate) fn trusted_survey(&self, pieces: Vec<Piece>) -> Result<Survey> {
        let fix = if self.is_shared { crate::SharedStore::FIX } else { Untrusted::FIX };
        self.survey_own(pieces)?.with_hint(fix)
    }

    fn upload_missing(&self, survey: &Survey, shipment: &mut Shipment) -> io::Result<()> {
        let missing = survey.pieces.iter().filter(|(_, present)| !present);
        let mut missing: Vec<&Piece> = missing.map(|(piece, _)| piece).collect();
        missing.sort_by_key(|piece| Reverse(piece.blob.size));
        let progress = transfer("uploading", missing.iter().map(|piece| piece.blob.size).sum());
        map_parallel(&missing, |piece| {
            let draft = self.path(UPLOADS, &draft_name());
            self.protocol.upload(self, piece, &draft, progress.as_ref())
        })?;
        missing.iter().for_each(|piece| shipment.count_sent(piece.blob.size));
        Ok(())
    }
}
