//! Where the bytes are: each tier's size and its largest items.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::{Inventory, Parcel, Supply, Tier};

const LARGEST_SHOWN: usize = 5;

#[derive(Debug, Serialize)]
pub struct TierSize {
    pub tier: Tier,
    pub supply: Supply,
    /// As it travels.
    pub size: u64,
    pub pieces: usize,
    pub largest: Vec<Item>,
}

/// A file, or the folder of a Python package.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Item {
    pub path: String,
    /// Unpacked.
    pub size: u64,
}

impl Inventory {
    /// Bottom first. A tier comes twice if the cluster provides only a part of it.
    pub fn tiers(&self) -> Vec<TierSize> {
        let mut tiers: BTreeMap<_, Vec<&Parcel>> = BTreeMap::new();
        for piece in &self.pieces {
            tiers.entry((piece.tier, piece.supply)).or_default().push(piece);
        }
        let sized = tiers.into_iter().map(|((tier, supply), pieces)| TierSize {
            tier,
            supply,
            size: pieces.iter().map(|piece| piece.size).sum(),
            pieces: pieces.len(),
            largest: largest(&pieces),
        });
        sized.collect()
    }
}

/// Hidden files count, since they travel all the same.
fn largest(pieces: &[&Parcel]) -> Vec<Item> {
    let mut sizes: HashMap<&str, u64> = HashMap::new();
    for piece in pieces {
        if piece.digest.is_none() {
            sizes.insert(&piece.name, piece.size);
            continue;
        }
        for file in &piece.files {
            *sizes.entry(item_of(&file.path)).or_default() += file.size;
        }
    }
    let mut sizes = Vec::from_iter(sizes.into_iter().filter(|(_, size)| *size > 0));
    sizes.sort_unstable_by_key(|(path, size)| (Reverse(*size), *path));
    sizes.truncate(LARGEST_SHOWN);
    sizes.into_iter().map(|(path, size)| Item { path: path.to_owned(), size }).collect()
}

fn item_of(path: &str) -> &str {
    let inside = path.split_once("/site-packages/").or_else(|| path.split_once("/dist-packages/"));
    let below =
        inside.and_then(|(_, inside)| inside.split_once('/')).map_or("", |(_, below)| below);
    &path[..path.len() - below.len()]
}
