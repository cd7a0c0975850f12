//! `firepot sbom` and `firepot scan`.

use anyhow::{Context, Result};
use firepot_content::{Blob, Digest};
use firepot_image::Reference;
use firepot_inventory::{Grype, SBOM_MEDIA_TYPE, Scan};
use firepot_report::refuse;

use super::image::registries_for;
use super::subject::Subject;
use crate::{Firepot, Request};

#[derive(Debug)]
pub struct Sbom {
    /// CycloneDX JSON.
    pub document: String,
    /// What it lacks.
    pub gaps: Vec<String>,
    /// The referrer's reference, if it was attached.
    pub attached: Option<String>,
}

impl Firepot {
    /// A project's is attached to the image that `firepot image` pushed for the same sources.
    pub fn sbom(&self, request: &Request, attach: bool) -> Result<Sbom> {
        let (inventory, project) = self.take_inventory(request, attach, None)?;
        let mut sbom =
            Sbom { document: inventory.sbom(), gaps: inventory.sbom_gaps(), attached: None };
        if !attach {
            return Ok(sbom);
        }
        let mut options = request.image.clone();
        let place = match (project, Subject::at(&request.path)) {
            (Some(project), _) => {
                options.plain_http |= project.config.image.plain_http == Some(true);
                options.push.clone().or(project.config.image.repository)
            }
            (None, Subject::Image(name)) if !name.starts_with("oci:") => Some(name),
            _ => None,
        };
        let Some((place, digest)) =
            place.zip(inventory.image.as_deref().and_then(Digest::parse_oci))
        else {
            refuse!("an SBOM can be attached only to an image in a registry"; "name the pushed image, or pass its project with --push REPOSITORY");
        };
        let reference: Reference = place.parse()?;
        let content = self.cache.piece(Blob::from_bytes("sbom.cdx.json", &sbom.document))?;
        let attached = registries_for(&place, &options)
            .attach((&reference, &digest), &content, SBOM_MEDIA_TYPE, &self.cache)
            .with_context(|| format!("cannot attach the SBOM to {place}"))?;
        sbom.attached = Some(attached.to_string());
        Ok(sbom)
    }

    pub fn scan(&self, request: &Request) -> Result<Scan> {
        // First, since a build may take minutes.
        let scanner = Grype::find()?;
        scanner.scan(&self.take_inventory(request, false, None)?.0, &self.cache)
    }
}
