//! Which of a folder's files are the project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::{Cache, OutputFolder, is_credentials_file};
use firepot_report::{note, refuse, warn};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder};

use crate::imports::Sources;
use crate::outputs;

const MOST_FILES: usize = 250_000;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Paths or globs from the project's root that ship even if they would be left out.
    pub include: Vec<String>,
    /// Patterns as in `.gitignore`.
    pub exclude: Vec<String>,
}

impl Selection {
    pub(crate) fn files(&self, root: &Path, cache: &Cache) -> Result<BTreeSet<String>> {
        self.finish(root, self.walk(root, None, cache)?)
    }

    /// For a script outside any project, whose folder may be a home or a download folder: only
    /// the neighbours that it imports or names in a string, and those that they do.
    pub(crate) fn files_used_by(
        &self,
        root: &Path,
        script: &str,
        cache: &Cache,
    ) -> Result<BTreeSet<String>> {
        let mut files = BTreeSet::from([script.to_owned()]);
        let mut tried = BTreeSet::new();
        let mut pending = vec![script.to_owned()];
        while let Some(source) = pending.pop() {
            let mut named = Sources { root, files: &files }.neighbours_named_in(&source);
            named.retain(|path| tried.insert(path.clone()));
            if !named.is_empty() {
                let found = self.walk(root, Some(named), cache)?;
                pending.extend(
                    found
                        .iter()
                        .filter(|name| name.ends_with(".py") && !files.contains(*name))
                        .cloned(),
                );
                files.extend(found);
            }
        }
        self.finish(root, files)
    }

    fn walk(
        &self,
        root: &Path,
        only: Option<Vec<PathBuf>>,
        cache: &Cache,
    ) -> Result<BTreeSet<String>> {
        let excluded = self.excluded(root)?;
        let is_wanted = move |entry: &DirEntry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let leads_to =
                |path: &PathBuf| path.starts_with(entry.path()) || entry.path().starts_with(path);
            only.as_ref().is_none_or(|paths| paths.iter().any(leads_to))
                && !excluded.matched(entry.path(), is_folder).is_ignore()
                && !(is_folder && is_tool_folder(entry))
        };
        // Outside a repository, a `.gitignore` further up is not about this project.
        let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let mut walk = WalkBuilder::new(root);
        walk.ignore(false)
            .parents(in_repository)
            .require_git(in_repository)
            .follow_links(true)
            .filter_entry(is_wanted);
        let mut files = BTreeSet::new();
        for entry in walk.build() {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    files.insert(relative_name(entry.path(), root)?);
                }
                Ok(_) => {}
                Err(error) => warn(format!("not shipping {error}")),
            }
            if files.len() > MOST_FILES {
                refuse!("{} holds over {MOST_FILES} files", root.display(); "pass the project's own folder, or list data in .gitignore");
            }
        }
        outputs::remove_from(&mut files, root, cache);
        files.retain(|name| {
            let is_key = is_credentials_file(&root.join(name));
            if is_key {
                note(format!("not shipping {name}, which holds a key; pass it with --files to send it for one run"));
            }
            !is_key
        });
        Ok(files)
    }

    fn excluded(&self, root: &Path) -> Result<Gitignore> {
        let mut builder = GitignoreBuilder::new(root);
        // firepot.toml may hold passwords, and the job has no use for it or for the lock.
        for pattern in ["*.py[co]", "*~", "firepot.toml", "firepot.lock"]
            .into_iter()
            .chain(self.exclude.iter().map(String::as_str))
        {
            builder.add_line(None, pattern).context("cannot use `exclude` of firepot.toml")?;
        }
        Ok(builder.build()?)
    }

    fn finish(&self, root: &Path, mut files: BTreeSet<String>) -> Result<BTreeSet<String>> {
        for pattern in &self.include {
            let escaped = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
            let matches: Vec<PathBuf> = glob::glob(&escaped.to_string_lossy())?.flatten().collect();
            if matches.is_empty() || pattern.split('/').any(|part| part == "..") {
                refuse!("`{pattern}` in `include` matches nothing in {}", root.display(); "correct it in firepot.toml");
            }
            let entries = matches.iter().flat_map(|path| {
                WalkBuilder::new(path).standard_filters(false).follow_links(true).build()
            });
            for entry in entries.flatten().filter(|entry| entry.path().is_file()) {
                files.insert(relative_name(entry.path(), root)?);
            }
        }
        Ok(files)
    }
}

fn relative_name(path: &Path, root: &Path) -> Result<String> {
    let name = path.strip_prefix(root)?.to_str();
    Ok(name.with_context(|| format!("the name of {} is not UTF-8", path.display()))?.to_owned())
}

/// Environments, caches and packaging output.
fn is_tool_folder(entry: &DirEntry) -> bool {
    let (name, has) =
        (entry.file_name().to_string_lossy(), |inner: &str| entry.path().join(inner).exists());
    matches!(&*name, "__pycache__" | "node_modules")
        || name.ends_with(".egg-info")
        || (entry.depth() == 1 && matches!(&*name, "build" | "dist") && !has("__init__.py"))
        || ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", OutputFolder::MARKER].into_iter().any(has)
}
