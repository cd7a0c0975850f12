//! Where an image's base ends, and what that base set.

use std::collections::BTreeMap;

use anyhow::Result;
use firepot_content::{Cache, Digest};
use firepot_report::{refuse, warn};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::variables::{Variables, guess_inherited};
use crate::Base;
use crate::assemble::{BASE_DIGEST_LABEL, layer_names};
use crate::base::ENVIRONMENT_LABEL;
use crate::described::Described;
use crate::draft::variables_in;
use crate::source::Source;

/// Holds a [`Footing`], so that an image can be rebased after its base has left every registry.
pub(crate) const FOOTING_LABEL: &str = "dev.firepot.base";

/// Versions by name, with Python's own under `python`.
pub(super) type Packages = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Footing {
    pub(super) layers: usize,
    pub(super) variables: Variables,
    /// Of the Python environment that firepot put into the base.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) packages: Packages,
}

pub(super) fn packages_in(config: &Value) -> Packages {
    let label = config["config"]["Labels"][ENVIRONMENT_LABEL].as_str().unwrap_or_default();
    let contents: Value = serde_json::from_str(label).unwrap_or_default();
    let listed = contents["distributions"].as_array().into_iter().flatten();
    let text = |value: &Value| value.as_str().map(String::from);
    let python = contents["python"].as_u64().map(|minor| ("python".into(), format!("3.{minor}")));
    listed.filter_map(|one| text(&one["name"]).zip(text(&one["version"]))).chain(python).collect()
}

impl Footing {
    pub fn of(layers: usize, config: &Value) -> Self {
        Self { layers, variables: variables_in(&config["config"]), packages: packages_in(config) }
    }

    /// An image that predates the label has only its base's digest. That base is `named`, or is
    /// looked for beside the new one and beside the image.
    pub(super) fn find(
        (image, source): (&Described, &Source),
        new: &Base,
        named: Option<&Source>,
        cache: &Cache,
    ) -> Result<Self> {
        let names = layer_names(&image.config);
        let foreign = names.iter().rposition(Option::is_none).map_or(0, |last| last + 1);
        let digest = image.label(BASE_DIGEST_LABEL).and_then(Digest::parse_oci);
        let is_whole = [names.len(), image.diff_ids().len()] == [image.layers.len(); 2];
        let Some(digest) = digest.filter(|_| is_whole) else { return refuse_foreign() };
        let of_base = |old: Described| Self::of(old.layers.len(), &old.config);
        let footing = if let Some(recorded) = image.label(FOOTING_LABEL) {
            serde_json::from_str(recorded)?
        } else if let Some(named) = named {
            let old = Described::for_platform(named, &new.platform, cache)?;
            if !image.diff_ids().starts_with(old.diff_ids()) {
                refuse!("it was not built on the image that --old-base names"; "name the one with the digest {}", digest.oci());
            }
            of_base(old)
        } else if let Some(old) =
            [&new.source, source].iter().find_map(|place| Described::at(&digest, place, cache).ok())
        {
            of_base(old)
        } else if layer_names(&new.config).last().is_some_and(Option::is_some) {
            refuse!(
                "its old base is not beside {}, so firepot cannot tell where that ends", new.name;
                "pass --old-base REPOSITORY@{}", digest.oci()
            );
        } else {
            warn(format!(
                "the old base {} was not found, so the new one's variables replace any of the same name; --old-base avoids that",
                digest.oci()
            ));
            let variables = guess_inherited(&image.config, new);
            Self { layers: foreign, variables, packages: Packages::new() }
        };
        if !(foreign..=names.len()).contains(&footing.layers) {
            return refuse_foreign();
        }
        Ok(footing)
    }
}

fn refuse_foreign<T>() -> Result<T> {
    refuse!(
        "firepot did not build it, or another tool has added layers since";
        "rebase the image as `firepot image` made it"
    )
}
