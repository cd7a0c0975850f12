//! One platform's configuration and manifest, from a base and the layers added to it.

use std::collections::BTreeMap;

use anyhow::Result;
use firepot_content::{Cache, Digest};
use serde_json::{Value, json};

use crate::draft::{Draft, Layer};
use crate::image::{Part, Variant};
use crate::oci::{self, Descriptor, document};
use crate::rebase::{FOOTING_LABEL, Footing};

pub(crate) const STANDARD_LABELS: &str = "org.opencontainers.image.";
pub(crate) const BASE_DIGEST_LABEL: &str = "org.opencontainers.image.base.digest";
/// Goes before a layer's name in the history.
const MAKER: &str = "firepot: ";

#[derive(Clone)]
pub(crate) struct AddedLayer {
    pub name: String,
    /// The digest of its tar.
    pub diff_id: Digest,
    pub descriptor: Descriptor,
    pub part: Part,
}

impl AddedLayer {
    pub fn make(layer: &Layer, cache: &Cache) -> Result<Self> {
        let (diff_id, packed) = match layer {
            Layer::Made(made) => return Ok(*made.clone()),
            Layer::Packed(layer) => layer.digests(cache)?,
            Layer::Tar(tar, effort) => {
                let tar = cache.piece(tar.clone())?;
                let mut packed = cache.gzipped(&tar, *effort, "layer")?;
                packed.blob.name = tar.blob.name;
                (tar.digest, packed)
            }
        };
        let (name, descriptor) = (packed.blob.name.clone(), Descriptor::of(oci::LAYER, &packed));
        Ok(Self { name, diff_id, descriptor, part: Part::Made(packed) })
    }
}

/// What firepot called each layer that the history describes; `None` for another tool's.
pub(crate) fn layer_names(config: &Value) -> Vec<Option<&str>> {
    let history = config["history"].as_array().into_iter().flatten();
    let steps = history.filter(|step| step["empty_layer"] != true);
    steps.map(|step| step["created_by"].as_str()?.strip_prefix(MAKER)).collect()
}

/// Adds the layers and the configuration to `parts`.
pub(crate) fn assemble(
    mut draft: Draft,
    added: Vec<AddedLayer>,
    created: &str,
    own_labels: BTreeMap<String, String>,
    parts: &mut BTreeMap<Digest, Part>,
) -> Result<Variant> {
    let (base, mut layers) = (draft.base, Vec::new());
    let mut config = base.config.clone();
    let inherited = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let (mut diff_ids, mut history) =
        (inherited(&config["rootfs"]["diff_ids"]), inherited(&config["history"]));
    // Tools expect one entry per layer, which not every base has.
    history.extend((layer_names(&config).len()..diff_ids.len()).map(|_| json!({})));
    for layer in &base.layers {
        layers.push(layer.clone());
        parts.insert(layer.digest()?, Part::OfBase(base.source.clone(), layer.clone()));
    }
    for AddedLayer { name, diff_id, descriptor, part } in added {
        diff_ids.push(diff_id.oci().into());
        history.push(json!({ "created": created, "created_by": format!("{MAKER}{name}") }));
        parts.insert(descriptor.digest()?, part);
        layers.push(descriptor);
    }
    for layer in layers.iter_mut().filter(|layer| layer.media_type == oci::DOCKER_LAYER) {
        layer.media_type = oci::LAYER.to_owned();
    }
    // The base's standard labels describe the base, not this image.
    let mut labels = draft.settings["Labels"].as_object().cloned().unwrap_or_default();
    labels.retain(|name, _| !name.starts_with(STANDARD_LABELS));
    let footing = serde_json::to_string(&Footing::of(base.layers.len(), &base.config))?;
    let always = [
        (format!("{STANDARD_LABELS}created"), created.to_owned()),
        (BASE_DIGEST_LABEL.to_owned(), base.digest.oci()),
        (FOOTING_LABEL.to_owned(), footing),
    ];
    labels.extend(own_labels.into_iter().chain(always).map(|(name, value)| (name, value.into())));
    draft.settings["Labels"] = labels.into();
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
        architecture: base.architecture().to_owned(),
    };
    parts.insert(config.digest.clone(), Part::Made(config));
    Ok(variant)
}
