//! The OCI documents that firepot reads and writes.

use anyhow::{Context, Result};
use firepot_content::{Blob, Digest, Piece};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) const INDEX: &str = "application/vnd.oci.image.index.v1+json";
pub(crate) const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub(crate) const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
pub(crate) const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
pub(crate) const DOCKER_LAYER: &str = "application/vnd.docker.image.rootfs.diff.tar.gzip";
pub(crate) const ACCEPTED: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
pub(crate) const REFERENCE_NAME: &str = "org.opencontainers.image.ref.name";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub size: u64,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub platform: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub annotations: Value,
}

impl Descriptor {
    pub fn of(media_type: &str, piece: &Piece) -> Self {
        Self {
            media_type: media_type.to_owned(),
            digest: piece.digest.oci(),
            size: piece.blob.size,
            ..Self::default()
        }
    }

    /// Checked, since it becomes part of paths and URLs.
    pub fn digest(&self) -> Result<Digest> {
        Digest::parse_oci(&self.digest)
            .with_context(|| format!("`{}` is not a SHA-256 digest", self.digest))
    }
}

/// An image's manifest, or an index of manifests.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Manifest {
    pub manifests: Vec<Descriptor>,
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
}

/// With sorted keys, so that equal documents have equal digests.
pub(crate) fn document(mut value: Value) -> Piece {
    value.sort_all_objects();
    let text = value.to_string();
    Piece { digest: Digest::of(&text), blob: Blob::from_bytes("document", text) }
}

/// Of `os/architecture[/variant]`, what must match.
pub(crate) fn platform_name(described: &Value) -> String {
    ["os", "architecture"].map(|key| described[key].as_str().unwrap_or_default()).join("/")
}
