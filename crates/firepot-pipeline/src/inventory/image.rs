//! The inventory of an image.

use anyhow::{Context, Result};
use firepot_image::{Reference, Registries, Stack};
use firepot_inventory::{Inventory, Layer, Parcel, Supply};
use firepot_report::refuse;

use crate::{Firepot, ImageOptions};

impl Firepot {
    pub(super) fn image_inventory(&self, name: &str, options: &ImageOptions) -> Result<Inventory> {
        if options.platforms.len() > 1 {
            refuse!("an image is read for one platform at a time"; "pass --platform {}", options.platforms[0]);
        }
        let platform = options.platforms.first().map(String::as_str);
        let stack = Stack::open(name, platform, &registries_for(name, options), &self.cache)
            .with_context(|| format!("cannot read the image {name}"))?;
        // Without its tag, so that an image has one SBOM however it is named.
        let bare = name.parse().ok().filter(|_| !name.starts_with("oci:"));
        let bare =
            bare.map(|reference| Reference { tag: None, digest: None, ..reference }.to_string());
        let mut inventory =
            Inventory { subject: bare.unwrap_or(name.to_owned()), ..Inventory::default() };
        self.add_layers(&stack, Supply::Shipped, &mut inventory)?;
        Ok(inventory)
    }

    pub(super) fn add_layers(
        &self,
        stack: &Stack,
        supply: Supply,
        inventory: &mut Inventory,
    ) -> Result<()> {
        let layers = stack.layers.iter().map(|layer| Layer {
            name: layer.name.as_deref(),
            digest: layer.digest.clone(),
            size: layer.size,
            unpack: Box::new(|read| layer.read(&self.cache, read)),
        });
        inventory.pieces.extend(Parcel::of_layers(&Vec::from_iter(layers), supply, &self.cache)?);
        inventory.image = (supply == Supply::Shipped).then(|| stack.digest.oci());
        inventory.gaps.extend(stack.other_platforms.iter().map(|platform| {
            format!("the image for {platform}, which --platform {platform} reads")
        }));
        Ok(())
    }
}

pub(super) fn registries_for(image: &str, options: &ImageOptions) -> Registries {
    let mut registries = Registries::default();
    registries
        .plain_http
        .extend(image.split('/').next().filter(|_| options.plain_http).map(String::from));
    registries
}
