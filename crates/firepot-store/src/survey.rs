//! Finding out which pieces a store has, and whether it can be trusted with them.

use std::collections::HashSet;
use std::{error, fmt};

use anyhow::Result;
use firepot_content::Piece;
use firepot_hadoop::Stat;
use firepot_spark::{Placement, Upload};

use crate::store::{STORED_TIME, Store};

pub struct Survey {
    pub(crate) root_exists: bool,
    /// Each piece once, with whether the store has it.
    pub(crate) pieces: Vec<(Piece, bool)>,
}

impl Survey {
    pub fn uploads(&self) -> Vec<Upload> {
        let upload = |(piece, is_present): &(Piece, bool)| Upload {
            name: piece.blob.name.clone(),
            size: piece.blob.size,
            placement: if *is_present { Placement::AlreadyStored } else { Placement::ToStore },
        };
        self.pieces.iter().map(upload).collect()
    }
}

/// Someone else could have put files in the store.
#[derive(Debug)]
pub struct Untrusted(String);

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
    pub fn survey(&self, mut pieces: Vec<Piece>) -> Result<Result<Survey, Untrusted>> {
        let mut keys = HashSet::new();
        pieces.retain(|piece| keys.insert(piece.key()));
        // `None` stands for the store's own folder.
        let root = (!self.files.is_object_store()).then_some(None);
        let mut survey = Survey { root_exists: root.is_none(), pieces: Vec::new() };
        let asked: Vec<_> = root.into_iter().chain(pieces.into_iter().map(Some)).collect();
        let path = |piece: &Option<Piece>| {
            piece.as_ref().map_or_else(|| self.root.path.clone(), |piece| self.url(piece).path)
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
        let is_touched = self.has_fixed_times() && stat.modified != STORED_TIME;
        if stat.owner != self.files.user() {
            Some(format!("belongs to {}", stat.owner))
        } else if stat.mode & 0o077 != 0 {
            Some(format!("is open to other users (mode {:o})", stat.mode))
        } else if piece.is_some_and(|piece| is_touched || stat.size != piece.blob.size) {
            Some("has changed since it was stored".to_owned())
        } else {
            None
        }
    }
}
