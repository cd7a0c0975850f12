//! What a `PATH` stands for: a project, a built image, or a saved inspection.

use std::path::Path;

use anyhow::Result;
use firepot_inventory::Inventory;

use super::Advice;
use crate::prepare::Prepared;
use crate::{Firepot, Request};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Project,
    Image(String),
    Saved,
}

impl Subject {
    pub fn at(path: &Path) -> Self {
        let text = path.to_string_lossy();
        if path.join("oci-layout").is_file() {
            Self::Image(format!("oci:{text}"))
        } else if text.ends_with(".json") && !path.is_dir() {
            Self::Saved
        } else if !path.exists() && looks_like_image(&text) {
            Self::Image(text.into_owned())
        } else {
            Self::Project
        }
    }
}

/// A mistyped folder must not be looked up on Docker Hub, so it takes a registry, a tag or a digest.
fn looks_like_image(text: &str) -> bool {
    let has_registry = text.split_once('/').is_some_and(|(host, _)| host.contains('.'));
    !text.starts_with(['.', '/']) && (text.contains(':') || has_registry)
}

impl Firepot {
    /// With the project, if it is one. `as_image` builds that as an image whatever its master.
    pub(super) fn take_inventory(
        &self,
        request: &Request,
        as_image: bool,
        advice: Option<&mut Vec<Advice>>,
    ) -> Result<(Inventory, Option<Prepared>)> {
        let taken = match Subject::at(&request.path) {
            Subject::Saved => (Inventory::load(&request.path)?, None),
            Subject::Image(name) => (self.image_inventory(&name, &request.image)?, None),
            Subject::Project => {
                let (inventory, prepared) = self.project_inventory(request, as_image, advice)?;
                (inventory, Some(prepared))
            }
        };
        self.cache.sweep_if_due();
        Ok(taken)
    }
}

#[test]
fn only_a_registry_a_tag_or_a_digest_makes_an_image() {
    for image in ["registry.example.com/etl", "localhost:5000/etl", "spark:4.1.4", "oci:out:v1"] {
        assert_eq!(Subject::at(image.as_ref()), Subject::Image(image.to_owned()));
    }
    for project in [".", "jobs/etl", "missing.jar", "../a.b/c", "/no/such:folder"] {
        assert_eq!(Subject::at(project.as_ref()), Subject::Project);
    }
}
