//! One Python package, decided to the last detail.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Pin {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// An archive or a commit, in place of an index. It holds no login.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// A folder or file on this machine, from the project's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marker: Option<String>,
    /// Each as `algorithm:digest`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hashes: Vec<String>,
    /// The entry of the project's own lock, which says where its files are.
    #[serde(skip)]
    pub entry: Option<toml::Table>,
    /// The file names of its wheels, where a lock lists them.
    #[serde(skip)]
    pub wheels: Vec<String>,
}

impl Pin {
    pub fn label(&self) -> String {
        Vec::from_iter([&*self.name].into_iter().chain(self.version.as_deref())).join(" ")
    }

    /// What follows the package on its line of a requirements file.
    pub fn conditions(&self) -> String {
        let marker = self.marker.iter().map(|marker| format!(" ; {marker}"));
        marker.chain(self.hashes.iter().map(|hash| format!(" --hash={hash}"))).collect()
    }
}

/// A package's name as indexes compare it.
pub(crate) fn normalize(name: &str) -> String {
    let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-").to_lowercase()
}

/// The package that a requirement names, and the rest of it. `None` for a bare path or URL.
pub(crate) fn split_name(requirement: &str) -> Option<(String, &str)> {
    let is_of_name =
        |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    let end = requirement.find(|character| !is_of_name(character)).unwrap_or(requirement.len());
    let (name, rest) = requirement.split_at(end);
    let is_place = rest.starts_with(['/', ':', '+'])
        || [".whl", ".tar.gz", ".zip"].iter().any(|suffix| name.ends_with(suffix));
    (name.starts_with(char::is_alphanumeric) && !is_place).then(|| (normalize(name), rest.trim()))
}

/// Replaces a lock's tests for extras and groups by their answers, which uv cannot be told.
pub(crate) fn settle_marker(marker: &str, extras: &[String], groups: &[String]) -> String {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        let of_extra = r#"\bextra\s*(?<operator>[=!]=)\s*["'](?<extra>[^"']*)["']"#;
        let of_set =
            r#"["'](?<item>[^"']*)["']\s*(?<not>not\s+)?in\s+(?<set>extras|dependency_groups)\b"#;
        Regex::new(&format!("{of_extra}|{of_set}")).expect("valid")
    });
    let answer = |test: &Captures| {
        let name =
            normalize(test.name("extra").or(test.name("item")).map_or("", |name| name.as_str()));
        let is =
            |group: &str, text: &str| test.name(group).is_some_and(|found| found.as_str() == text);
        let chosen = if is("set", "dependency_groups") { groups } else { extras };
        let is_negated = test.name("not").is_some() || is("operator", "!=");
        let holds = chosen.iter().any(|chosen| normalize(chosen) == name) != is_negated;
        if holds { "python_version >= '3'" } else { "python_version < '3'" }
    };
    TEST.replace_all(marker, answer).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_from_places() {
        assert_eq!(split_name("Zope.Interface[a] >=5"), Some(("zope-interface".into(), "[a] >=5")));
        assert_eq!(split_name("a @ https://b/c"), Some(("a".into(), "@ https://b/c")));
        for place in
            [".", "./a", "libs/a", "git+https://a/b", "https://a/b", "a-1-py3-none-any.whl"]
        {
            assert_eq!(split_name(place), None, "{place}");
        }
    }

    #[test]
    fn extras_and_groups_are_answered() {
        let marker = r#"extra == "ML" and os_name == "posix" or 'dev' in dependency_groups"#;
        assert_eq!(
            settle_marker(marker, &["ml".into()], &["default".into()]),
            r#"python_version >= '3' and os_name == "posix" or python_version < '3'"#
        );
    }
}
