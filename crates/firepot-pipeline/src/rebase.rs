//! `firepot rebase`.

use anyhow::Result;
use firepot_image::{Image, Reference, Registries};
use firepot_report::refuse;

use crate::image::ImagePlan;
use crate::outcome::{Outcome, Phase};
use crate::{BuiltImage, Destination, Firepot};

#[derive(Clone, Debug, Default)]
pub struct RebaseRequest {
    pub image: String,
    pub base: String,
    pub old_base: Option<String>,
    /// By default the image's own repository.
    pub push: Option<String>,
    pub force: bool,
    pub plain_http: bool,
}

impl Firepot {
    pub fn rebase(&self, request: &RebaseRequest, destination: &Destination) -> Result<BuiltImage> {
        let RebaseRequest { image, base, old_base, push, force, plain_http } = request;
        let mut outcome = Outcome::begin();
        let own = if image.starts_with("oci:") { None } else { Some(image.parse::<Reference>()?) };
        let own = own.map(|own| Reference { tag: None, digest: None, ..own });
        let pushed = push.as_deref().map(str::parse::<Reference>).transpose()?;
        if own.is_none() && pushed.is_none() && matches!(destination, Destination::Registry) {
            refuse!("{image} is in no repository to push to"; "pass --push, --output or --load");
        }
        let mut registries = Registries::default();
        if *plain_http {
            registries.plain_http.extend(own.iter().chain(&pushed).map(|one| one.registry.clone()));
        }
        let image = Image::rebase(image, base, old_base.as_deref(), &registries, &self.cache)?;
        outcome.end_phase(Phase::Build);
        let plan =
            ImagePlan { bases: Vec::new(), target: pushed.or(own), registries, force: *force };
        self.deliver_image(&image, &plan, "rebased".as_ref(), destination, outcome)
    }
}
