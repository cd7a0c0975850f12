//! What an application or an image holds, by tier.

mod image;
mod inspect;
mod project;
mod resolved;
mod sbom;
mod subject;

pub use firepot_inventory::{Change, Changes, Scan, Severity, Supply, Tier, TierSize};
pub use inspect::{Advice, Inspection};
pub use sbom::Sbom;
