//! The layers of a finished image, for reading what it holds.

use std::io::Read;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest};
use firepot_report::refuse;
use serde_json::Value;

use crate::arrival::tar_in;
use crate::assemble::layer_names;
use crate::described::Described;
use crate::image::Part;
use crate::oci::{Descriptor, LAYER, platform_name};
use crate::source::Source;
use crate::{Base, Image, Registries};

/// One platform's image.
pub struct Stack {
    /// Of its manifest.
    pub digest: Digest,
    /// Bottom first.
    pub layers: Vec<StackedLayer>,
    /// Those of its index that it is not for.
    pub other_platforms: Vec<String>,
}

pub struct StackedLayer {
    /// What firepot called it, if firepot made it.
    pub name: Option<String>,
    pub digest: Digest,
    pub size: u64,
    part: Part,
}

impl StackedLayer {
    /// Gives its tar to `read`, and does so anew if a download breaks off.
    pub fn read(
        &self,
        cache: &Cache,
        read: &mut dyn FnMut(&mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        match &self.part {
            Part::OfBase(source, layer) => source.stream_layer(layer, cache, read),
            Part::Made(piece) => piece.blob.read_with(|bytes| read(&mut tar_in(LAYER, bytes)?)),
        }
    }
}

impl Stack {
    /// Reads no layer. Without a `platform`, it is linux/amd64 or else the image's first.
    pub fn open(
        name: &str,
        platform: Option<&str>,
        registries: &Registries,
        cache: &Cache,
    ) -> Result<Self> {
        let source = Source::open(name, registries)?;
        let (Described { digest, layers, config }, other_platforms) =
            Described::preferring(&source, platform.unwrap_or("linux/amd64"), cache)?;
        if config["rootfs"].is_null() {
            refuse!("it is an artifact, and not an image"; "name the image that it refers to");
        } else if let Some(wanted) = platform.filter(|wanted| platform_name(&config) != *wanted) {
            refuse!("it has no image for {wanted}"; "pass --platform {}", platform_name(&config));
        }
        let layers =
            stacked(&layers, &config, |layer| Ok(Part::OfBase(source.clone(), layer.clone())))?;
        Ok(Self { digest, layers, other_platforms })
    }
}

impl Base {
    pub fn stack(&self) -> Result<Stack> {
        let part = |layer: &Descriptor| Ok(Part::OfBase(self.source.clone(), layer.clone()));
        let layers = stacked(&self.layers, &self.config, part)?;
        Ok(Stack { digest: self.digest.clone(), layers, other_platforms: Vec::new() })
    }
}

impl Image {
    /// Of its first platform.
    pub fn stack(&self, cache: &Cache) -> Result<Stack> {
        let (variant, others) = self.variants.split_first().context("an image has a platform")?;
        let mut config = Vec::new();
        self.parts[&variant.config].piece(cache)?.blob.write_to(&mut config)?;
        let part = |layer: &Descriptor| Ok(self.parts[&layer.digest()?].clone());
        Ok(Stack {
            digest: variant.manifest.digest.clone(),
            layers: stacked(&variant.layers, &serde_json::from_slice(&config)?, part)?,
            other_platforms: others
                .iter()
                .map(|other| format!("linux/{}", other.architecture))
                .collect(),
        })
    }
}

fn stacked(
    layers: &[Descriptor],
    config: &Value,
    part: impl Fn(&Descriptor) -> Result<Part>,
) -> Result<Vec<StackedLayer>> {
    let mut names = layer_names(config).into_iter();
    let stack = |layer: &Descriptor| {
        Ok(StackedLayer {
            name: names.next().flatten().map(String::from),
            digest: layer.digest()?,
            size: layer.size,
            part: part(layer)?,
        })
    };
    layers.iter().map(stack).collect()
}
