//! What an application or an image holds, by tier.

mod image;
mod inspect;
mod project;
mod subject;

pub use firepot_inventory::{Change, Changes, Supply, Tier, TierSize};
pub use inspect::{Advice, Inspection};
