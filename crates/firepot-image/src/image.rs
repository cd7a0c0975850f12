//! Putting tiers on bases, and the documents that describe the result.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest, FIXED_TIME, Piece, map_parallel};
use firepot_environment::PythonEnvironment;
use jiff::Timestamp;
use serde_json::json;

use crate::assemble::{AddedLayer, assemble};
use crate::draft::Draft;
use crate::oci::{self, Descriptor, document};
use crate::source::Source;
use crate::{
    ApplicationTier, Base, ClassCaches, PlatformTier, RuntimeTier, class_cache, environment_tier,
};

/// What goes onto the base, bottom to top.
pub struct Contents<'a> {
    pub runtime: RuntimeTier<'a>,
    pub platform: PlatformTier,
    /// By platform.
    pub environments: BTreeMap<String, PythonEnvironment>,
    pub application: Option<ApplicationTier>,
    pub labels: BTreeMap<String, String>,
    /// Seconds since 1970, from `SOURCE_DATE_EPOCH`.
    pub created: Option<i64>,
}

impl<'a> Contents<'a> {
    pub fn of_runtime(runtime: RuntimeTier<'a>) -> Self {
        Self {
            runtime,
            platform: PlatformTier::default(),
            environments: BTreeMap::new(),
            application: None,
            labels: BTreeMap::new(),
            created: None,
        }
    }
}

/// A layer or a configuration.
#[derive(Clone)]
pub(crate) enum Part {
    Made(Piece),
    /// It stays where it is unless a destination lacks it.
    OfBase(Source, Descriptor),
}

impl Part {
    pub fn piece(&self, cache: &Cache) -> Result<Piece> {
        match self {
            Self::Made(piece) => Ok(piece.clone()),
            Self::OfBase(source, layer) => source.layer(layer, cache),
        }
    }
}

pub struct Image {
    pub(crate) parts: BTreeMap<Digest, Part>,
    /// One per platform.
    pub(crate) variants: Vec<Variant>,
    /// The only manifest, or the index of several, with its media type.
    pub(crate) top: (Piece, &'static str),
}

pub(crate) struct Variant {
    pub manifest: Piece,
    pub config: Digest,
    pub layers: Vec<Descriptor>,
    pub architecture: String,
}

impl Image {
    /// One base per platform. The digest depends on nothing but the bases, the contents and the
    /// class caches.
    pub fn build(
        bases: &[Base],
        contents: &Contents,
        class_caches: Option<ClassCaches>,
        cache: &Cache,
    ) -> Result<Self> {
        let mut parts = BTreeMap::new();
        let variants = bases
            .iter()
            .map(|base| build_variant(base, contents, class_caches, cache, &mut parts))
            .collect::<Result<Vec<_>>>()?;
        Ok(Self::of(variants, parts))
    }

    pub(crate) fn of(variants: Vec<Variant>, parts: BTreeMap<Digest, Part>) -> Self {
        let listed = |variant: &Variant| Descriptor {
            platform: json!({ "os": "linux", "architecture": variant.architecture }),
            ..Descriptor::of(oci::MANIFEST, &variant.manifest)
        };
        let top = match &variants[..] {
            [only] => (only.manifest.clone(), oci::MANIFEST),
            all => (
                document(
                    json!({ "schemaVersion": 2, "mediaType": oci::INDEX, "manifests": Vec::from_iter(all.iter().map(listed)) }),
                ),
                oci::INDEX,
            ),
        };
        Self { parts, variants, top }
    }

    pub fn digest(&self) -> &Digest {
        &self.top.0.digest
    }

    /// Derived from the content, so it never needs to move.
    pub fn default_tag(&self) -> String {
        format!("fp-{}", self.digest().short())
    }
}

fn build_variant(
    base: &Base,
    contents: &Contents,
    class_caches: Option<ClassCaches>,
    cache: &Cache,
    parts: &mut BTreeMap<Digest, Part>,
) -> Result<Variant> {
    let mut draft = Draft::on(base);
    let environment = contents.environments.get(&base.platform);
    contents.runtime.add_to(
        &mut draft,
        environment.map(|own| own.python),
        class_caches.is_some(),
        cache,
    )?;
    if let Some(class_caches) = class_caches {
        class_cache::add(class_caches, &mut draft, contents.runtime.spark, cache)?;
    }
    environment.iter().for_each(|environment| environment_tier::announce(environment, &mut draft));
    contents.platform.add_to(&mut draft)?;
    environment
        .map(|environment| environment_tier::add(environment, &mut draft, cache))
        .transpose()?;
    contents.application.iter().try_for_each(|application| application.add_to(&mut draft))?;
    let added = map_parallel(&draft.layers, |layer| AddedLayer::make(layer, cache))?;
    let created = Timestamp::from_second(contents.created.unwrap_or(FIXED_TIME as i64))
        .context("SOURCE_DATE_EPOCH is out of range")?
        .to_string();
    assemble(draft, added, &created, contents.labels.clone(), parts)
}
