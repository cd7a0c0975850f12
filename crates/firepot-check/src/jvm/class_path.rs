//! Finding and reading classes in the order of Spark's class loaders.

use std::fs::File;

use anyhow::Result;
use firepot_content::Cache;

use super::class::Name;
use super::index::{Index, JarFile};
use super::layout::Layout;
use crate::zip::{self, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Part {
    Ahead,
    Spark,
    Behind,
    Application,
    Libraries,
}

impl Part {
    const IN_ORDER: [Self; 5] =
        [Self::Ahead, Self::Spark, Self::Behind, Self::Application, Self::Libraries];
    const USER_FIRST: [Self; 5] =
        [Self::Application, Self::Libraries, Self::Ahead, Self::Spark, Self::Behind];

    pub fn is_the_targets(self) -> bool {
        matches!(self, Self::Spark | Self::Behind)
    }

    pub fn is_in_user_loader(self) -> bool {
        self >= Self::Application
    }
}

/// One jar of the class path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct JarId {
    pub part: Part,
    pub number: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub jar: JarId,
    pub place: Place,
}

pub(super) struct ClassPath<'a> {
    pub layout: &'a Layout,
    /// By [`Part`].
    parts: Vec<(&'a [JarFile], Index)>,
}

impl<'a> ClassPath<'a> {
    /// `None` if a jar is damaged, which another rule reports.
    pub fn new(layout: &'a Layout, cache: &Cache) -> Option<Self> {
        let Layout { ahead, spark, behind, application, libraries, .. } = layout;
        let index = |(part, jars): (Part, &'a Vec<JarFile>)| {
            Some((&jars[..], Index::of(jars, Some(cache).filter(|_| part != Part::Application))?))
        };
        let parts = Part::IN_ORDER.into_iter().zip([ahead, spark, behind, application, libraries]);
        Some(Self { layout, parts: parts.map(index).collect::<Option<_>>()? })
    }

    /// Every copy that code in the user's loader, or else in the JVM's, could see; the winner first.
    pub fn copies(&self, name: Name, from_user_loader: bool) -> impl Iterator<Item = Entry> {
        let order = match (from_user_loader, &self.layout.user_first) {
            (true, Some(_)) => &Part::USER_FIRST[..],
            (true, None) => &Part::IN_ORDER[..],
            (false, _) => &Part::IN_ORDER[..3],
        };
        order.iter().flat_map(move |part| self.copies_in(*part, name))
    }

    pub fn copies_in(&self, part: Part, name: Name) -> impl Iterator<Item = Entry> {
        let found = self.parts[part as usize].1.find(name);
        found.map(move |(number, place)| Entry { jar: JarId { part, number }, place })
    }

    pub fn find(&self, dotted: &str) -> Option<Entry> {
        self.copies(Name::dotted(dotted), true).next()
    }

    pub fn entries_in(&self, part: Part) -> impl Iterator<Item = (Name, Entry)> {
        let entries = self.parts[part as usize].1.names();
        entries
            .map(move |(name, number, place)| (name, Entry { jar: JarId { part, number }, place }))
    }

    pub fn jar(&self, id: JarId) -> &'a JarFile {
        &self.parts[id.part as usize].0[id.number]
    }

    pub fn users_jars(&self) -> impl Iterator<Item = JarId> {
        let numbered = |part: Part| {
            (0..self.parts[part as usize].0.len()).map(move |number| JarId { part, number })
        };
        [Part::Ahead, Part::Application, Part::Libraries].into_iter().flat_map(numbered)
    }

    /// The jar is opened each time, since there may be more jars than a process may keep open.
    pub fn read(&self, entry: Entry) -> Result<Vec<u8>> {
        zip::read(&File::open(&self.jar(entry.jar).path)?, entry.place)
    }

    pub fn text(&self, entry: Entry) -> String {
        String::from_utf8_lossy(&self.read(entry).unwrap_or_default()).into_owned()
    }

    /// The classes that service files list for `service`, each with the jar that lists it.
    pub fn providers(&self, service: &str) -> Vec<(String, JarId)> {
        let listed = |entry: Entry| {
            let text = self.text(entry);
            let names = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
            names
                .filter(|name| !name.is_empty())
                .map(|name| (name.to_owned(), entry.jar))
                .collect::<Vec<_>>()
        };
        self.copies(Name::of(format!("META-INF/services/{service}")), true)
            .flat_map(listed)
            .collect()
    }
}
