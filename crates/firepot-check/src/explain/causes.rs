//! The table of known causes, which is `causes.toml`.

use std::sync::LazyLock;

use regex::bytes::{Captures, RegexSet, RegexSetBuilder};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Root,
    /// A root that ends a whole process, and so may be why another message says that one is gone.
    Lethal,
    /// Says that a process is gone, but not why.
    Loss,
    /// Says only that the application failed.
    Vague,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub code: String,
    #[serde(default)]
    pub kind: Kind,
    #[serde(default)]
    pub likely: bool,
    sees: Vec<String>,
    pub means: String,
    pub fix: String,
}

#[derive(Deserialize)]
struct Table {
    cause: Vec<Cause>,
}

pub static CAUSES: LazyLock<Vec<Cause>> = LazyLock::new(|| {
    toml::from_str::<Table>(include_str!("causes.toml")).expect("tests read the table").cause
});

static SIGNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let signs = CAUSES.iter().map(|cause| format!("(?m){}", cause.sees.join("|")));
    RegexSetBuilder::new(signs).unicode(false).build().expect("tests compile each")
});

/// The first in the table whose sign is in `text`.
pub fn find(text: &[u8]) -> Option<&'static Cause> {
    // Much the quicker where there is none.
    let index = SIGNS.is_match(text).then(|| SIGNS.matches(text).iter().next())??;
    Some(&CAUSES[index])
}

impl Cause {
    pub fn sign<'a>(&self, text: &'a [u8]) -> Option<Captures<'a>> {
        self.sees.iter().find_map(|sign| super::compile(&format!("(?m){sign}")).captures(text))
    }

    pub fn is_symptom(&self) -> bool {
        matches!(self.kind, Kind::Loss | Kind::Vague)
    }
}
