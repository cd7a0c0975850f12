//! Putting tiers on bases, and the documents that describe the result.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest, FIXED_TIME, Piece, map_parallel};
use firepot_environment::PythonEnvironment;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::draft::{Draft, Layer};
use crate::oci::{self, Descriptor, document};
use crate::source::Source;
use crate::{ApplicationTier, Base, PlatformTier, RuntimeTier, environment_tier};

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
    /// One base per platform. The digest depends on nothing but the bases and the contents.
    pub fn build(bases: &[Base], contents: &Contents, cache: &Cache) -> Result<Self> {
        let mut parts = BTreeMap::new();
        let variants = bases
            .iter()
            .map(|base| build_variant(base, contents, cache, &mut parts))
            .collect::<Result<Vec<_>>>()?;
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
        Ok(Self { parts, variants, top })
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
    cache: &Cache,
    parts: &mut BTreeMap<Digest, Part>,
) -> Result<Variant> {
    let mut draft = Draft::on(base);
    let environment = contents.environments.get(&base.platform);
    contents.runtime.add_to(&mut draft, environment.is_some(), cache)?;
    environment.iter().for_each(|environment| environment_tier::announce(environment, &mut draft));
    contents.platform.add_to(&mut draft)?;
    environment
        .map(|environment| environment_tier::add(environment, &mut draft, cache))
        .transpose()?;
    contents.application.iter().for_each(|application| application.add_to(&mut draft));
    let made = map_parallel(&draft.layers, |layer| match layer {
        Layer::Packed(layer) => layer.digests(cache),
        Layer::Tar(tar, effort) => {
            let tar = cache.piece(tar.clone())?;
            let mut packed = cache.gzipped(&tar, *effort, "layer")?;
            packed.blob.name = tar.blob.name;
            Ok((tar.digest, packed))
        }
    })?;

    let created = Timestamp::from_second(contents.created.unwrap_or(FIXED_TIME as i64))
        .context("SOURCE_DATE_EPOCH is out of range")?
        .to_string();
    let mut config = base.config.clone();
    let inherited = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let (mut diff_ids, mut history) =
        (inherited(&config["rootfs"]["diff_ids"]), inherited(&config["history"]));
    // Tools expect one entry per layer, which not every base has.
    let described = history.iter().filter(|step| step["empty_layer"] != true).count();
    history.extend((described..diff_ids.len()).map(|_| json!({})));
    let mut layers = Vec::new();
    for layer in &base.layers {
        let media_type =
            if layer.media_type == oci::DOCKER_LAYER { oci::LAYER } else { &layer.media_type };
        layers.push(Descriptor { media_type: media_type.to_owned(), ..layer.clone() });
        parts.insert(layer.digest()?, Part::OfBase(base.source.clone(), layer.clone()));
    }
    for (diff_id, packed) in made {
        diff_ids.push(diff_id.oci().into());
        history.push(
            json!({ "created": created, "created_by": format!("firepot: {}", packed.blob.name) }),
        );
        layers.push(Descriptor::of(oci::LAYER, &packed));
        parts.insert(packed.digest.clone(), Part::Made(packed));
    }
    // The base's standard labels describe the base, not this image.
    let mut labels = draft.settings["Labels"].as_object().cloned().unwrap_or_default();
    labels.retain(|name, _| !name.starts_with("org.opencontainers.image."));
    let standard = [("created", created.clone()), ("base.digest", base.digest.oci())];
    let standard =
        standard.map(|(name, value)| (format!("org.opencontainers.image.{name}"), value));
    labels.extend(
        standard
            .into_iter()
            .chain(contents.labels.clone())
            .map(|(name, value)| (name, value.into())),
    );
    draft.settings["Labels"] = labels.into();
    let architecture = draft.architecture().to_owned();
    (config["config"], config["history"], config["created"]) =
        (draft.settings, history.into(), created.into());
    config["rootfs"] = json!({ "type": "layers", "diff_ids": diff_ids });
    let mut config = document(config);
    config.blob.name = "configuration".to_owned();
    let manifest = json!({ "schemaVersion": 2, "mediaType": oci::MANIFEST, "config": Descriptor::of(oci::CONFIG, &config), "layers": layers });
    let variant = Variant {
        manifest: document(manifest),
        config: config.digest.clone(),
        layers,
        architecture,
    };
    parts.insert(config.digest.clone(), Part::Made(config));
    Ok(variant)
}
