//! What to run: the application's code and the files that go with it.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::{Location, Resource};

/// The folder, in each working folder, where a Python project is unpacked.
pub const PYTHON_PROJECT_LINK: &str = "__firepot__";

/// The same for its environment.
pub const PYTHON_ENVIRONMENT_LINK: &str = "__firepot_env__";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Jvm,
    Python,
}

/// A jar that the build says the application needs. Unlike one from `--jars`, no job expects it
/// under a certain name, so firepot may group and rename it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Library {
    /// What stays the same from one version to the next, such as `group:artifact`.
    pub identity: String,
    /// A file name that no other library has.
    pub name: String,
    pub path: PathBuf,
    /// A snapshot or a sibling module, which changes far more often than a release.
    pub volatile: bool,
}

impl Library {
    /// Which of a few groups it travels in, the same from one build to the next. `None` for a
    /// large or volatile one, whose changes should not send the others again.
    pub fn group(&self, size: u64) -> Option<usize> {
        (size < 8 << 20 && !self.volatile)
            .then(|| firepot_content::Digest::of(&self.identity).bucket(4))
    }
}

#[derive(Clone, Debug)]
pub struct App {
    pub language: Language,
    /// The application's jar or script.
    pub primary: Resource,
    pub main_class: Option<String>,
    pub args: Vec<String>,
    /// In class path order, after the primary and before `jars`.
    pub libraries: Vec<Library>,
    /// A Python project, to be unpacked as [`PYTHON_PROJECT_LINK`].
    pub project_archive: Option<Resource>,
    /// Its interpreter and packages, to be unpacked as [`PYTHON_ENVIRONMENT_LINK`].
    pub environment_archive: Option<Resource>,
    /// Archives of libraries, into which some of `jars` point.
    pub library_archives: Vec<Resource>,
    pub jars: Vec<Resource>,
    pub py_files: Vec<Resource>,
    /// These may hold secrets, so they live only as long as the run.
    pub files: Vec<Resource>,
    /// As `files`.
    pub archives: Vec<Resource>,
}

impl App {
    pub fn new(language: Language, primary: Resource) -> Self {
        Self {
            language,
            primary,
            main_class: None,
            args: Vec::new(),
            libraries: Vec::new(),
            project_archive: None,
            environment_archive: None,
            library_archives: Vec::new(),
            jars: Vec::new(),
            py_files: Vec::new(),
            files: Vec::new(),
            archives: Vec::new(),
        }
    }

    /// Moves the libraries to the head of `jars`, one resource each.
    pub fn list_libraries(&mut self) -> anyhow::Result<()> {
        let libraries = self.libraries.drain(..).map(|library| {
            let blob = firepot_content::Blob::from_file(library.name, library.path)?;
            Ok(Location::Made(blob).into())
        });
        let libraries = libraries.collect::<anyhow::Result<Vec<Resource>>>()?;
        self.jars.splice(..0, libraries);
        Ok(())
    }

    /// Gives every jar on this machine a name of its own, since Spark keeps one jar per name.
    pub fn rename_clashing_jars(&mut self) -> anyhow::Result<()> {
        let mut taken = HashSet::from([self.primary.file_name()]);
        let mut claim = |name: &str| {
            let numbered = (2..).map(|number| format!("{number}-{name}"));
            let mut candidates = [name.to_owned()].into_iter().chain(numbered);
            candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
        };
        // The user's own come first, since settings may refer to them by name.
        let mut seen = HashSet::new();
        self.jars.retain(|jar| seen.insert(jar.to_string()));
        for jar in &mut self.jars {
            let name = claim(&jar.file_name());
            if let Some(mut blob) = jar.blob()?.filter(|blob| blob.name != name) {
                blob.name = name;
                jar.location = Location::Made(blob);
            }
        }
        for library in &mut self.libraries {
            library.name = claim(&library.name);
        }
        Ok(())
    }

    /// The resources that are code, and so may outlive a run in a store.
    pub fn code(&mut self) -> impl Iterator<Item = &mut Resource> {
        let lists = self.jars.iter_mut().chain(&mut self.py_files).chain(&mut self.project_archive);
        let archives = self.environment_archive.iter_mut().chain(&mut self.library_archives);
        [&mut self.primary].into_iter().chain(lists).chain(archives)
    }

    /// Every archive to unpack in a working folder, firepot's own first.
    pub fn all_archives(&self) -> Vec<Resource> {
        self.own_archives().chain(&self.archives).cloned().collect()
    }

    pub fn own_archives(&self) -> impl Iterator<Item = &Resource> {
        self.project_archive.iter().chain(&self.environment_archive).chain(&self.library_archives)
    }
}

/// A name that needs no escaping in a URL, a list, a glob or a shell.
pub fn safe_file_name(name: &str) -> String {
    name.replace(
        |character: char| !character.is_ascii_alphanumeric() && !"._-".contains(character),
        "_",
    )
}
