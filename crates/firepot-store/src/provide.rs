//! Making sure that a store holds the pieces that a run needs, and goes on holding them.

use std::cmp::Reverse;
use std::io::{self, ErrorKind};

use anyhow::{Result, bail};
use firepot_content::{Blob, Piece, both, map_parallel, unique_name, unix_time};
use firepot_report::{Transfer, WithHint, transfer};
use firepot_spark::Shipment;

use crate::lease::{Holder, Lease};
use crate::store::{PIECES, STORED_TIME, Store, UPLOADS};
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
        let lease = Lease {
            holder: holder.clone(),
            pieces: pieces.iter().map(|piece| piece.digest.clone()).collect(),
        };
        let mut shipment = Shipment::default();
        for (piece, _) in survey.pieces.iter().filter(|(_, present)| *present) {
            shipment.count_reused(piece.blob.size);
        }
        let secure = || self.write_lease(&lease).and_then(|()| self.cancel_sweeps(&lease.pieces));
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
        self.survey(pieces)?.with_hint(Untrusted::FIX)
    }

    fn upload_missing(&self, survey: &Survey, shipment: &mut Shipment) -> io::Result<()> {
        let missing = survey.pieces.iter().filter(|(_, present)| !present);
        let mut missing: Vec<&Piece> = missing.map(|(piece, _)| piece).collect();
        missing.sort_by_key(|piece| Reverse(piece.blob.size));
        let progress = transfer("uploading", missing.iter().map(|piece| piece.blob.size).sum());
        map_parallel(&missing, |piece| self.upload(piece, progress.as_ref()))?;
        missing.iter().for_each(|piece| shipment.count_sent(piece.blob.size));
        Ok(())
    }

    /// On an object store, where whoever wrote the file first wrote the same bytes.
    pub(crate) fn write_unless_there(
        &self,
        path: &str,
        blob: &Blob,
        progress: &dyn Transfer,
    ) -> io::Result<()> {
        match self.files.write(path, blob, progress) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            written => written,
        }
    }

    fn upload(&self, piece: &Piece, progress: &dyn Transfer) -> io::Result<()> {
        if self.files.is_object_store() {
            return self.write_unless_there(&self.url(piece).path, &piece.blob, progress);
        }
        let draft = self.path(UPLOADS, &format!("{}-{}", unix_time(), unique_name()));
        let publish = || {
            self.files.write(&draft, &piece.blob, progress)?;
            self.files.set_modified(&draft, STORED_TIME)?;
            self.files.create_folder(&self.path(PIECES, piece.digest.as_str()))?;
            Ok(self.files.rename(&draft, &self.url(piece).path))
        };
        let outcome = publish();
        if !matches!(outcome, Ok(Ok(()))) {
            let _ = self.files.delete(&draft);
        }
        match outcome {
            // Another submission won the race, or a sweep took the folder; the last look decides.
            Ok(Err(error))
                if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) =>
            {
                Ok(())
            }
            Ok(renamed) => renamed,
            Err(error) => Err(error),
        }
    }
}
