//! An environment as layers of an image.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use firepot_content::{Blob, Cache, Digest, Member, Segment, SegmentedTar};
use firepot_report::note;
use serde::{Deserialize, Serialize};

use crate::package::Distribution;
use crate::{PLACE, PythonEnvironment, site_packages};

const OWN_LAYER_FROM: u64 = 8 << 20;
const MOST_OWN_LAYERS: usize = 16;
const GROUPS: usize = 4;

/// What an image's environment holds, kept in a label for the images that are built on it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contents {
    /// The minor version of Python 3.
    pub python: u64,
    pub(crate) distributions: Vec<Distribution>,
}

impl Contents {
    /// Of a Python that firepot did not put there.
    pub fn unknown(python: u64) -> Self {
        Self { python, distributions: Vec::new() }
    }
}

impl PythonEnvironment {
    /// The interpreter, large packages alone and the rest in groups, so that a change sends one.
    /// `below` is what the base has, of which the first layer removes what this replaces.
    pub fn layers(
        &self,
        below: Option<&Contents>,
        cache: &Cache,
    ) -> Result<(Vec<SegmentedTar>, Contents)> {
        let mut packed = Vec::from_iter(self.packages.iter().zip(self.segments(cache)?));
        packed.sort_by_key(|(_, segment)| Reverse(segment.size()));
        let mut layers: BTreeMap<(u8, String), BTreeMap<&Digest, Segment>> = BTreeMap::new();
        let mut budget = 0..MOST_OWN_LAYERS;
        for (package, segment) in packed {
            let layer = if package.is_interpreter {
                (1, format!("Python 3.{}", self.python))
            } else if segment.size() >= OWN_LAYER_FROM && budget.next().is_some() {
                (2, package.name.clone())
            } else {
                (3, format!("Python packages {}", Digest::of(&package.name).bucket(GROUPS)))
            };
            layers.entry(layer).or_default().insert(&package.key, segment);
        }

        let own = Vec::from_iter(
            self.packages.iter().flat_map(|package| package.distributions(self.python)),
        );
        let mut whiteouts = BTreeMap::new();
        let mut remove = |folder: &str, entry: &str| {
            whiteouts.insert(
                format!("{}/.wh.{entry}", &folder[1..]),
                Member::File(Blob::from_bytes("", ""), 0o644),
            )
        };
        if let Some((folder, name)) =
            PLACE.rsplit_once('/').filter(|_| below.is_some() && self.has_interpreter())
        {
            note(
                "replacing the base image's Python environment, since the project needs another Python",
            );
            remove(folder, name);
        }
        let inherited = below
            .iter()
            .filter(|_| !self.has_interpreter())
            .flat_map(|below| below.distributions.clone());
        let (replaced, kept): (Vec<_>, Vec<_>) =
            inherited.partition(|old| own.iter().any(|new| new.name == old.name));
        for old in &replaced {
            note(format!("replacing the base image's {} {}", old.name, old.version));
            for entry in old
                .entries
                .iter()
                .filter(|entry| !kept.iter().any(|other| other.entries.contains(entry)))
            {
                remove(&self.site_packages(), entry);
            }
        }
        let key = Digest::of_key(&("whiteouts", Vec::from_iter(whiteouts.keys())));
        if !whiteouts.is_empty() {
            let segment = cache.segment(&key, || Ok(whiteouts))?;
            layers.insert((0, "replaced Python packages".to_owned()), [(&key, segment)].into());
        }
        let layers =
            layers.iter().map(|((_, name), segments)| SegmentedTar::of(name, segments.values()));
        Ok((
            layers.collect::<Result<_>>()?,
            Contents { python: self.python, distributions: [kept, own].concat() },
        ))
    }

    /// In an image.
    pub fn site_packages(&self) -> String {
        format!("{PLACE}/{}", site_packages(self.python))
    }
}
