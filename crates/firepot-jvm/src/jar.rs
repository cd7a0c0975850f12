//! Reading jars.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use firepot_content::holds_credentials;
use firepot_report::WithHint;
use zip::ZipArchive;

use crate::{ClassFile, Contents, manifest};

/// No class or manifest comes near this; an entry that does is damaged or hostile.
const LARGEST_ENTRY: u64 = 64 << 20;

pub struct Jar {
    path: PathBuf,
    pub(crate) archive: ZipArchive<BufReader<File>>,
}

impl Jar {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let archive = ZipArchive::new(BufReader::new(file))
            .with_context(|| format!("{} is not a jar", path.display()))
            .with_hint("build or download it again")?;
        Ok(Self { path: path.to_owned(), archive })
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.archive.file_names_raw().map(|name| String::from_utf8_lossy(name).into_owned())
    }

    pub fn read(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(index) = self.archive.index_for_name(name) else { return Ok(None) };
        let mut read = || {
            let mut bytes = Vec::new();
            self.archive.by_index(index)?.take(LARGEST_ENTRY).read_to_end(&mut bytes)?;
            ensure!((bytes.len() as u64) < LARGEST_ENTRY, "it inflates to over 64 MiB");
            Ok(Some(bytes))
        };
        read().with_context(|| format!("cannot read {name} in {}", self.path.display()))
    }

    pub fn read_text(&mut self, name: &str) -> Result<Option<String>> {
        Ok(self.read(name)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn manifest_main_class(&mut self) -> Result<Option<String>> {
        Ok(self
            .read_text(manifest::PATH)?
            .and_then(|text| manifest::attribute(&text, "Main-Class")))
    }

    /// The name of an entry that holds a key, if there is one.
    pub fn find_credentials(&mut self) -> Option<String> {
        let names: Vec<String> = self.names().filter(|name| !name.ends_with(".class")).collect();
        names.into_iter().find(|name| {
            holds_credentials(name, || self.read(name).ok().flatten().unwrap_or_default())
        })
    }

    pub fn contents(&mut self) -> Result<Contents> {
        self.contents_of(|_| true)
    }

    /// Of the classes whose entry names `include` accepts.
    pub(crate) fn contents_of(&mut self, include: impl Fn(&str) -> bool) -> Result<Contents> {
        let is_class = |name: &String| {
            name.ends_with(".class")
                && !name.starts_with("META-INF/")
                && name != "module-info.class"
        };
        let names: Vec<String> =
            self.names().filter(is_class).filter(|name| include(name)).collect();
        let mut contents = Contents::default();
        for name in names {
            let bytes = self.read(&name)?.unwrap_or_default();
            // A resource may be called `.class`; if it is damaged code, the JVM will say so.
            let _ = ClassFile::parse(&bytes).and_then(|class| contents.add(&class));
        }
        contents.mains.sort();
        Ok(contents)
    }
}
