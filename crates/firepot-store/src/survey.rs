//! Finding out which pieces a store has, and whether it can be trusted with them.

use std::collections::HashSet;
use std::{error, fmt};

use anyhow::Result;
use firepot_content::{Piece, both};
use firepot_hadoop::Stat;
use firepot_spark::{Placement, Upload};

use crate::store::{STORED_TIME, Store};

pub struct Survey {
    pub(crate) root_exists: bool,
    /// Each piece once, with whether the store has it.
    pub(crate) pieces: Vec<(Piece, bool)>,
    /// Those that the shared store has, which are not among `pieces`.
    pub(crate) shared: Vec<Piece>,
}

impl Survey {
    pub fn uploads(&self) -> Vec<Upload> {
        let upload = |piece: &Piece, is_present: bool| Upload {
            name: piece.blob.name.clone(),
            size: piece.blob.size,
            placement: if is_present { Placement::AlreadyStored } else { Placement::ToStore },
        };
        let own = self.pieces.iter().map(|(piece, is_present)| upload(piece, *is_present));
        self.shared.iter().map(|piece| upload(piece, true)).chain(own).collect()
    }
}

/// Someone else could have put files in the store.
#[derive(Debug)]
pub struct Untrusted(pub(crate) String);

impl Untrusted {
    pub const FIX: &str = "delete it, or name another store with spark.firepot.store";
}

impl fmt::Display for Untrusted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the store is not trusted: {}", self.0)
    }
}

impl error::Error for Untrusted {}

impl Store {
    /// Only reads. The answer is good until a sweep, which [`Store::provide`] guards against.
    pub fn survey(&self, pieces: Vec<Piece>) -> Result<Result<Survey, Untrusted>> {
        if self.shared.is_none() {
            return self.survey_own(pieces);
        }
        let (survey, ()) = both(|| self.survey_own(pieces.clone()), || self.ask_shared(&pieces));
        Ok(survey?.map(|mut survey| {
            let shared = survey.pieces.extract_if(.., |(piece, _)| self.shares(piece));
            survey.shared = shared.map(|(piece, _)| piece).collect();
            survey
        }))
    }

    pub(crate) fn survey_own(&self, mut pieces: Vec<Piece>) -> Result<Result<Survey, Untrusted>> {
        let mut keys = HashSet::new();
        pieces.retain(|piece| keys.insert(piece.key()));
        // `None` stands for the store's own folder.
        let root = self.protocol.has_attributes().then_some(None);
        let mut survey =
            Survey { root_exists: root.is_none(), pieces: Vec::new(), shared: Vec::new() };
        let asked: Vec<_> = root.into_iter().chain(pieces.into_iter().map(Some)).collect();
        let path = |piece: &Option<Piece>| {
            piece.as_ref().map_or_else(|| self.root.path.clone(), |piece| self.piece_path(piece))
        };
        let stats = self.files.stat_all(&asked.iter().map(path).collect::<Vec<_>>());
        for (piece, stat) in asked.into_iter().zip(stats) {
            let stat = stat.map_err(|error| self.failure(error))?;
            if let Some(stat) = &stat
                && let Some(fault) = self.fault(stat, piece.as_ref())
            {
                return Ok(Err(Untrusted(format!("{} {fault}", self.root.with_path(&stat.path)))));
            }
            match piece {
                Some(piece) => {
                    let mut times = self.times.lock().expect("no holder panics");
                    times.extend(stat.as_ref().map(|stat| (piece.key(), stat.modified)));
                    survey.pieces.push((piece, stat.is_some()));
                }
                None => survey.root_exists = stat.is_some(),
            }
        }
        Ok(Ok(survey))
    }

    /// Only a superuser can give a file away, so the owner is who put it there.
    fn fault(&self, stat: &Stat, piece: Option<&Piece>) -> Option<String> {
        let is_changed = |piece: &Piece| match self.has_fixed_times() {
            true => !is_as_stored(stat, piece),
            false => stat.size != piece.blob.size,
        };
        if stat.owner != self.files.user() {
            Some(format!("belongs to {}", stat.owner))
        } else if stat.mode & if self.is_shared { 0o022 } else { 0o077 } != 0 {
            Some(format!("is open to other users (mode {:o})", stat.mode))
        } else if piece.is_some_and(is_changed) {
            Some("has changed since it was stored".to_owned())
        } else {
            None
        }
    }
}

pub(crate) fn is_as_stored(file: &Stat, piece: &Piece) -> bool {
    (file.size, file.modified) == (piece.blob.size, STORED_TIME)
}
