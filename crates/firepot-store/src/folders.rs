//! A store on a file system that has an atomic rename.
//!
//! A sweep makes a folder, reads the leases, and removes pieces only by renaming them into that
//! folder. A submission writes its lease, deletes every such folder, and only then looks for its
//! pieces. So either the sweep sees the lease, or its renames fail from before that look. Nobody
//! waits, and a sweeper that stalls or dies blocks nothing.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};

use firepot_content::{Digest, Piece, map_parallel};
use firepot_hadoop::Stat;
use firepot_report::Transfer;

use crate::protocol::{LastLook, Protocol};
use crate::store::{PIECES, STORED_TIME, Store};

pub(crate) struct InFolders;

impl Protocol for InFolders {
    fn has_attributes(&self) -> bool {
        true
    }

    fn upload(
        &self,
        store: &Store,
        piece: &Piece,
        draft: &str,
        progress: &dyn Transfer,
    ) -> io::Result<()> {
        let publish = || {
            store.files.write(draft, &piece.blob, progress)?;
            store.files.set_modified(draft, STORED_TIME)?;
            store.files.create_folder(&store.path(PIECES, piece.digest.as_str()))?;
            Ok(store.files.rename(draft, &store.piece_path(piece)))
        };
        let outcome = publish();
        if !matches!(outcome, Ok(Ok(()))) {
            let _ = store.files.delete(draft);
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

    fn mark(&self, store: &Store, path: &str) -> io::Result<()> {
        store.files.create_folder(path)
    }

    fn delete_pieces(
        &self,
        store: &Store,
        bin: &str,
        _: &[String],
        last_look: LastLook,
    ) -> io::Result<Vec<String>> {
        store.files.create_folder(bin)?;
        let moved = last_look().and_then(|digests| move_into(bin, digests, store));
        store.files.delete(bin)?;
        moved
    }

    fn get_past(&self, store: &Store, bin: &Stat, _: &BTreeSet<Digest>) -> io::Result<()> {
        store.files.delete(&bin.path)
    }
}

fn move_into(bin: &str, digests: Vec<String>, store: &Store) -> io::Result<Vec<String>> {
    let is_cancelled = AtomicBool::new(false);
    let move_one = |digest: &String| {
        if is_cancelled.load(Ordering::Relaxed) {
            return Ok(None);
        }
        match store.files.rename(&store.path(PIECES, digest), &format!("{bin}/{digest}")) {
            Ok(()) => return Ok(Some(digest.clone())),
            // A submission deleted the folder.
            Err(_) if store.files.stat(bin)?.is_none() => {
                is_cancelled.store(true, Ordering::Relaxed)
            }
            // Another sweep was quicker.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        Ok(None)
    };
    Ok(map_parallel(&digests, move_one)?.into_iter().flatten().collect())
}
