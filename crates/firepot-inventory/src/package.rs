//! A package, and its package URL.

use std::collections::BTreeMap;
use std::ops::Not;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The distribution, as `os-release` names it.
    Os,
    Deb,
    Apk,
    Jvm,
    /// The interpreter.
    Python,
    Conda,
    Pypi,
    Maven,
    /// A jar whose Maven group nothing states.
    Jar,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Package {
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    pub name: String,
    /// Empty if unknown.
    pub version: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub qualifiers: BTreeMap<String, String>,
    /// Shaded into or nested in the file, as against being what the file is.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub bundled: bool,
}

impl Package {
    pub fn new(kind: Kind, name: &str, version: &str) -> Self {
        let (name, version) = (name.to_owned(), version.to_owned());
        Self {
            kind,
            group: String::new(),
            name,
            version,
            qualifiers: BTreeMap::new(),
            bundled: false,
        }
    }

    pub fn maven(group: &str, artifact: &str, version: &str) -> Self {
        Self { group: group.to_owned(), ..Self::new(Kind::Maven, artifact, version) }
    }

    /// An empty value adds nothing.
    pub fn with(mut self, qualifier: &str, value: &str) -> Self {
        if !value.is_empty() {
            self.qualifiers.insert(qualifier.to_owned(), value.to_owned());
        }
        self
    }

    /// `None` for the OS itself, which has no package URL.
    pub fn url(&self) -> Option<String> {
        let kind = match self.kind {
            Kind::Os => return None,
            Kind::Deb => "deb",
            Kind::Apk => "apk",
            Kind::Conda => "conda",
            Kind::Pypi => "pypi",
            Kind::Maven => "maven",
            Kind::Jvm | Kind::Python | Kind::Jar => "generic",
        };
        let mut url = format!("pkg:{kind}");
        let qualifiers = self.qualifiers.iter().enumerate().map(|(index, (name, value))| {
            (format!("{}{name}=", if index == 0 { '?' } else { '&' }), value)
        });
        let parts = [("/", &self.group), ("/", &self.name), ("@", &self.version)];
        for (lead, text) in
            parts.map(|(lead, text)| (lead.to_owned(), text)).into_iter().chain(qualifiers)
        {
            if !text.is_empty() {
                url.push_str(&lead);
                url.extend(utf8_percent_encode(text, RESERVED));
            }
        }
        Some(url)
    }
}
