//! What firepot needs to know of a base's files. Each layer is read for it once, ever.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::Cache;
use firepot_report::step;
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
/// Every path of a layer, each ended by a zero byte. It is large, and read only when asked.
const LISTING: &str = "paths";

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
    /// Each layer's listing and what it removes, bottom first.
    #[serde(skip)]
    listings: Vec<(PathBuf, Vec<String>)>,
}

pub(crate) fn path_in_image(entry: &tar::Entry<impl Read>) -> String {
    let path = entry.path_bytes();
    format!("/{}", String::from_utf8_lossy(&path).trim_start_matches("./").trim_matches('/'))
}

impl Facts {
    pub fn of_layer(layer: &Descriptor, source: &Source, cache: &Cache) -> Result<Self> {
        let digest = layer.digest()?;
        let scan = |folder: &Path| {
            step(format!("reading the base's layer {}, once", digest.short()));
            let bytes = source.open_layer(layer, cache)?;
            Ok(fs::write(
                folder.join("facts.json"),
                serde_json::to_vec(&Self::scan(bytes, folder)?)?,
            )?)
        };
        // Entries called `layer-` have no listing.
        let folder = cache.entry(&format!("layer2-{digest}"), scan)?;
        let mut facts: Self = serde_json::from_slice(&fs::read(folder.join("facts.json"))?)?;
        for entry in facts.entries.values_mut() {
            if let Entry::Kept(name) = entry {
                *name = folder.join(&name);
            }
        }
        Ok(facts.listed_in(&folder))
    }

    fn listed_in(self, folder: &Path) -> Self {
        Self { listings: vec![(folder.join(LISTING), self.deleted.clone())], ..self }
    }

    fn scan(layer: impl Read, folder: &Path) -> Result<Self> {
        let (mut facts, mut listing) = (Self::default(), String::new());
        for (number, entry) in tar::Archive::new(layer).entries()?.enumerate() {
            let mut entry = entry?;
            let path = path_in_image(&entry);
            let (parent, name) = path.rsplit_once('/').unwrap_or_default();
            let kind = entry.header().entry_type();
            listing.extend([&*path, if kind.is_dir() { "/\0" } else { "\0" }]);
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
        fs::write(folder.join(LISTING), listing)?;
        Ok(facts)
    }

    /// Bottom layer first.
    pub fn merge(layers: Vec<Self>) -> Self {
        let mut merged = Self::default();
        for layer in layers {
            for deleted in layer.deleted {
                merged.entries.retain(|path, _| !is_within(path, &deleted));
            }
            merged.listings.extend(layer.listings);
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

    /// As [`Self::has`], for any kind of file or folder. What cannot be told counts as present.
    pub fn may_have(&self, path: &str) -> bool {
        let path = self.resolve(path);
        for (listing, deleted) in self.listings.iter().rev() {
            let Ok(listing) = fs::read_to_string(listing) else { return true };
            // Something on the way that is no folder is a link that was not noted.
            let leads_there = |listed: &str| {
                is_within(listed, &path) || !listed.ends_with('/') && is_within(&path, listed)
            };
            if listing.split_terminator('\0').any(leads_there) {
                return true;
            } else if deleted.iter().any(|deleted| is_within(&path, deleted)) {
                return false;
            }
        }
        false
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

/// Whether `path` is `top` or lies below it; with a final slash, `top` means only what it holds.
fn is_within(path: &str, top: &str) -> bool {
    let rest = path.strip_prefix(top);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || top.ends_with('/'))
}

#[cfg(test)]
mod tests {
    use firepot_content::{Blob, Digest, Member};

    use super::*;

    fn layer(folder: &Path, members: &[(&str, &str)]) -> Facts {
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
        Facts::scan(&bytes[..], folder).unwrap().listed_in(folder)
    }

    #[test]
    fn a_layer_may_stop_at_its_last_files_last_byte() {
        let file = Member::File(Blob::from_bytes("", "root"), 0o644);
        let mut bytes = Vec::new();
        Blob::tar_of("", [("etc/passwd".to_owned(), file)].into()).write_to(&mut bytes).unwrap();
        bytes.truncate(bytes.iter().rposition(|byte| *byte != 0).unwrap() + 1);

        let (layout, digest) = (tempfile::tempdir().unwrap(), Digest::of(&bytes));
        let blobs = layout.path().join("blobs/sha256");
        fs::create_dir_all(&blobs).unwrap();
        fs::write(blobs.join(digest.to_string()), bytes).unwrap();
        let facts = Facts::of_layer(
            &Descriptor { digest: digest.oci(), ..Descriptor::default() },
            &Source::Layout(layout.path().to_owned(), None),
            &Cache::at(&layout.path().join("cache")).unwrap(),
        );
        assert_eq!(facts.unwrap().read("/etc/passwd").unwrap(), b"root");
    }

    #[test]
    fn links_are_followed_and_whiteouts_remove() {
        let far = format!("../{}", "s".repeat(120));
        let jar = |name: &str| format!("{}/jars/{name}.jar", &far[3..]);
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let lower = layer(
            folders[0].path(),
            &[
                ("app/job.py", ""),
                ("usr/share/app", "/app"),
                ("./bin", "usr/bin"),
                ("usr/bin/bash", ""),
                ("opt/spark", &far),
                (&jar("a"), ""),
                (&jar("b"), ""),
                ("loop", "loop"),
            ],
        );
        let facts = Facts::merge(vec![lower, layer(folders[1].path(), &[(&jar(".wh.a"), "")])]);
        assert!(facts.has("/bin/bash") && !facts.has("/loop/bin/bash"));
        assert_eq!(Vec::from_iter(facts.names_in(&facts.resolve("/opt/spark/jars"))), ["b.jar"]);
        for path in ["/app", "/app/job.py", "/opt/spark/jars/b.jar", "/usr/share/app/job.py"] {
            assert!(facts.may_have(path), "{path}");
        }
        assert!(!facts.may_have("/app/job") && !facts.may_have("/opt/spark/jars/a.jar"));
    }
}
