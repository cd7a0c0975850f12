//! The two layers with files that firepot made from the old base's: its users, and the
//! authorities that it trusts.

use std::io::{self, Read};

use anyhow::Result;
use firepot_content::{Blob, Cache, Effort, Member};

use super::{CONTRACT_LAYER, JVM_LAYER, Move, OwnLayer};
use crate::authorities::{BUNDLE_VARIABLES, take_authorities, trust};
use crate::draft::{Draft, Files};
use crate::facts::{Facts, path_in_image};
use crate::platform_tier::FILES_LAYER;
use crate::runtime_tier::passwd;

/// Larger files wait on the disk.
const LARGEST_IN_MEMORY: u64 = 1 << 20;

impl Move<'_> {
    /// Adds the layer to `draft` as it would have been built there, if it is one of the two.
    pub(super) fn remake(&self, layer: &OwnLayer, draft: &mut Draft, cache: &Cache) -> Result<()> {
        if ![CONTRACT_LAYER, FILES_LAYER].contains(&layer.name) {
            return Ok(());
        }
        let mut files = self.unpack(layer, cache)?;
        if layer.name == CONTRACT_LAYER {
            files.insert(self.old.facts.resolve("/etc") + "/passwd", passwd(draft));
        } else if BUNDLE_VARIABLES.iter().all(|name| self.image_variable(name).is_some()) {
            let mut before = Draft::on(&self.old);
            self.image_variable("JAVA_HOME").iter().for_each(|home| before.set("JAVA_HOME", *home));
            // A JVM and a Python from conda-forge bring authorities of their own.
            let starts = [JVM_LAYER, "python 3.", "Python 3."];
            for own in
                self.own.iter().filter(|own| starts.iter().any(|start| own.name.starts_with(start)))
            {
                let brought = Facts::of_layer(own.descriptor, self.source, cache)?;
                for facts in [&mut before.facts, &mut draft.facts] {
                    *facts = Facts::merge(vec![std::mem::take(facts), brought.clone()]);
                }
            }
            let added = take_authorities(&before, &mut files)?;
            trust(&added, draft, &mut files)?;
            // [platform] `env` may have pointed them elsewhere.
            for name in BUNDLE_VARIABLES.iter().filter(|_| !added.is_empty()) {
                draft.set(name, self.image_variable(name).unwrap_or_default());
            }
        }
        draft.add_layer(layer.name, Effort::Compress, files);
        Ok(())
    }

    fn unpack(&self, layer: &OwnLayer, cache: &Cache) -> Result<Files> {
        let mut files = Files::new();
        for entry in
            tar::Archive::new(self.source.open_layer(layer.descriptor, cache)?).entries()?
        {
            let mut entry = entry?;
            let mode = entry.header().mode()?;
            let member = if let Some(target) = entry.link_name_bytes() {
                Member::Link(String::from_utf8_lossy(&target).into_owned())
            } else if entry.header().entry_type().is_dir() {
                Member::Folder(mode)
            } else if entry.size() > LARGEST_IN_MEMORY {
                let mut file = cache.unnamed_file()?;
                io::copy(&mut entry, &mut file)?;
                Member::File(Blob::from_unnamed_file("", file)?, mode)
            } else {
                let mut bytes = Vec::new();
                entry.read_to_end(&mut bytes)?;
                Member::File(Blob::from_bytes("", bytes), mode)
            };
            files.insert(path_in_image(&entry), member);
        }
        Ok(files)
    }
}
