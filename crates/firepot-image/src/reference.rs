//! Image references: `[registry/]repository[:tag][@digest]`.

use std::fmt;
use std::str::FromStr;

use firepot_content::Digest;
use firepot_report::refuse;

pub(crate) const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub registry: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<Digest>,
}

impl FromStr for Reference {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (rest, digest) = text
            .split_once('@')
            .map_or((text, None), |(rest, digest)| (rest, Some(Digest::parse_oci(digest))));
        let (name, tag) = rest
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'))
            .map_or((rest, None), |(name, tag)| (name, Some(tag)));
        let (registry, repository) = match name.split_once('/') {
            Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
            _ => (DOCKER_HUB, name),
        };
        let is_word = |word: &str, others: &str| {
            word.starts_with(|first: char| {
                first.is_ascii_alphanumeric() || "_[".contains(first) && others.contains(first)
            }) && word.chars().all(|found| found.is_ascii_alphanumeric() || others.contains(found))
        };
        let is_valid = is_word(registry, ".-:[]")
            && repository
                .split('/')
                .all(|part| is_word(part, "._-") && part == part.to_lowercase())
            && tag.is_none_or(|tag| is_word(tag, "._-") && tag.len() <= 128)
            && digest != Some(None);
        if !is_valid {
            refuse!("`{text}` is not an image reference"; "write it as REGISTRY/repository[:tag], with the repository in lower case");
        }
        let library =
            if registry == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
        Ok(Self {
            registry: registry.to_owned(),
            repository: format!("{library}{repository}"),
            tag: tag.map(String::from),
            digest: digest.flatten(),
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.registry, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(formatter, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(formatter, "@{}", digest.oci()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_completed_as_docker_does() {
        let pinned = format!("localhost:5000/a/b:1.0@{}", Digest::of("").oci());
        for (text, whole) in [
            ("debian:13", "docker.io/library/debian:13"),
            ("apache/spark", "docker.io/apache/spark"),
            (&pinned, &pinned),
        ] {
            assert_eq!(text.parse::<Reference>().unwrap().to_string(), whole);
        }
        for text in ["", "Etl", "https://host/a", "host.io/../a", "a:b?c", "a@sha256:12", "a b"] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
