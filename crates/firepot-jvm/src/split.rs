//! Splitting a fat jar into stable pieces and a small application piece.
//!
//! On one class path the pieces behave as the jar did: every entry is in exactly one, a package is
//! never divided, and each piece has its folders' entries and the manifest's package attributes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::{Cache, Digest, SourceFile, ZipBuilder};
use firepot_spark::{Library, safe_file_name};
use serde::{Deserialize, Serialize};

use crate::{Jar, manifest};

/// A smaller jar is as quickly sent whole.
const WORTH_SPLITTING: u64 = 4 << 20;
const APPLICATION_BYTES: u64 = 512 << 10;
const SMALL_RESOURCE: u64 = 32 << 10;
const OWN_PIECES: usize = 4;
const LIBRARY_PIECES: usize = 16;
const RELOCATION_WORDS: [&str; 5] = ["shaded", "shade", "shadow", "repackaged", "relocated"];

#[derive(Clone, Serialize, Deserialize)]
pub enum Split {
    /// With the reason, unless the jar is simply small.
    Whole(Option<String>),
    Pieces {
        application: PathBuf,
        others: Vec<Library>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Application,
    /// More of the main class's organisation's code, which also changes often.
    Own(usize),
    Library(usize),
}

pub fn split_jar(path: &Path, main_class: &str, cache: &Cache) -> Result<Split> {
    let file = SourceFile::at(path)?;
    if file.fingerprint.size < WORTH_SPLITTING {
        return Ok(Split::Whole(None));
    }
    let key = Digest::of_key(&("split", path.to_string_lossy(), file.fingerprint, main_class));
    let is_kept = |split: &Split| match split {
        Split::Whole(_) => true,
        Split::Pieces { application, others } => others
            .iter()
            .map(|piece| &piece.path)
            .chain([application])
            .all(|path| cache.still_keeps(path)),
    };
    if let Some(known) = cache.recall(&key).filter(is_kept) {
        return Ok(known);
    }
    let split = Splitter::new(path, main_class)?.split(cache)?;
    anyhow::ensure!(
        SourceFile::at(path)?.fingerprint == file.fingerprint,
        "{} changed while it was being read",
        path.display()
    );
    if file.is_settled {
        cache.remember(&key, &split);
    }
    Ok(split)
}

struct Splitter {
    jar: Jar,
    file_name: String,
    names: Vec<String>,
    /// With a final `/`.
    main_package: String,
    manifest: String,
}

/// The entry's folder, seeing through a multi-release jar's `META-INF/versions/N/`.
fn package_of(name: &str) -> &str {
    let name = name
        .strip_prefix("META-INF/versions/")
        .and_then(|rest| rest.split_once('/'))
        .map_or(name, |(_, rest)| rest);
    &name[..name.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The first `depth` folders of a package, or all of a shallower one.
fn prefix(package: &str, depth: usize) -> &str {
    package.match_indices('/').nth(depth - 1).map_or(package, |(slash, _)| &package[..=slash])
}

impl Splitter {
    fn new(path: &Path, main_class: &str) -> Result<Self> {
        let mut jar = Jar::open(path)?;
        Ok(Self {
            file_name: safe_file_name(&path.file_name().unwrap_or_default().to_string_lossy()),
            names: jar.names().collect(),
            main_package: package_of(&main_class.replace('.', "/")).to_owned(),
            manifest: jar.read_text(manifest::PATH)?.unwrap_or_default(),
            jar,
        })
    }

    fn split(mut self, cache: &Cache) -> Result<Split> {
        let mut sizes = Vec::with_capacity(self.names.len());
        let mut digests = Vec::with_capacity(self.names.len());
        for index in 0..self.names.len() {
            let mut entry = self.jar.archive.by_index_raw(index)?;
            let (digest, size) = Digest::with_size(|out| {
                out.write_all(&entry.crc32().to_le_bytes())?;
                io::copy(&mut entry, out).map(drop)
            })?;
            sizes.push(size);
            digests.push(digest);
        }
        let parts = self.assign(&sizes);
        if let Some(reason) = self.reason_to_stay_whole(&parts)? {
            return Ok(Split::Whole(Some(reason)));
        }
        let folders: HashMap<&str, usize> = self
            .names
            .iter()
            .map(String::as_str)
            .zip(0..)
            .filter(|(name, _)| name.ends_with('/'))
            .collect();
        let (mut application, mut others) = (PathBuf::new(), Vec::new());
        for (part, files) in &parts {
            let names = files.iter().map(|index| &*self.names[*index]);
            let ancestors = names
                .flat_map(|name| name.match_indices('/').map(move |(slash, _)| &name[..=slash]));
            let indices: BTreeSet<usize> =
                ancestors.filter_map(|folder| folders.get(folder)).chain(files).copied().collect();
            // By name, since shading orders entries by dependency.
            let mut indices = Vec::from_iter(indices);
            indices.sort_unstable_by_key(|index| &self.names[*index]);
            let (name, manifest) = match part {
                Part::Application => (self.file_name.clone(), self.manifest.clone()),
                Part::Own(number) => {
                    (format!("own-{number}.jar"), manifest::for_packages(&self.manifest))
                }
                Part::Library(number) => {
                    (format!("libraries-{number:02}.jar"), manifest::for_packages(&self.manifest))
                }
            };
            let contents: Vec<_> =
                indices.iter().map(|index| (&self.names[*index], &digests[*index])).collect();
            let entry = format!("split-{}", Digest::of_key(&(&name, &manifest, contents)));
            let write = |folder: &Path| {
                let mut piece = ZipBuilder::new(BufWriter::new(File::create(folder.join(&name))?));
                if !manifest.is_empty() {
                    piece.add_bytes(manifest::PATH, manifest.as_bytes())?;
                }
                indices
                    .iter()
                    .try_for_each(|index| piece.copy(self.jar.archive.by_index_raw(*index)?))?;
                piece.finish().map(drop)
            };
            let path = cache.entry(&entry, write)?.join(&name);
            match part {
                Part::Application => application = path,
                _ => others.push(Library {
                    identity: name.clone(),
                    name,
                    path,
                    volatile: matches!(part, Part::Own(_)),
                }),
            }
        }
        Ok(Split::Pieces { application, others })
    }

    /// The indices of each part's files. Folders follow their files; empty ones stay with the application.
    fn assign(&self, sizes: &[u64]) -> BTreeMap<Part, Vec<usize>> {
        let is_shared_domain = ["com/github/", "io/github/", "org/apache/", "co/uk/", "uk/co/"]
            .contains(&prefix(&self.main_package, 2));
        let own_depth = if is_shared_domain { 3 } else { 2 };
        let is_under = |package: &str, root: &str| {
            let is_relocated =
                |rest: &str| rest.split('/').any(|word| RELOCATION_WORDS.contains(&word));
            !root.is_empty() && package.strip_prefix(root).is_some_and(|rest| !is_relocated(rest))
        };
        // The widest tree around the main class that is still small.
        let size_under = |root: &str| {
            self.names
                .iter()
                .zip(sizes)
                .filter(|(name, _)| is_under(package_of(name), root))
                .map(|(_, size)| size)
                .sum::<u64>()
        };
        let mut roots = (own_depth..=own_depth.max(self.main_package.matches('/').count()))
            .map(|depth| prefix(&self.main_package, depth));
        let root = roots.find(|root| size_under(root) <= APPLICATION_BYTES).unwrap_or_default();
        let mut buckets: HashMap<&str, usize> = HashMap::new();
        let mut parts = BTreeMap::from([(Part::Application, Vec::new())]);
        let file_names: BTreeSet<&str> =
            self.names.iter().filter(|name| !name.ends_with('/')).map(String::as_str).collect();
        for (index, name) in
            self.names.iter().enumerate().filter(|(_, name)| *name != manifest::PATH)
        {
            let package = package_of(name);
            let mut bucket = |key, count| {
                *buckets
                    .entry(key)
                    .or_insert_with(|| Digest::of(key).bucket(OWN_PIECES * LIBRARY_PIECES))
                    % count
            };
            let is_loose =
                !name.ends_with(".class") && (package.is_empty() || package == "META-INF/");
            let part = if name.ends_with('/') {
                match file_names.range(name.as_str()..).next() {
                    Some(file) if file.starts_with(name) => continue,
                    _ => Part::Application,
                }
            } else if is_loose && sizes[index] > SMALL_RESOURCE {
                Part::Library(bucket(name, LIBRARY_PIECES))
            } else if is_loose
                || package.is_empty()
                || package == self.main_package
                || is_under(package, root)
                || name.ends_with("/pom.properties")
            {
                // Maven writes the time of each build into the project's pom.properties.
                Part::Application
            } else if is_under(package, prefix(&self.main_package, own_depth)) {
                Part::Own(bucket(package, OWN_PIECES))
            } else {
                Part::Library(bucket(prefix(package, 3), LIBRARY_PIECES))
            };
            parts.entry(part).or_default().push(index);
        }
        parts
    }

    fn reason_to_stay_whole(
        &mut self,
        parts: &BTreeMap<Part, Vec<usize>>,
    ) -> Result<Option<String>> {
        let is_signature = |name: &&String| name.starts_with("META-INF/") && name.ends_with(".SF");
        if let Some(name) = self.names.iter().find(|name| {
            is_signature(name) || name.ends_with(".jar") || *name == "META-INF/INDEX.LIST"
        }) {
            let what =
                if is_signature(&name) { "is signed".to_owned() } else { format!("holds {name}") };
            return Ok(Some(format!("it {what}")));
        } else if manifest::attribute(&self.manifest, "Class-Path")
            .is_some_and(|path| !path.is_empty())
        {
            return Ok(Some("its manifest has a Class-Path".to_owned()));
        }
        let own = parts
            .iter()
            .filter(|(part, _)| !matches!(part, Part::Library(_)))
            .flat_map(|(_, indices)| indices);
        let own: BTreeSet<&str> = own.map(|index| &*self.names[*index]).collect();
        Ok(self.jar.contents_of(|name| own.contains(name))?.needs_one_jar)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MANIFEST: &str = "Manifest-Version: 1.0\r\nMain-Class: com.acme.etl.Main\r\nMulti-Release: true\r\nBuilt-At: NOW\r\n\r\n";

    fn noise(seed: usize, size: usize) -> Vec<u8> {
        (0..size / 64)
            .flat_map(|index| Digest::of(format!("{seed} {index}")).to_string().into_bytes())
            .collect()
    }

    fn split(folder: &Path, main: &str, extra: &str) -> Split {
        let mut jar = ZipBuilder::new(File::create(folder.join("fat.jar")).unwrap());
        jar.add_bytes(manifest::PATH, MANIFEST.replace("NOW", main).as_bytes()).unwrap();
        ["com", "com/acme", "org", "empty"].iter().for_each(|name| jar.add_folder(name).unwrap());
        for name in ["com/acme/etl/Main.class", "com/acme/util/Help.class", "app.conf", extra] {
            jar.add_bytes(name, main.as_bytes()).unwrap();
        }
        for library in 0..30 {
            jar.add_bytes(&format!("org/lib{library}/A.class"), &noise(library, 300_000)).unwrap();
            jar.add_bytes(&format!("META-INF/versions/11/org/lib{library}/A.class"), b"11")
                .unwrap();
        }
        jar.add_bytes("com/acme/shaded/B.class", b"relocated").unwrap();
        jar.finish().unwrap();
        split_jar(&folder.join("fat.jar"), "com.acme.etl.Main", &Cache::at(folder).unwrap())
            .unwrap()
    }

    #[test]
    fn pieces_hold_every_file_once_and_only_the_small_one_changes() {
        let folder = tempfile::tempdir().unwrap();
        let (
            Split::Pieces { application, others },
            Split::Pieces { application: edited, others: same },
        ) = (split(folder.path(), "one", "a.txt"), split(folder.path(), "two", "a.txt"))
        else {
            panic!("not split");
        };
        assert!(application != edited && others == same && others.len() > 8);
        let names = |path: &Path| Vec::from_iter(Jar::open(path).unwrap().names());
        let own = [
            "META-INF/MANIFEST.MF",
            "a.txt",
            "app.conf",
            "com/",
            "com/acme/",
            "com/acme/etl/Main.class",
            "com/acme/util/Help.class",
            "empty/",
        ];
        assert_eq!(names(&application), own);
        let mut files = 0;
        for piece in &others {
            let (names, mut jar) = (names(&piece.path), Jar::open(&piece.path).unwrap());
            assert_eq!(
                jar.read_text(manifest::PATH).unwrap().unwrap(),
                "Manifest-Version: 1.0\r\nMulti-Release: true\r\n\r\n"
            );
            for name in names.iter().filter(|name| name.starts_with("org/lib")) {
                assert!(
                    names.contains(&format!("META-INF/versions/11/{name}"))
                        && names.contains(&"org/".to_owned())
                );
            }
            files += names.iter().filter(|name| name.ends_with(".class")).count();
        }
        assert_eq!(files, 61);
    }

    #[test]
    fn a_signed_jar_or_one_with_nested_jars_stays_whole() {
        let folder = tempfile::tempdir().unwrap();
        for (extra, expected) in
            [("META-INF/A.SF", "it is signed"), ("lib/a.jar", "it holds lib/a.jar")]
        {
            assert!(
                matches!(split(folder.path(), "one", extra), Split::Whole(Some(reason)) if reason == expected)
            );
        }
    }
}
