//! Parsed classes, kept from one check of an application to the next.

use std::convert::Infallible;
use std::sync::Arc;

use firepot_content::{Cache, Digest, map_parallel};

use crate::jvm::class::{Class, Name, QuickMap};
use crate::jvm::class_path::{ClassPath, Entry};

/// Parsing this many again takes no longer than writing them all.
const WORTH_SAVING: usize = 40;
const WORTH_THREADS: usize = 24;
/// The memory for class files may not grow with what a jar inflates to.
const MOST_BYTES: u64 = 1 << 30;

pub(in crate::jvm) struct Summaries<'a> {
    cache: &'a Cache,
    key: Digest,
    /// By name and checksum, with whether this check has used it.
    classes: QuickMap<u64, (Option<Arc<Class>>, bool)>,
    parsed: usize,
    bytes_left: u64,
    /// Some class was not read, for want of time or memory.
    pub is_partial: bool,
}

fn identity(name: Name, entry: Entry) -> u64 {
    name.0 ^ (u64::from(entry.place.crc) << 32 | u64::from(entry.place.size))
}

fn parse(path: &ClassPath, entry: Entry) -> Option<Arc<Class>> {
    path.read(entry).and_then(|bytes| Class::parse(&bytes)).ok().map(Arc::new)
}

impl<'a> Summaries<'a> {
    /// `most_bytes` limits the class files that are read afresh.
    pub fn open(application: &str, most_bytes: Option<u64>, cache: &'a Cache) -> Self {
        let key = Digest::of_key(&("class summaries 1", application));
        let kept = cache.recall_bytes(&key).and_then(|bytes| postcard::from_bytes(&bytes).ok());
        let kept: Vec<(u64, Class)> = kept.unwrap_or_default();
        let classes = kept.into_iter().map(|(id, class)| (id, (Some(Arc::new(class)), false)));
        let bytes_left = most_bytes.unwrap_or(MOST_BYTES);
        Self { cache, key, classes: classes.collect(), parsed: 0, bytes_left, is_partial: false }
    }

    /// `None` if it cannot be read.
    pub fn get(&mut self, path: &ClassPath, name: Name, entry: Entry) -> Option<Arc<Class>> {
        if !self.classes.contains_key(&identity(name, entry)) {
            self.read_ahead(path, vec![(name, entry)]);
        }
        let (class, is_used) = self.classes.get_mut(&identity(name, entry))?;
        *is_used = true;
        class.clone()
    }

    pub fn read_ahead(&mut self, path: &ClassPath, mut wanted: Vec<(Name, Entry)>) {
        wanted.retain(|(name, entry)| {
            if self.classes.contains_key(&identity(*name, *entry)) {
                return false;
            }
            let left = self.bytes_left.checked_sub(entry.place.size.into());
            self.bytes_left = left.unwrap_or(0);
            self.is_partial |= left.is_none();
            left.is_some()
        });
        let read =
            |(name, entry): &(Name, Entry)| (identity(*name, *entry), (parse(path, *entry), false));
        let classes = match wanted.len() {
            ..WORTH_THREADS => wanted.iter().map(read).collect(),
            _ => {
                map_parallel(&wanted, |class| Ok::<_, Infallible>(read(class))).unwrap_or_default()
            }
        };
        self.parsed += wanted.len();
        self.classes.extend(classes);
    }

    /// Keeps only what was used, so the file follows the application.
    pub fn save(&self) {
        if self.parsed >= WORTH_SAVING {
            let used = self.classes.iter().filter(|(_, (_, is_used))| *is_used || self.is_partial);
            let used: Vec<(u64, &Class)> =
                used.filter_map(|(id, (class, _))| Some((*id, &**class.as_ref()?))).collect();
            postcard::to_stdvec(&used)
                .iter()
                .for_each(|bytes| self.cache.remember_bytes(&self.key, bytes));
        }
    }
}
