//! A team's store, which everyone reads and only its owner writes.
//!
//! Readers can write no leases, so they use a piece only while it is on offer. A release withdraws
//! the offer, and the piece stays for as long as any run that may have seen it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::Arc;

use anyhow::Result;
use firepot_content::{Chore, Cleaned, Digest, Piece, Task, map_parallel, unix_time};
use firepot_hadoop::{FileSystem, Stat};
use firepot_report::{WithHint, refuse};
use firepot_spark::{Shipment, Url};

use crate::lease::Holder;
use crate::store::{OFFERS, PIECES, Store};
use crate::survey::{Untrusted, is_as_stored};
use crate::witness::{Fate, GRACE};

pub const SHARED_STORE_KEY: &str = "spark.firepot.sharedStore";

const STICKY: u32 = 0o1000;

pub struct SharedStore(pub(crate) Store);

impl SharedStore {
    pub const FIX: &str =
        "everyone must be able to reach a shared store, and only its owner to write there";

    pub fn new(files: Arc<dyn FileSystem>, root: Url) -> Self {
        Self(Store { is_shared: true, ..Store::new(files, root) })
    }

    /// Stores the pieces for good, and offers them to everyone.
    pub fn publish(&self, pieces: Vec<Piece>, name: &str) -> Result<Shipment> {
        let Self(store) = self;
        self.create_open().map_err(|error| store.failure(error))?;
        let root = store.files.stat(&store.root.path).map_err(|error| store.failure(error))?;
        if root.is_some_and(|root| root.mode & 0o001 == 0) {
            // It may be somebody's own store.
            refuse!("{} is closed to other users", store.root; "name a new folder, or give this one mode 755");
        }
        let shipment =
            store.provide(&store.trusted_survey(pieces.clone())?, &Holder::published(name))?;
        let offer = |piece: &Piece| {
            store.files.set_mode(&store.piece_path(piece), 0o644)?;
            store.files.set_mode(&store.path(PIECES, piece.digest.as_str()), 0o755)?;
            store.protocol.mark(store, &store.path(OFFERS, piece.digest.as_str()))
        };
        let open = || {
            map_parallel(&pieces, offer)?;
            store.files.create_folder(&store.folder(OFFERS))?;
            self.own_folders().iter().try_for_each(|folder| store.files.set_mode(folder, 0o755))
        };
        open().map_err(|error| store.failure(error))?;
        self.offers(&pieces)?.with_hint(Self::FIX)?;
        Ok(shipment)
    }

    /// Opens only the folders that it makes.
    fn create_open(&self) -> io::Result<()> {
        let Self(Store { files, root, .. }) = self;
        for folder in root.ancestors().chain([&*root.path]) {
            if files.stat(folder)?.is_none() {
                files.create_folder(folder)?;
                files.set_mode(folder, 0o755)?;
            }
        }
        Ok(())
    }

    /// `oldest_run` is when the oldest of anyone's live runs began, in seconds since 1970.
    pub fn clean(&self, chore: &Chore, oldest_run: Option<u64>) -> Result<Cleaned> {
        let Self(store) = self;
        // A run looks at the offers some time before the cluster hears of it.
        let horizon = oldest_run.unwrap_or(u64::MAX).min(unix_time()).saturating_sub(GRACE);
        let cleaned = store.clean_up_to(horizon, chore, &|_: &Holder| Fate::Unknown)?;
        if !chore.dry_run && !matches!(chore.task, Task::List) {
            self.withdraw_released().map_err(|error| store.failure(error))?;
        }
        Ok(cleaned)
    }

    /// No sweep takes what is on offer, so a release that was cut short only keeps more.
    fn withdraw_released(&self) -> io::Result<()> {
        let Self(store) = self;
        let offered = store.names_in(OFFERS)?;
        let mut released =
            BTreeSet::from_iter(offered.iter().filter_map(|name| Digest::parse(name)));
        for filed in store.read_leases(&store.lease_names()?)? {
            if filed.lease.holder.is_published() {
                released.retain(|digest| !filed.lease.pieces.contains(digest));
            }
        }
        if !released.is_empty() {
            store.write_lease(&Holder::released(OFFERS), &released)?;
        }
        released
            .iter()
            .try_for_each(|digest| store.files.delete(&store.path(OFFERS, digest.as_str())))
    }

    /// The keys of those pieces that any user may take from here, asked in one round.
    pub(crate) fn offers(&self, pieces: &[Piece]) -> Result<Result<HashSet<String>, Untrusted>> {
        let Self(store) = self;
        let root = &store.root.path;
        let above = Vec::from_iter(store.root.ancestors().map(String::from));
        let own = self.own_folders();
        let paths_of = |piece: &Piece| {
            let digest = piece.digest.as_str();
            [store.path(OFFERS, digest), store.path(PIECES, digest), store.piece_path(piece)]
        };
        let folders = above.iter().chain(&own).cloned();
        let paths = Vec::from_iter(folders.chain(pieces.iter().flat_map(paths_of)));
        let mut stats: HashMap<&String, Stat> = HashMap::new();
        for (path, stat) in paths.iter().zip(store.files.stat_all(&paths)) {
            match stat {
                // It is still being published, or a folder above shows the fault.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                stat => stats
                    .extend(stat.map_err(|error| store.failure(error))?.map(|stat| (path, stat))),
            }
        }
        let distrust = |path: &String, fault: &str| {
            Ok(Err(Untrusted(format!("{} {fault}", store.root.with_path(path)))))
        };
        let owner = stats.get(root).map(|root| root.owner.as_str());
        for path in above.iter().chain(&own) {
            let Some(stat) = stats.get(path) else { return distrust(path, "does not exist") };
            if let Some(fault) = fault(stat, owner.filter(|_| own.contains(path))) {
                return distrust(path, &fault);
            }
        }
        let mut offered = HashSet::new();
        for piece in pieces {
            let [Some(_), Some(folder), Some(file)] = paths_of(piece).map(|path| stats.get(&path))
            else {
                continue;
            };
            for stat in [folder, file] {
                if let Some(fault) = fault(stat, owner) {
                    return distrust(&stat.path, &fault);
                }
            }
            if !is_as_stored(file, piece) {
                return distrust(&file.path, "has changed since it was stored");
            }
            offered.insert(piece.key());
        }
        Ok(Ok(offered))
    }

    /// Outermost first.
    fn own_folders(&self) -> [String; 4] {
        let Self(store) = self;
        let root = &store.root;
        [root.path.clone(), root.join("v1").path, store.folder(PIECES), store.folder(OFFERS)]
    }
}

/// Without an `owner` it is a folder above the store, where the sticky bit is protection enough.
fn fault(stat: &Stat, owner: Option<&str>) -> Option<String> {
    let is_guarded = stat.mode & 0o022 == 0 || (owner.is_none() && stat.mode & STICKY != 0);
    // A node checks the same before it shares a file among users.
    let is_public = stat.mode & if stat.is_folder { 0o001 } else { 0o004 } != 0;
    if owner.is_some_and(|owner| owner != stat.owner) {
        Some(format!("belongs to {}", stat.owner))
    } else if !is_guarded {
        Some(format!("can be written by other users (mode {:o})", stat.mode))
    } else if !is_public {
        Some(format!("is closed to other users (mode {:o})", stat.mode))
    } else {
        None
    }
}
