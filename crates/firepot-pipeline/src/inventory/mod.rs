//! What an application or an image holds, by tier.

mod advice;
mod image;
mod inspect;
mod project;
mod resolved;
mod sbom;
mod subject;

pub use advice::Advice;
pub use firepot_inventory::{Change, Changes, Scan, Severity, Supply, Tier, TierSize};
pub use inspect::Inspection;
pub use sbom::Sbom;
