//! A user's store taking pieces from the shared store, rather than holding them again.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use firepot_content::Piece;
use firepot_report::{causes, warn};

use crate::{SharedStore, Store};

pub(crate) struct Borrowed {
    from: SharedStore,
    /// Whether each piece is on offer. The first answer stands, so that a URL never changes.
    answers: Mutex<HashMap<String, bool>>,
    is_unusable: AtomicBool,
}

impl Store {
    pub fn borrowing_from(self, from: SharedStore) -> Self {
        let shared = Borrowed { from, answers: Mutex::default(), is_unusable: false.into() };
        Self { shared: Some(Box::new(shared)), ..self }
    }

    /// Finds the answers for [`Store::shares`]. Trouble there only costs a warning and an upload.
    pub fn ask_shared(&self, pieces: &[Piece]) {
        let Some(shared) = &self.shared else { return };
        let mut answers = shared.answers.lock().expect("no holder panics");
        let new = pieces.iter().filter(|piece| !answers.contains_key(&piece.key()));
        let new = Vec::from_iter(new.cloned());
        if new.is_empty() || shared.is_unusable.load(Ordering::Relaxed) {
            return;
        }
        match shared.from.offers(&new).and_then(|offered| Ok(offered?)) {
            Ok(offered) => answers
                .extend(new.iter().map(|piece| (piece.key(), offered.contains(&piece.key())))),
            Err(error) => {
                shared.is_unusable.store(true, Ordering::Relaxed);
                let cause = causes(&error).join(": ");
                warn(format!("going on without the shared store: {cause}; {}", SharedStore::FIX));
            }
        }
    }

    /// Whether the piece was found in the shared store, where every user may read it.
    pub fn shares(&self, piece: &Piece) -> bool {
        self.shared.as_ref().is_some_and(|shared| {
            shared.answers.lock().expect("no holder panics").get(&piece.key()) == Some(&true)
        })
    }

    pub(crate) fn home_of(&self, piece: &Piece) -> &Store {
        self.shared.as_ref().filter(|_| self.shares(piece)).map_or(self, |shared| &shared.from.0)
    }
}
