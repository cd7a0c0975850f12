//! What `gc` asks of a cache or a store, and what it hears back.

use serde::Serialize;

use crate::{RETENTION, unix_time};

#[derive(Clone, Debug)]
pub struct Chore {
    pub task: Task,
    /// Only say what would be done.
    pub dry_run: bool,
}

#[derive(Clone, Debug)]
pub enum Task {
    Sweep(Limits),
    /// What no sweep will take.
    List,
    /// Lets go of what [`Task::List`] shows under this name.
    Release(String),
}

/// Which of the things that nothing holds may stay.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// What was last used at or before this second goes.
    pub cutoff: u64,
    /// Then more goes, least recently used first, until the rest is no larger.
    pub max_bytes: Option<u64>,
}

impl Limits {
    pub fn unused_for(seconds: u64) -> Self {
        Self { cutoff: unix_time().saturating_sub(seconds), max_bytes: None }
    }

    /// Of `idle`, in a place that holds `total` bytes in all, those that must go.
    pub fn choose(&self, mut idle: Vec<Item>, mut total: u64) -> Vec<Item> {
        idle.sort_by_key(|item| item.time);
        idle.retain(|item| {
            let goes = item.time.unwrap_or_default() <= self.cutoff
                || self.max_bytes.is_some_and(|most| total > most);
            total = total.saturating_sub(if goes { item.bytes } else { 0 });
            goes
        });
        idle
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::unused_for(RETENTION)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub kind: String,
    pub name: String,
    pub bytes: u64,
    /// When it was last used or published, in seconds since 1970, if that is known.
    pub time: Option<u64>,
}

impl Item {
    pub fn new(kind: &str, name: impl Into<String>, bytes: u64, time: Option<u64>) -> Self {
        Self { kind: kind.to_owned(), name: name.into(), bytes, time }
    }

    pub fn total(items: &[Self]) -> u64 {
        items.iter().map(|item| item.bytes).sum()
    }
}

#[derive(Debug, Serialize)]
pub struct Cleaned {
    /// The cache's folder or the store's URL.
    pub place: String,
    /// What was deleted, listed or released.
    pub items: Vec<Item>,
    /// The entries or pieces that a sweep left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_kept: Option<u64>,
}
