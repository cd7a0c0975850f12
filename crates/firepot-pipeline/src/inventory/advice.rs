//! What `inspect` says would make a job smaller or quicker.

use firepot_image::CACHE_LAYER;
use firepot_inventory::Inventory;
use firepot_report::bytes;
use firepot_spark::Warmth;
use serde::Serialize;

use crate::prepare::Prepared;

#[derive(Debug, Serialize)]
pub struct Advice {
    pub text: String,
    pub hint: Option<String>,
}

fn advice(text: String, hint: Option<&str>) -> Advice {
    Advice { text, hint: hint.map(String::from) }
}

pub(super) fn of_project(prepared: &Prepared) -> Vec<Advice> {
    let warmth = |(place, warmth): &(String, Warmth)| match warmth {
        Warmth::InUse(jvm) => {
            advice(format!("the class cache for {place} is in use, on {jvm}"), None)
        }
        Warmth::Untrained => advice(
            format!("there is no class cache for {place} yet"),
            Some("the next run trains one afterwards, or `firepot warm` now"),
        ),
        Warmth::Cold(reason) => advice(
            format!("there is no class cache for {place}, since {reason}"),
            Some("docs/warm-start.md says what one needs"),
        ),
    };
    let off = (!prepared.warm.is_on).then(|| advice("warm start is turned off".to_owned(), None));
    off.into_iter().chain(prepared.warm.found.iter().map(warmth)).collect()
}

pub(super) fn of_image(inventory: &Inventory) -> Option<Advice> {
    let has_one = inventory.pieces.iter().any(|layer| layer.name == CACHE_LAYER);
    let text = format!("the image has {} class cache", if has_one { "a" } else { "no" });
    inventory.image.as_ref().map(|_| advice(text, None))
}

/// `unused` has each with the bytes that dropping it saves.
pub(super) fn of_components(unused: &[(&str, u64)]) -> Option<Advice> {
    let size: u64 = unused.iter().map(|(_, size)| size).sum();
    let names = Vec::from_iter(unused.iter().map(|(name, _)| name));
    (!unused.is_empty()).then(|| Advice {
        text: format!("the application reaches none of about {} of Spark", bytes(size)),
        hint: Some(format!(
            "unless it uses them by name or through SQL, add {names:?} to `image.without`"
        )),
    })
}

pub(super) fn of_hidden_files(inventory: &Inventory) -> Option<Advice> {
    const WORTH_SAYING: u64 = 20_000_000;
    let files = inventory.pieces.iter().flat_map(|piece| &piece.files);
    let size: u64 = files.filter(|file| file.hidden).map(|file| file.size).sum();
    let text = format!("nodes pull {} of files that higher layers replace or remove", bytes(size));
    (size >= WORTH_SAYING)
        .then(|| advice(text, Some("use a base without them; --json marks them as `hidden`")))
}
