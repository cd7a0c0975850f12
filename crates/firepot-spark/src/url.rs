//! URLs of files, as Hadoop and Spark write them.

mod glob;

use std::fmt;
use std::path::Path;

use percent_encoding::percent_decode_str;

/// Unlike a web URL, its path is kept decoded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Url {
    pub scheme: String,
    /// `host:port`, a name service, or empty.
    pub authority: String,
    pub path: String,
    pub query: Option<String>,
}

impl Url {
    /// `None` for a bare path.
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once(':')?;
        let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
        if !is_scheme || !rest.starts_with('/') {
            return None;
        }
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        let (path, query) = match path.split_once('?') {
            Some((path, query)) if scheme.starts_with("http") => (path, Some(query.to_owned())),
            _ => (path, None),
        };
        let path = percent_decode_str(path).decode_utf8_lossy().into_owned();
        Some(Self { scheme: scheme.to_lowercase(), authority: authority.to_owned(), path, query })
    }

    pub fn of_path(scheme: &str, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_string_lossy().into_owned();
        Self { scheme: scheme.to_owned(), authority: String::new(), path, query: None }
    }

    pub fn with_path(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self.clone() }
    }

    pub fn join(&self, relative: &str) -> Self {
        self.with_path(format!("{}/{relative}", self.path.trim_end_matches('/')))
    }

    /// The paths of the folders above, outermost first.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        self.path.match_indices('/').map(|(end, _)| &self.path[..end.max(1)])
    }

    pub fn file_name(&self) -> &str {
        self.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    /// Percent-encodes what `java.net.URI` rejects, and commas, at which Spark splits lists.
    pub fn encode(text: &str) -> String {
        let mut encoded = String::with_capacity(text.len());
        for character in text.chars() {
            if character.is_alphanumeric() || "/-_.~!$&'()*+;=:@".contains(character) {
                encoded.push(character);
            } else {
                let bytes = character.to_string().into_bytes();
                encoded.extend(bytes.iter().map(|byte| format!("%{byte:02X}")));
            }
        }
        encoded
    }
}

impl fmt::Display for Url {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}://{}{}", self.scheme, self.authority, Self::encode(&self.path))?;
        self.query.iter().try_for_each(|query| write!(formatter, "?{query}"))
    }
}
