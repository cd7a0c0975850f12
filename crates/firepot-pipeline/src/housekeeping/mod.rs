//! Cleaning the cache and stores on demand, and publishing to a team's shared store.

mod gc;
mod share;

pub use firepot_content::{Chore, Cleaned, Item, Limits, Task};
pub use gc::Place;
