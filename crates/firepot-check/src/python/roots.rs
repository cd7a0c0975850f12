//! The places on the driver's import path whose files are on this machine.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use firepot_content::list_folder;
use serde::Serialize;

use crate::archives::shelf::file_name;
use crate::zip::{self, Place};

/// More than any generated module that is worth reading.
const LARGEST_SOURCE: u64 = 1 << 20;
const MOST_NAME_BYTES: usize = 16 << 20;

#[derive(Serialize)]
pub(super) enum Source {
    Folder(PathBuf),
    /// One module's file, with the name that it arrives under.
    Module(String, PathBuf),
    Zip(PathBuf),
}

pub(super) enum Root {
    /// With the compiled modules of each folder below it that has been listed.
    Folder(PathBuf, RefCell<BTreeMap<PathBuf, Vec<String>>>),
    Module(String, PathBuf),
    Zip(Zip),
}

pub(super) struct Zip {
    pub name: String,
    pub entries: BTreeMap<String, Place>,
    file: File,
}

/// What a root has under a module's name, the one that Python prefers first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Found {
    /// With its file; one that is not source has none to read.
    Loadable(Option<String>),
    /// An extension module's file in a zip, where Python does not look for one.
    Zipped(String),
    Namespace,
}

pub(super) fn is_extension(file: &str) -> bool {
    file.ends_with(".so") || file.ends_with(".pyd")
}

pub(super) fn read_source(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_SOURCE)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

impl Source {
    pub fn path(&self) -> &Path {
        let (Self::Folder(path) | Self::Module(_, path) | Self::Zip(path)) = self;
        path
    }

    pub fn open(&self) -> Option<Root> {
        Some(match self {
            Self::Folder(path) => Root::Folder(path.clone(), RefCell::default()),
            Self::Module(name, path) => Root::Module(name.clone(), path.clone()),
            Self::Zip(path) => {
                let (mut entries, mut size) = (BTreeMap::new(), 0);
                let file = zip::list(path, |name, _, place| {
                    size += name.len() + size_of::<(String, Place)>();
                    if size <= MOST_NAME_BYTES {
                        entries.insert(String::from_utf8_lossy(name).into_owned(), place);
                    }
                });
                let file = file.ok().filter(|_| size <= MOST_NAME_BYTES)?;
                Root::Zip(Zip { name: file_name(path), entries, file })
            }
        })
    }
}

impl Zip {
    pub fn starting_with<'a>(&'a self, start: &'a str) -> impl Iterator<Item = &'a String> {
        let later = self.entries.range(start.to_owned()..).map(|(name, _)| name);
        later.take_while(move |name| name.starts_with(start))
    }

    pub fn read(&self, file: &str) -> Option<String> {
        let place = self.entries.get(file).filter(|at| u64::from(at.size) <= LARGEST_SOURCE)?;
        Some(String::from_utf8_lossy(&zip::read(&self.file, *place).ok()?).into_owned())
    }
}

impl Root {
    /// `stem` is a module's name with `/` for each dot. `watch` is told what the answer rests on.
    pub fn find(&self, stem: &str, watch: &mut dyn FnMut(&Path)) -> Option<Found> {
        let sources = [format!("{stem}/__init__.py"), format!("{stem}.py")];
        match self {
            Self::Module(name, _) => {
                (*name == sources[1]).then(|| Found::Loadable(Some(name.clone())))
            }
            Self::Folder(root, compiled) => {
                let path = root.join(stem);
                let (folder, start) = (path.parent()?, format!("{}.", file_name(&path)));
                watch(folder);
                watch(&path);
                let mut compiled = compiled.borrow_mut();
                let compiled = compiled.entry(folder.to_owned()).or_insert_with(|| {
                    let names = list_folder(folder).into_iter().map(|file| file_name(&file));
                    names.filter(|name| is_extension(name) || name.ends_with(".pyc")).collect()
                });
                let source = sources.into_iter().find(|file| root.join(file).is_file());
                if source.is_some() || compiled.iter().any(|name| name.starts_with(&start)) {
                    Some(Found::Loadable(source))
                } else {
                    path.is_dir().then_some(Found::Namespace)
                }
            }
            Self::Zip(zip) => {
                let has = |file: &String| zip.entries.contains_key(file);
                let is_compiled = sources.iter().any(|file| has(&format!("{file}c")));
                let source = sources.into_iter().find(has);
                if source.is_some() || is_compiled {
                    return Some(Found::Loadable(source));
                }
                let (as_file, as_folder) = (format!("{stem}."), format!("{stem}/"));
                let extension = zip.starting_with(&as_file).find(|file| is_extension(file));
                let folder = zip.starting_with(&as_folder).next().map(|_| Found::Namespace);
                extension.cloned().map(Found::Zipped).or(folder)
            }
        }
    }

    pub fn read(&self, file: &str, watch: &mut dyn FnMut(&Path)) -> Option<String> {
        let path = match self {
            Self::Zip(zip) => return zip.read(file),
            Self::Folder(root, _) => &root.join(file),
            Self::Module(_, path) => path,
        };
        watch(path);
        read_source(path)
    }

    /// A file of it, as a message names it.
    pub fn label(&self, file: &str) -> String {
        match self {
            Self::Zip(zip) => format!("{}/{file}", zip.name),
            _ => file.to_owned(),
        }
    }
}
