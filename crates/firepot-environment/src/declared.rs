//! Which of a project's files say what it needs, and what they say.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::{inline_metadata, lookup, read_toml};
use firepot_report::{WithHint, refuse};
use toml::Value;

use crate::conda_file::CondaFile;
use crate::pin::{Pin, normalize, split_name};
use crate::{SPARKS_OWN, pylock};

/// From `firepot.toml`.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// Read these files, and look for no others.
    pub files: Option<Vec<PathBuf>>,
    pub extras: Vec<String>,
    pub skip: Vec<String>,
    /// A team's requirements, as lines of a requirements file in `shared_folder`.
    pub shared: Vec<String>,
    pub shared_folder: PathBuf,
    /// Build an environment even if it would hold only the interpreter.
    pub always: bool,
}

/// What a project asks for, read with no tool and no network.
#[derive(Clone, Debug, Default)]
pub struct Requirements {
    pub(crate) root: PathBuf,
    pub(crate) choices: Choices,
    /// The main file, by which messages and `firepot.lock` name the environment.
    pub(crate) source: String,
    pub(crate) conda: Option<CondaFile>,

    /// For uv to resolve.
    pub(crate) lines: Vec<String>,
    pub(crate) constraints: Vec<String>,
    /// A `pyproject.toml` for uv to read, with the requirements in it.
    pub(crate) described_in: Option<(PathBuf, Vec<String>)>,
    /// Other text that decides the resolution.
    pub(crate) inputs: Vec<String>,
    pub(crate) allows_prereleases: bool,
    /// By package, the only files that the project accepts.
    pub(crate) hashes: BTreeMap<String, BTreeSet<String>>,

    /// Whether the project has a lock of its own.
    pub(crate) is_locked: bool,
    /// What that lock says to install.
    pub(crate) locked: Vec<Pin>,
    /// What it allows, where it does not say which of them the job needs.
    pub(crate) candidates: Vec<Pin>,
    /// A `uv.lock`, for uv to export.
    pub(crate) uv_lock: Option<PathBuf>,

    /// Lines of a requirements file that say where packages come from.
    pub(crate) options: Vec<String>,
    pub(crate) wheel_folders: Vec<PathBuf>,
    pub(crate) trusted_hosts: Vec<String>,
    pub(crate) indexes_of: BTreeMap<String, Vec<String>>,
    pub(crate) has_own_index: bool,
}

impl Requirements {
    /// `script` is the entry point, from `root`, which may carry its own requirements.
    pub fn read(root: &Path, script: Option<&str>, choices: &Choices) -> Result<Self> {
        let mut found = Self { root: root.to_owned(), choices: choices.clone(), ..Self::default() };
        found.choices.skip = choices.skip.iter().map(|name| normalize(name)).collect();
        let project = read_toml(&root.join("pyproject.toml"))?;
        project.iter().for_each(|project| found.note_uv_indexes(project));
        let inline = script.map(|script| inline_metadata(&root.join(script))).unwrap_or_default();
        if let Some(files) = &choices.files {
            files.iter().try_for_each(|file| found.add_file(file, project.as_ref()))?;
        } else if let Some(script) = script.filter(|_| inline.contains("dependencies")) {
            let metadata = toml::from_str(&inline)
                .with_context(|| format!("cannot read the `# /// script` block of {script}"))
                .with_hint("it must be TOML, with `# ` before each line")?;
            found.source = script.to_owned();
            found.add_script_metadata(&metadata);
        } else {
            found.add_usual_files(project.as_ref())?;
        }
        found.add_requirements(&choices.shared.join("\n"), &choices.shared_folder)?;
        if found.source.is_empty() {
            found.source = "firepot.toml".to_owned();
        }
        Ok(found)
    }

    /// The file that asks for the environment.
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn uses_conda(&self) -> bool {
        self.conda.is_some()
    }

    /// Whether it is plain that the job needs nothing beyond Spark.
    pub fn is_empty(&self) -> bool {
        !self.choices.always
            && self.conda.is_none()
            && !self.needs_resolving()
            && self.uv_lock.is_none()
            && !self.locked.iter().any(|pin| self.ships(&pin.name))
    }

    pub(crate) fn needs_resolving(&self) -> bool {
        self.described_in.is_some() || self.lines.iter().any(|line| self.may_ship(line))
    }

    pub fn ships(&self, name: &str) -> bool {
        !SPARKS_OWN.contains(&name) && !self.choices.skip.iter().any(|skipped| skipped == name)
    }

    /// `pyspark[sql]` brings packages that do.
    pub(crate) fn may_ship(&self, line: &str) -> bool {
        split_name(line).is_none_or(|(name, rest)| {
            self.ships(&name) || name == "pyspark" && rest.starts_with('[')
        })
    }

    fn add_usual_files(&mut self, project: Option<&Value>) -> Result<()> {
        let root = self.root.clone();
        let first =
            |names: &[&str]| names.iter().map(|name| root.join(name)).find(|path| path.is_file());
        let lock = first(&["uv.lock", "poetry.lock", "pylock.toml"])
            .or_else(|| project.and(workspace_lock(&root)));
        if let Some(lock) = lock {
            return self.add_file(&lock, project);
        }
        let list = first(&["environment.yml", "environment.yaml", "requirements.txt"]);
        for path in list.iter().chain(&first(&["pyproject.toml"])) {
            self.add_file(path, project)?;
        }
        if list.is_none() && self.lines.is_empty() {
            self.add_unlisted(project);
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, project: Option<&Value>) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if self.source.is_empty() {
            self.source = path
                .strip_prefix(&self.root)
                .map_or(name.to_string(), |inside| inside.display().to_string());
        }
        let toml = || read_toml(path)?.with_context(|| format!("cannot find {}", path.display()));
        let listed = project.map(|project| self.listed_in(project)).unwrap_or_default();
        match (&*name, project) {
            ("uv.lock" | "poetry.lock", None) => {
                refuse!("{} has no pyproject.toml beside it", path.display(); "restore that file, or delete the lock")
            }
            ("uv.lock", _) => {
                self.check_lock(&listed, &toml()?, "run `uv lock`")?;
                let is_dynamic = project
                    .is_some_and(|project| lookup(project, "project.dependencies").is_none());
                self.is_locked = true;
                self.uv_lock = (is_dynamic || listed.iter().any(|line| self.may_ship(line)))
                    .then(|| path.to_owned());
            }
            ("poetry.lock", Some(project)) => self.add_poetry(project, Some(&toml()?))?,
            ("pyproject.toml", _) => match toml()? {
                project if lookup(&project, "tool.poetry").is_some() => {
                    self.add_poetry(&project, None)?
                }
                project => self.add_pyproject(path, &project),
            },
            _ if name.ends_with(".toml") => {
                let lock = toml()?;
                self.check_lock(&listed, &lock, "write it again with the tool that made it")?;
                self.is_locked = true;
                let pins = pylock::pins(&lock, path.parent().unwrap_or(path), &self.choices.extras);
                self.locked.extend(pins);
            }
            _ if name.ends_with(".yml") || name.ends_with(".yaml") => self.add_conda_file(path)?,
            _ => self.add_requirements_file(path)?,
        }
        Ok(())
    }
}

/// The lock of the uv workspace that `root` is a member of.
fn workspace_lock(root: &Path) -> Option<PathBuf> {
    root.ancestors().skip(1).find_map(|above| {
        let path = Some(above.join("uv.lock")).filter(|path| path.is_file())?;
        let (lock, inside) = (read_toml(&path).ok()??, root.strip_prefix(above).ok()?.to_str()?);
        let mut sources = lock
            .get("package")?
            .as_array()?
            .iter()
            .filter_map(|package| package.get("source")?.as_table());
        sources
            .any(|source| source.values().any(|place| place.as_str() == Some(inside)))
            .then_some(path)
    })
}
