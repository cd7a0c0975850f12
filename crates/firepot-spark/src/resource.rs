//! The files that an application names: where each one is, and what the job calls it.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::Blob;
use firepot_report::{refuse, warn};
use percent_encoding::percent_decode_str;

use crate::Url;

#[derive(Clone, Debug)]
pub enum Location {
    /// A file on this machine, by absolute path.
    Client(PathBuf),
    /// Bytes that firepot produces on demand.
    Made(Blob),
    /// `local:`, a path that exists on every node.
    Node(String),
    Remote(Url),
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub location: Location,
    /// From `#alias`.
    pub alias: Option<String>,
}

impl From<Location> for Resource {
    fn from(location: Location) -> Self {
        Self { location, alias: None }
    }
}

impl Resource {
    /// Reads one item of `--jars` and the like. A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path) -> Self {
        let (text, alias) = match text.rsplit_once('#') {
            Some((file, alias)) if !base.join(text).exists() => {
                (file, Some(percent_decode_str(alias).decode_utf8_lossy().into_owned()))
            }
            _ => (text, None),
        };
        let location = match Url::parse(text) {
            None => Location::Client(base.join(text).components().collect()),
            Some(url) if url.scheme == "file" => Location::Client(url.path.into()),
            Some(url) if url.scheme == "local" => Location::Node(url.path),
            Some(url) => Location::Remote(url),
        };
        Self { location, alias: alias.filter(|alias| !alias.is_empty()) }
    }

    /// The files on this machine that it matches as a glob; any other resource stays as it is.
    pub fn expand(self) -> Result<Vec<Self>> {
        let Location::Client(pattern) = &self.location else { return Ok(vec![self]) };
        if pattern.exists() {
            return Ok(vec![self]);
        }
        let files = Url::glob_here(&pattern.to_string_lossy());
        let mut files = files.with_context(|| format!("cannot expand {}", pattern.display()))?;
        files.retain(|path| path.is_file());
        if files.is_empty() && pattern.to_string_lossy().contains(['*', '?']) {
            warn(format!("{} matches no file", pattern.display()));
        } else if files.is_empty() {
            refuse!(
                "{} does not exist", pattern.display();
                "a path with no scheme is a file on this machine; write hdfs:///PATH for one on HDFS"
            );
        }
        self.at_each(files.into_iter().map(Location::Client).collect())
    }

    /// This resource once for each match of its glob.
    pub fn at_each(&self, matches: Vec<Location>) -> Result<Vec<Self>> {
        if self.alias.is_some() && matches.len() > 1 {
            refuse!("{self} matches {} files", matches.len(); "an alias can name only one file");
        }
        Ok(matches
            .into_iter()
            .map(|location| Self { location, alias: self.alias.clone() })
            .collect())
    }

    pub fn file_name(&self) -> String {
        match &self.location {
            Location::Client(path) => Url::of_path("file", path).file_name().to_owned(),
            Location::Made(blob) => blob.name.clone(),
            Location::Node(path) => Url::of_path("local", path).file_name().to_owned(),
            Location::Remote(url) => url.file_name().to_owned(),
        }
    }

    /// Its name in a working folder.
    pub fn link_name(&self) -> String {
        self.alias.clone().unwrap_or_else(|| self.file_name())
    }

    pub fn is_folder_here(&self) -> bool {
        matches!(&self.location, Location::Client(path) if path.is_dir())
    }

    /// Its bytes, if they are on this machine.
    pub fn blob(&self) -> Result<Option<Blob>> {
        match &self.location {
            Location::Client(path) => {
                let blob = Blob::from_file(self.file_name(), path);
                blob.with_context(|| format!("cannot ship {}", self.file_name())).map(Some)
            }
            Location::Made(blob) => Ok(Some(blob.clone())),
            Location::Node(_) | Location::Remote(_) => Ok(None),
        }
    }

    /// As one comma-separated value.
    pub fn join(resources: &[Self]) -> String {
        resources.iter().map(Self::to_string).collect::<Vec<_>>().join(",")
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Location::Client(path) => write!(formatter, "{}", Url::of_path("file", path)),
            Location::Made(blob) => write!(formatter, "{}", Url::encode(&blob.name)),
            Location::Node(path) => write!(formatter, "{}", Url::of_path("local", path)),
            Location::Remote(url) => write!(formatter, "{url}"),
        }?;
        self.alias.iter().try_for_each(|alias| write!(formatter, "#{}", Url::encode(alias)))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn locations_are_written_as_java_reads_them() {
        for (text, written) in [
            ("./a b.txt#my 别名", "file:///base/a%20b.txt#my%20别名"),
            ("100%.csv", "file:///base/100%25.csv"),
            ("file:/x/a%20b", "file:///x/a%20b"),
            ("local:/opt/x.jar", "local:///opt/x.jar"),
            ("hdfs://nn:8020/a.zip#env", "hdfs://nn:8020/a.zip#env"),
            ("https://host/a.jar?v=1", "https://host/a.jar?v=1"),
        ] {
            assert_eq!(Resource::parse(text, Path::new("/base")).to_string(), written);
        }
    }

    #[test]
    fn globs_expand_in_order_and_plain_names_must_exist() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["b.jar", "a.jar", "c[1].txt"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let names = |text| {
            let found = Resource::parse(text, folder.path()).expand();
            found.ok().map(|found| found.iter().map(Resource::link_name).collect::<Vec<_>>())
        };
        assert_eq!(names("*.jar").unwrap(), ["a.jar", "b.jar"]);
        assert_eq!(names("c[1].txt").unwrap(), ["c[1].txt"]);
        assert_eq!(names("*.jar#one"), None);
        assert_eq!(names("*.zip"), Some(Vec::new()));
        assert_eq!(names("missing.zip"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_name_survives_a_list(name in "[^/\0]{1,12}x", alias in "[^/\0]{1,8}") {
            let resource = Resource { location: Location::Client(Path::new("/d").join(&name)), alias: Some(alias) };
            let written = resource.to_string();
            prop_assert!(!written.contains([',', ' ']));
            let read = Resource::parse(&written, Path::new("/nowhere"));
            prop_assert_eq!((read.file_name(), read.alias), (name, resource.alias));
        }
    }
}
