//! Which file caused which upload between two builds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use crate::{File, Inventory, Parcel, Supply, Tier};

#[derive(Debug, Default, Serialize)]
pub struct Changes {
    /// Largest first.
    pub uploads: Vec<Upload>,
    pub bytes_reused: u64,
    /// The earlier build's pieces that nothing takes the place of.
    pub dropped: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Upload {
    pub name: String,
    pub tier: Tier,
    pub size: u64,
    /// Like `--files`, it is sent whether or not it changed.
    pub every_run: bool,
    /// Largest first. There is none if only times, modes or the order of files differ.
    pub causes: Vec<Cause>,
}

#[derive(Debug, Serialize)]
pub struct Cause {
    pub change: Change,
    /// `JAR!/ENTRY` for an entry of a jar.
    pub path: String,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Removed,
    Changed,
}

impl Inventory {
    /// What a store or registry that has `earlier` lacks of this build.
    pub fn changes_since(&self, earlier: &Self) -> Changes {
        let (kept, new) = self.split_by_presence_in(earlier);
        let (_, mut gone) = earlier.split_by_presence_in(self);
        gone.retain(|piece| piece.digest.is_some());
        let forerunners = forerunners(&new, &gone);
        let upload = |(piece, forerunner): (&&Parcel, &Option<usize>)| {
            let (every_run, mut causes) = (piece.digest.is_none(), Vec::new());
            if !every_run {
                let before = forerunner.map_or(&[][..], |index| &gone[index].files);
                compare("", before, &piece.files, &mut causes);
            }
            causes.sort_by(|left, right| (right.size, &left.path).cmp(&(left.size, &right.path)));
            Upload {
                name: piece.name.clone(),
                tier: piece.tier,
                size: piece.size,
                every_run,
                causes,
            }
        };
        let mut uploads = Vec::from_iter(new.iter().zip(&forerunners).map(upload));
        uploads.sort_by_key(|upload| Reverse(upload.size));
        let followed: HashSet<usize> = forerunners.into_iter().flatten().collect();
        let dropped = gone.iter().enumerate().filter(|(index, _)| !followed.contains(index));
        Changes {
            uploads,
            bytes_reused: kept.iter().map(|piece| piece.size).sum(),
            dropped: dropped.map(|(_, piece)| piece.name.clone()).collect(),
        }
    }

    fn shipped(&self) -> impl Iterator<Item = &Parcel> {
        self.pieces.iter().filter(|piece| piece.supply == Supply::Shipped)
    }

    /// A registry knows a layer by its digest, and a store knows a piece by digest and name.
    fn split_by_presence_in(&self, other: &Self) -> (Vec<&Parcel>, Vec<&Parcel>) {
        let key = |piece: &Parcel| {
            Some((piece.digest.clone()?, self.image.is_none().then(|| piece.name.clone())))
        };
        let present: HashSet<_> = other.shipped().filter_map(key).collect();
        self.shipped().partition(|piece| key(piece).is_some_and(|key| present.contains(&key)))
    }
}

/// For each new piece, the gone one that shares most paths with it, else the one of its name.
fn forerunners(new: &[&Parcel], gone: &[&Parcel]) -> Vec<Option<usize>> {
    let (mut by_name, mut by_path) = (HashMap::new(), HashMap::new());
    for (index, piece) in gone.iter().enumerate() {
        by_name.insert(&piece.name, index);
        by_path.extend(piece.files.iter().map(|file| (&file.path, index)));
    }
    let forerunner = |piece: &&Parcel| {
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for index in piece.files.iter().filter_map(|file| by_path.get(&file.path)) {
            *shared.entry(*index).or_default() += 1;
        }
        let most = shared.into_iter().max_by_key(|(_, count)| *count).map(|(index, _)| index);
        most.or(by_name.get(&piece.name).copied())
    };
    new.iter().map(forerunner).collect()
}

fn compare(within: &str, before: &[File], after: &[File], causes: &mut Vec<Cause>) {
    let cause = |change, file: &File| Cause {
        change,
        path: format!("{within}{}", file.path),
        size: file.size,
    };
    let mut unmatched: HashMap<_, _> = before.iter().map(|file| (&file.path, file)).collect();
    for file in after {
        match unmatched.remove(&file.path) {
            None => causes.push(cause(Change::Added, file)),
            Some(old) if old.digest != file.digest || old.size != file.size => {
                let known = causes.len();
                compare(&format!("{within}{}!/", file.path), &old.entries, &file.entries, causes);
                if causes.len() == known {
                    causes.push(cause(Change::Changed, file));
                }
            }
            Some(_) => {}
        }
    }
    causes.extend(unmatched.into_values().map(|file| cause(Change::Removed, file)));
}
