//! The steps in which a store in folders and a store in a bucket differ.

use std::collections::BTreeSet;
use std::io;

use firepot_content::{Digest, Piece};
use firepot_hadoop::Stat;
use firepot_report::Transfer;

use crate::Store;

/// Reads the leases again, and returns the digests that may still be deleted.
pub(crate) type LastLook<'a> = &'a dyn Fn() -> io::Result<Vec<String>>;

pub(crate) trait Protocol: Sync {
    /// Whether the store is a folder with an owner, whose pieces have a time of firepot's choosing.
    fn has_attributes(&self) -> bool;

    /// Makes the piece appear whole, unless it is there. `draft` is free for use meanwhile.
    fn upload(
        &self,
        store: &Store,
        piece: &Piece,
        draft: &str,
        progress: &dyn Transfer,
    ) -> io::Result<()>;

    /// Creates something at `path` whose name is all that matters.
    fn mark(&self, store: &Store, path: &str) -> io::Result<()>;

    /// Shows submissions at `sign` that a sweep is under way, takes the last look, and deletes.
    /// Returns the digests that went.
    fn delete_pieces(
        &self,
        store: &Store,
        sign: &str,
        digests: &[String],
        last_look: LastLook,
    ) -> io::Result<Vec<String>>;

    /// Returns once the sweep that put up `sign` can take none of `needed`.
    fn get_past(&self, store: &Store, sign: &Stat, needed: &BTreeSet<Digest>) -> io::Result<()>;
}
