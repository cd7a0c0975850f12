//! The image that this machine last pushed to a repository. While the registry has its manifest,
//! one question stands for one about each of its layers.

use std::collections::BTreeSet;

use firepot_content::{Cache, Digest};

use crate::Image;
use crate::upload::Repository;

pub(crate) struct LastPush<'a> {
    repository: &'a Repository<'a>,
    key: Digest,
    cache: &'a Cache,
}

impl<'a> LastPush<'a> {
    pub fn to(repository: &'a Repository, cache: &'a Cache) -> Self {
        let key = Digest::of_key(&("last push", &repository.registry.host, repository.name));
        Self { repository, key, cache }
    }

    /// `tagged` is a manifest that the registry is known to have.
    pub fn parts_still_there(&self, tagged: Option<&Digest>) -> BTreeSet<Digest> {
        let is_there = |(top, _): &(Digest, _)| {
            tagged == Some(top)
                || self.repository.tagged(&top.oci()).is_ok_and(|found| found.is_some())
        };
        self.cache.recall(&self.key).filter(is_there).map(|(_, parts)| parts).unwrap_or_default()
    }

    pub fn replace_by(&self, image: &Image) {
        self.cache.remember(&self.key, &(image.digest(), Vec::from_iter(image.parts.keys())));
    }
}
