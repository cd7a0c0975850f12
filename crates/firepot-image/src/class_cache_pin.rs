//! Pinning a class cache in a repository, as an image of that one layer under a tag of its own.

use anyhow::{Context, Result};
use firepot_content::Digest;
use firepot_spark::Shipment;
use serde_json::json;

use crate::assemble::AddedLayer;
use crate::class_cache::{CACHE_LAYER, ClassCacheLayer, ImageJvm};
use crate::described::Described;
use crate::draft::Layer;
use crate::image::{Part, Variant};
use crate::oci::{self, Descriptor, document};
use crate::source::Source;
use crate::{Image, Reference, Registries};

impl ImageJvm<'_> {
    pub fn pinned_in(
        &self,
        repository: &Reference,
        registries: &Registries,
    ) -> Result<Option<ClassCacheLayer>> {
        let tag = self.tag_in(repository);
        let read = || {
            let Some(digest) = registries.look_up(&tag)? else { return Ok(None) };
            let source = Source::open(&tag.to_string(), registries)?;
            let pin = Described::at(&digest, &source, self.cache)?;
            let diff_id = pin.diff_ids().first().and_then(|id| Digest::parse_oci(id.as_str()?));
            let (diff_id, descriptor) =
                diff_id.zip(pin.layers.into_iter().next()).context("it has no layer")?;
            let part = Part::OfBase(source, descriptor.clone());
            let built = AddedLayer { name: CACHE_LAYER.to_owned(), diff_id, descriptor, part };
            anyhow::Ok(Some(ClassCacheLayer(Layer::Made(Box::new(built)))))
        };
        read().with_context(|| format!("cannot read the class cache {tag}"))
    }

    /// Returns the one that is pinned then, since another machine may have been quicker.
    pub fn pin_in(
        &self,
        layer: ClassCacheLayer,
        repository: &Reference,
        registries: &Registries,
    ) -> Result<(ClassCacheLayer, Shipment)> {
        let AddedLayer { diff_id, descriptor, part, .. } = AddedLayer::make(&layer.0, self.cache)?;
        let architecture = self.draft.architecture().to_owned();
        let config = document(json!({
            "os": "linux",
            "architecture": architecture,
            "rootfs": { "type": "layers", "diff_ids": [diff_id.oci()] },
        }));
        let manifest = document(json!({
            "schemaVersion": 2,
            "mediaType": oci::MANIFEST,
            "config": Descriptor::of(oci::CONFIG, &config),
            "layers": [descriptor],
        }));
        let variant = Variant {
            manifest,
            config: config.digest.clone(),
            layers: vec![descriptor.clone()],
            architecture,
        };
        let parts =
            [(descriptor.digest()?, part), (config.digest.clone(), Part::Made(config))].into();
        let image = Image::of(vec![variant], parts);
        match image.push(&self.tag_in(repository), false, registries, self.cache) {
            Ok((_, shipment)) => Ok((layer, shipment)),
            Err(error) => {
                Ok((self.pinned_in(repository, registries)?.ok_or(error)?, Shipment::default()))
            }
        }
    }

    fn tag_in(&self, repository: &Reference) -> Reference {
        let tag = format!("fp-class-cache-{}", &self.key.as_str()[..32]);
        Reference { tag: Some(tag), digest: None, ..repository.clone() }
    }
}
