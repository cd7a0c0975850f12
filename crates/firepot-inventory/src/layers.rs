//! An image's layers as parcels: the tier of each, and which files the higher ones hide.

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest, map_parallel};

use crate::listing::Listing;
use crate::{Parcel, Supply, Tier};

const DEPENDENCIES: [&str; 2] = ["opt/firepot/lib/", "opt/firepot/env"];

pub struct Layer<'a> {
    /// What firepot called it, if firepot made it.
    pub name: Option<&'a str>,
    pub digest: Digest,
    pub size: u64,
    /// Called only for a layer that was never read.
    pub unpack: Box<Unpack<'a>>,
}

/// Gives a layer's tar to a reader, more than once if it must start over.
type Unpack<'a> = dyn Fn(&mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> + Sync + 'a;

impl Layer<'_> {
    fn read(&self, cache: &Cache) -> Result<(Tier, Listing)> {
        let by_name = match self.name {
            Some("application") => Tier::Application,
            Some("platform jars" | "platform files") => Tier::Platform,
            _ => Tier::Runtime,
        };
        let read = || {
            let mut listing = Listing::default();
            (self.unpack)(&mut |tar| {
                Listing::read_tar(tar, by_name, cache).map(|read| listing = read)
            })?;
            Ok(listing)
        };
        let listing = Listing::remembered(&self.digest, "", by_name, cache, read)
            .with_context(|| format!("cannot read the layer {}", self.digest.oci()))?;
        // These layers are named after the jars and packages in them, so only their paths tell.
        let mut paths = listing.files.iter().map(|file| &file.path).chain(&listing.deleted);
        let holds_dependencies = by_name == Tier::Runtime
            && self.name.is_some()
            && paths.all(|path| DEPENDENCIES.iter().any(|folder| path.starts_with(folder)));
        Ok((if holds_dependencies { Tier::Dependencies } else { by_name }, listing))
    }
}

impl Parcel {
    /// Bottom first.
    pub fn of_layers(layers: &[Layer], supply: Supply, cache: &Cache) -> Result<Vec<Self>> {
        let mut read = map_parallel(layers, |layer| layer.read(cache))?;
        hide_covered(read.iter_mut().map(|(_, listing)| listing));
        let parcel =
            |((layer, (tier, listing)), number): ((&Layer, (Tier, Listing)), usize)| Self {
                // Another tool's history may quote secrets that its build was given.
                name: layer.name.map_or_else(|| format!("layer {number}"), String::from),
                tier,
                supply,
                size: layer.size,
                digest: Some(layer.digest.oci()),
                files: listing.files,
            };
        Ok(layers.iter().zip(read).zip(1..).map(parcel).collect())
    }
}

fn hide_covered<'a>(listings: impl DoubleEndedIterator<Item = &'a mut Listing>) {
    let mut covered: HashSet<&str> = HashSet::new();
    for Listing { files, deleted } in listings.rev() {
        for file in files.iter_mut() {
            let path = &file.path;
            let ends = path.match_indices('/').flat_map(|(slash, _)| [slash, slash + 1]);
            file.hidden = ends.chain([0, path.len()]).any(|end| covered.contains(&path[..end]));
        }
        covered
            .extend(files.iter().map(|file| &*file.path).chain(deleted.iter().map(|path| &**path)));
    }
}
