//! The Python environments in an archive, and the paths that lead to their interpreters.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::choice::is_personal;
use crate::archives::Member;

/// Bounds on memory. Past one, what the archive lacks is no longer known.
const MOST_PATHS: usize = 2000;
const MOST_PREFIXES: usize = 8;
const MOST_LINKS_FOLLOWED: usize = 40;
const DEEPEST_PATH: usize = 64;
const LONGEST_TEXT: usize = 4096;
/// These `.pth` files run code, but make no new module importable.
const HARMLESS_HOOKS: [&str; 4] = ["distutils-precedence", "_virtualenv", "coverage", "firepot"];

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Prefixes {
    /// Files named `python*` and links that may lead to one, the links with their targets.
    paths: BTreeMap<String, Option<String>>,
    /// By folder, with its final `/`.
    environments: BTreeMap<String, Environment>,
    is_partial: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Environment {
    pub minor: Option<u64>,
    pub has_standard_library: bool,
    /// The folder of the interpreter that a virtual environment was made from.
    pub home: Option<String>,
    /// The top-level modules in `site-packages`.
    pub modules: BTreeSet<String>,
    /// Whether it may import more than those and the standard library.
    pub is_open: bool,
    /// The first file that stands for code outside the archive.
    pub editable: Option<String>,
}

pub(super) enum Resolved {
    File {
        is_through_link: bool,
    },
    /// A link leads to this path.
    Outside(String),
    Missing,
    Unknown,
}

fn is_interpreter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.starts_with("python") && !path.contains("site-packages/") && !path.contains("share/")
}

impl Prefixes {
    pub(crate) fn has_environment(&self) -> bool {
        !self.environments.is_empty()
    }

    pub(crate) fn take(&mut self, member: &mut Member) {
        let path = member.path();
        let may_be_folder = !path.contains(".so") && !path.contains("share/");
        if is_interpreter(path) || member.link.is_some() && may_be_folder {
            self.is_partial |= self.paths.len() >= MOST_PATHS;
            if !self.is_partial {
                self.paths.insert(path.to_owned(), member.link.clone());
            }
        }
        if let Some(prefix) = path.strip_suffix("pyvenv.cfg") {
            let text = String::from_utf8_lossy(member.head(LONGEST_TEXT));
            if let Some(environment) = self.at(prefix) {
                environment.home = venv_value(&text, "home").map(String::from);
                environment.is_open |=
                    venv_value(&text, "include-system-site-packages") == Some("true");
            }
        } else if let Some((prefix, minor, inner)) = in_library(path)
            && let Some(environment) = self.at(prefix)
        {
            environment.minor = Some(minor);
            environment.has_standard_library |= matches!(inner, "os.py" | "os.pyc");
            if let Some(package) = inner.strip_prefix("site-packages/") {
                environment.take_installed(package, member);
            }
        }
    }

    fn at(&mut self, prefix: &str) -> Option<&mut Environment> {
        let has_room = self.environments.len() < MOST_PREFIXES;
        (has_room || self.environments.contains_key(prefix))
            .then(|| self.environments.entry(prefix.to_owned()).or_default())
    }

    /// Every `bin/python`, for a fix to offer.
    pub(super) fn interpreters(&self) -> impl Iterator<Item = &String> {
        self.paths
            .keys()
            .filter(|path| path.ends_with("bin/python") || path.ends_with("bin/python3"))
    }

    /// The environment of the interpreter at `path`.
    pub(super) fn environment(&self, path: &str) -> Option<&Environment> {
        let (bin, _) = self.follow(path.rsplit_once('/')?.0).ok()?;
        self.environments.get(bin.strip_suffix("bin")?)
    }

    pub(super) fn resolve(&self, path: &str) -> Resolved {
        match self.follow(path) {
            Err(outside) => Resolved::Outside(outside),
            Ok((real, links)) if self.paths.contains_key(&real) => {
                Resolved::File { is_through_link: links > 0 }
            }
            Ok((real, _)) if is_interpreter(&real) && !self.is_partial => Resolved::Missing,
            Ok(_) => Resolved::Unknown,
        }
    }

    /// The path with no link in it, and how many there were; or where it leaves the archive.
    fn follow(&self, path: &str) -> Result<(String, usize), String> {
        let mut pending = Vec::from_iter(path.rsplit('/'));
        let (mut real, mut links) = (Vec::new(), 0);
        while let Some(part) = pending.pop() {
            match part {
                "" | "." => continue,
                ".." if real.pop().is_some() => continue,
                _ if real.len() > DEEPEST_PATH => return Ok((String::new(), links)),
                _ => real.push(part),
            }
            let target = self.paths.get(&real.join("/")).and_then(Option::as_deref);
            let leaving =
                target.filter(|to| to.starts_with('/')).or((part == "..").then_some(part));
            if let Some(start) = leaving {
                pending.push(start);
                pending.reverse();
                return Err(pending.join("/"));
            } else if let Some(target) = target.filter(|_| links < MOST_LINKS_FOLLOWED) {
                links += 1;
                real.pop();
                pending.extend(target.rsplit('/'));
            }
        }
        Ok((real.join("/"), links))
    }
}

impl Environment {
    /// `path` is below `site-packages`.
    fn take_installed(&mut self, path: &str, member: &mut Member) {
        let module = path.split(['/', '.']).next().unwrap_or_default();
        self.is_open |= self.modules.len() >= MOST_PATHS || module == "sitecustomize";
        if !self.is_open && !module.contains('-') && !self.modules.contains(module) {
            self.modules.insert(module.to_owned());
        }
        let mut text = || String::from_utf8_lossy(member.head(LONGEST_TEXT)).into_owned();
        let is_editable = if path.ends_with(".dist-info/direct_url.json") {
            text().replace(' ', "").contains("\"editable\":true")
        } else if path.ends_with(".pth") && !path.contains('/') {
            self.is_open |= !HARMLESS_HOOKS.iter().any(|hook| path.contains(hook));
            text().lines().any(is_personal)
        } else {
            path.ends_with(".egg-link") && !path.contains('/')
        };
        if is_editable {
            self.editable.get_or_insert_with(|| member.path().to_owned());
        }
    }
}

/// `PREFIX/lib/python3.MINOR/INNER`
fn in_library(path: &str) -> Option<(&str, u64, &str)> {
    let (library, rest) = path.split_once("/python3.")?;
    let prefix = library.strip_suffix("lib").or(library.strip_suffix("lib64"))?;
    let (minor, inner) = rest.split_once('/')?;
    Some((prefix, minor.trim_end_matches('t').parse().ok()?, inner))
}

/// From the text of a `pyvenv.cfg`.
pub(super) fn venv_value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
}
