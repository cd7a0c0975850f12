//! What firepot needs to know of a base's files. Each layer is read for it once, ever.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::Cache;
use firepot_report::step;
use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};

use crate::oci::Descriptor;
use crate::source::Source;

const KEPT: [&str; 7] = [
    "/etc/passwd",
    "/release",
    "/cacerts",
    "/ca-certificates.crt",
    "/tls-ca-bundle.pem",
    "/ca-bundle.crt",
    "/cacert.pem",
];
const NOTED: [&str; 5] = [".jar", "/bin/bash", "/bin/java", "/libc.so.6", "/pyspark.zip"];
const LARGEST_KEPT: u64 = 4 << 20;

#[derive(Clone, Serialize, Deserialize)]
enum Entry {
    Present,
    /// Its content is in this file of the layer's cache entry.
    Kept(PathBuf),
    Link(String),
}

/// By absolute path. Only links and a few kinds of file are known.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    entries: BTreeMap<String, Entry>,
    /// Paths that this layer removes from those below it, with all that they hold.
    deleted: Vec<String>,
}

impl Facts {
    pub fn of_layer(layer: &Descriptor, source: &Source, cache: &Cache) -> Result<Self> {
        let digest = layer.digest()?;
        let scan = |folder: &Path| {
            step(format!("reading the base's layer {}, once", digest.short()));
            let file = BufReader::new(File::open(
                source.layer(layer, cache)?.blob.path().context("a layer is a file")?,
            )?);
            let bytes: Box<dyn Read> = match &layer.media_type {
                kind if kind.ends_with("gzip") => Box::new(MultiGzDecoder::new(file)),
                kind if kind.ends_with("zstd") => Box::new(zstd::Decoder::with_buffer(file)?),
                _ => Box::new(file),
            };
            Ok(fs::write(
                folder.join("facts.json"),
                serde_json::to_vec(&Self::scan(bytes, folder)?)?,
            )?)
        };
        let folder = cache.entry(&format!("layer-{digest}"), scan)?;
        let mut facts: Self = serde_json::from_slice(&fs::read(folder.join("facts.json"))?)?;
        for entry in facts.entries.values_mut() {
            if let Entry::Kept(name) = entry {
                *name = folder.join(&name);
            }
        }
        Ok(facts)
    }

    fn scan(layer: impl Read, folder: &Path) -> Result<Self> {
        let mut facts = Self::default();
        for (number, entry) in tar::Archive::new(layer).entries()?.enumerate() {
            let mut entry = entry?;
            let path = format!(
                "/{}",
                String::from_utf8_lossy(&entry.path_bytes())
                    .trim_start_matches("./")
                    .trim_matches('/')
            );
            let (parent, name) = path.rsplit_once('/').unwrap_or_default();
            let kind = entry.header().entry_type();
            let is_kept = KEPT.iter().any(|suffix| path.ends_with(suffix))
                || name.starts_with("spark-launcher_");
            let known = if let Some(hidden) = name.strip_prefix(".wh.") {
                facts.deleted.push(if hidden == ".wh..opq" {
                    format!("{parent}/")
                } else {
                    format!("{parent}/{hidden}")
                });
                continue;
            } else if let Some(target) =
                entry.link_name_bytes().filter(|_| !path.contains("/share/"))
            {
                Entry::Link(format!(
                    "{}{}",
                    if kind.is_hard_link() { "/" } else { "" },
                    String::from_utf8_lossy(&target)
                ))
            } else if kind.is_file() && is_kept && entry.size() <= LARGEST_KEPT {
                std::io::copy(&mut entry, &mut File::create(folder.join(number.to_string()))?)?;
                Entry::Kept(number.to_string().into())
            } else if kind.is_file()
                && (NOTED.iter().any(|suffix| path.ends_with(suffix))
                    || name.starts_with("python3"))
            {
                Entry::Present
            } else {
                continue;
            };
            facts.entries.insert(path, known);
        }
        Ok(facts)
    }

    /// Bottom layer first.
    pub fn merge(layers: Vec<Self>) -> Self {
        let mut merged = Self::default();
        for layer in layers {
            for deleted in layer.deleted {
                let inside = format!("{}/", deleted.trim_end_matches('/'));
                merged.entries.retain(|path, _| *path != deleted && !path.starts_with(&inside));
            }
            merged.entries.extend(layer.entries);
        }
        merged
    }

    /// Notes a file that a layer being built adds, with where its content is on this machine.
    pub fn add(&mut self, path: &str, content: &Path) {
        self.entries.insert(path.to_owned(), Entry::Kept(content.to_owned()));
    }

    /// The path with every link in it followed.
    pub fn resolve(&self, path: &str) -> String {
        let mut pending: Vec<&str> = path.rsplit('/').collect();
        let (mut resolved, mut links) = (String::new(), 0);
        while let Some(part) = pending.pop() {
            let next = format!("{resolved}/{part}");
            match (part, self.entries.get(&next)) {
                ("" | ".", _) => {}
                ("..", _) => resolved.truncate(resolved.rfind('/').unwrap_or(0)),
                (_, Some(Entry::Link(target))) if links < 40 => {
                    links += 1;
                    resolved.truncate(if target.starts_with('/') { 0 } else { resolved.len() });
                    pending.extend(target.rsplit('/'));
                }
                _ => resolved = next,
            }
        }
        resolved
    }

    pub fn has(&self, path: &str) -> bool {
        self.entries.contains_key(&self.resolve(path))
    }

    pub fn find_program(&self, search_path: &str, name: &str) -> Option<String> {
        search_path.split(':').map(|folder| format!("{folder}/{name}")).find(|path| self.has(path))
    }

    /// The minor version that `python3` on that path has in its real name.
    pub fn python_minor(&self, search_path: &str) -> Option<u64> {
        let program = self.resolve(&self.find_program(search_path, "python3")?);
        program.rsplit_once("python3.")?.1.parse().ok()
    }

    /// Its minor version, or a lower bound of it: from 2.34 on the file's name does not say.
    pub fn glibc(&self) -> Option<u64> {
        let library = self.resolve(self.entries.keys().find(|path| path.ends_with("/libc.so.6"))?);
        let named = library
            .rsplit_once("libc-2.")
            .and_then(|(_, rest)| rest.strip_suffix(".so")?.parse().ok());
        Some(named.unwrap_or(34))
    }

    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        match self.entries.get(&self.resolve(path))? {
            Entry::Kept(file) => fs::read(file).ok(),
            _ => None,
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn names_in(&self, folder: &str) -> impl Iterator<Item = &str> {
        let names = self
            .entries
            .keys()
            .filter_map(move |path| path.strip_prefix(folder)?.strip_prefix('/'));
        names.filter(|name| !name.contains('/'))
    }
}

#[cfg(test)]
mod tests {
    use firepot_content::{Blob, Member};

    use super::*;

    fn layer(members: &[(&str, &str)]) -> Facts {
        let member = |target: &str| {
            if target.is_empty() {
                Member::File(Blob::from_bytes("", ""), 0o644)
            } else {
                Member::Link(target.into())
            }
        };
        let mut bytes = Vec::new();
        Blob::tar_of(
            "",
            members.iter().map(|(name, target)| (name.to_string(), member(target))).collect(),
        )
        .write_to(&mut bytes)
        .unwrap();
        Facts::scan(&bytes[..], tempfile::tempdir().unwrap().path()).unwrap()
    }

    #[test]
    fn links_are_followed_and_whiteouts_remove() {
        let far = format!("../{}", "s".repeat(120));
        let jar = |name: &str| format!("{}/jars/{name}.jar", &far[3..]);
        let lower = layer(&[
            ("./bin", "usr/bin"),
            ("usr/bin/bash", ""),
            ("opt/spark", &far),
            (&jar("a"), ""),
            (&jar("b"), ""),
            ("loop", "loop"),
        ]);
        let facts = Facts::merge(vec![lower, layer(&[(&jar(".wh.a"), "")])]);
        assert!(facts.has("/bin/bash") && !facts.has("/loop/bin/bash"));
        assert_eq!(Vec::from_iter(facts.names_in(&facts.resolve("/opt/spark/jars"))), ["b.jar"]);
    }
}
