//! Asking a registry, once and without pulling, what a name stands for.

use anyhow::{Context, Result};
use firepot_content::Digest;
use firepot_fetch::reqwest::Method;

use crate::{Reference, Registries, oci};

impl Registries {
    /// `None` if the registry has no such image.
    pub fn look_up(&self, reference: &Reference) -> Result<Option<Digest>> {
        let registry = self.get(&reference.registry)?;
        registry.need(&reference.repository, "pull");
        let version = reference.digest.as_ref().map(Digest::oci).or(reference.tag.clone());
        let version = version.as_deref().unwrap_or("latest");
        let url = registry.url(&format!("{}/manifests/{version}", reference.repository));
        let response = registry
            .send(Method::HEAD, &url, |request| Ok(request.header("accept", oci::ACCEPTED)))?;
        if response.status() == 404 {
            return Ok(None);
        }
        let response = registry.accepted(response)?;
        let digest = response.headers().get("docker-content-digest");
        let digest = digest.and_then(|digest| Digest::parse_oci(digest.to_str().ok()?));
        digest.context("the registry names no digest").map(Some)
    }
}
