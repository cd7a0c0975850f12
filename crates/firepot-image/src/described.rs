//! One platform's image as its manifest and configuration describe it, with no layer read.

use anyhow::Result;
use firepot_content::{Cache, Digest};
use firepot_report::refuse;
use serde_json::Value;

use crate::oci::{Descriptor, Manifest, platform_name};
use crate::source::Source;

pub(crate) struct Described {
    /// Of the manifest.
    pub digest: Digest,
    pub layers: Vec<Descriptor>,
    pub config: Value,
}

impl Described {
    pub fn for_platform(source: &Source, platform: &str, cache: &Cache) -> Result<Self> {
        let (image, _) = Self::preferring(source, platform, cache)?;
        if image.platform() != platform {
            refuse!("it has no image for {platform}"; "use another base, or --platform {}", image.platform());
        }
        Ok(image)
    }

    /// That platform's image, or else the first, with the names of the other platforms.
    pub fn preferring(
        source: &Source,
        platform: &str,
        cache: &Cache,
    ) -> Result<(Self, Vec<String>)> {
        let text = source.top(cache)?;
        let mut listed = images_in(&text)?;
        listed.sort_by_key(|image| platform_name(&image.platform) != platform);
        let image = match listed.first() {
            Some(image) => Self::at(&image.digest()?, source, cache)?,
            None => Self::parse(&text, source, cache)?,
        };
        Ok((image, listed.iter().skip(1).map(|other| platform_name(&other.platform)).collect()))
    }

    /// In the order of its index.
    pub fn every_platform(source: &Source, cache: &Cache) -> Result<Vec<Self>> {
        let text = source.top(cache)?;
        let listed = images_in(&text)?;
        if listed.is_empty() {
            return Ok(vec![Self::parse(&text, source, cache)?]);
        }
        listed.iter().map(|image| Self::at(&image.digest()?, source, cache)).collect()
    }

    pub fn at(digest: &Digest, source: &Source, cache: &Cache) -> Result<Self> {
        Self::parse(&source.document("manifests", digest, cache)?, source, cache)
    }

    fn parse(text: &str, source: &Source, cache: &Cache) -> Result<Self> {
        let Manifest { config, layers, .. } = serde_json::from_str(text)?;
        let config = serde_json::from_str(&source.document("blobs", &config.digest()?, cache)?)?;
        Ok(Self { digest: Digest::of(text), layers, config })
    }

    pub fn platform(&self) -> String {
        platform_name(&self.config)
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.config["config"]["Labels"][name].as_str()
    }

    /// The digests of its layers' tars, which stay the same however those are compressed.
    pub fn diff_ids(&self) -> &[Value] {
        self.config["rootfs"]["diff_ids"].as_array().map_or(&[], Vec::as_slice)
    }
}

/// None unless it is an index. Docker lists its attestations among the platforms.
fn images_in(manifest: &str) -> Result<Vec<Descriptor>> {
    let mut listed = serde_json::from_str::<Manifest>(manifest)?.manifests;
    listed.retain(|image| image.platform["os"] != "unknown");
    Ok(listed)
}
