//! `pyproject.toml`, and the same kind of table inside a script.

use std::path::Path;

use anyhow::Result;
use firepot_content::{lookup, read_text};
use firepot_report::refuse;
use firepot_spark::{Version, VersionSpecifiers};
use toml::Value;

use crate::Requirements;
use crate::pin::{normalize, split_name};

pub(crate) fn strings(value: Option<&Value>) -> Vec<String> {
    let items = value.and_then(Value::as_array).into_iter().flatten();
    items.filter_map(|item| item.as_str().map(String::from)).collect()
}

pub(crate) fn tables(value: Option<&Value>) -> impl Iterator<Item = &Value> {
    value.and_then(Value::as_array).into_iter().flatten()
}

pub(crate) fn text<'a>(value: &'a Value, path: &str) -> Option<&'a str> {
    lookup(value, path)?.as_str()
}

/// What a package in `folder` says that it needs, in whichever file it says so.
pub(crate) fn own_description(folder: &Path) -> Vec<String> {
    let read = |name: &str| read_text(&folder.join(name)).unwrap_or_default().replace('\r', "");
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"].map(read).into()
}

impl Requirements {
    /// The dependencies, with those of the chosen extras, that `[project]` spells out.
    pub(crate) fn listed_in(&self, project: &Value) -> Vec<String> {
        let optional = lookup(project, "project.optional-dependencies").and_then(Value::as_table);
        let is_chosen = |name: &str| {
            self.choices.extras.iter().any(|extra| normalize(extra) == normalize(name))
        };
        let chosen = optional.into_iter().flatten().filter(|(name, _)| is_chosen(name));
        let lists = [lookup(project, "project.dependencies")]
            .into_iter()
            .chain(chosen.map(|(_, list)| Some(list)));
        lists.flat_map(strings).collect()
    }

    pub(crate) fn add_pyproject(&mut self, path: &Path, project: &Value) {
        let listed = self.listed_in(project);
        if listed.iter().any(|line| self.may_ship(line)) {
            self.inputs.extend(listed.iter().cloned());
            self.inputs.extend(lookup(project, "tool.uv").map(ToString::to_string));
            self.described_in = Some((path.to_owned(), listed));
        }
    }

    /// For a package whose build backend has to say what it needs.
    pub(crate) fn add_unlisted(&mut self, project: Option<&Value>) {
        let has = |path: &str| project.and_then(|project| lookup(project, path));
        let is_dynamic = strings(has("project.dynamic")).contains(&"dependencies".to_owned());
        let description = own_description(&self.root);
        let in_setup = description[1..3].iter().any(|setup| setup.contains("install_requires"));
        if is_dynamic || in_setup && has("project").is_none() {
            self.source = if is_dynamic { "pyproject.toml" } else { "setup.py" }.to_owned();
            self.inputs.extend(description);
            let extras = self.choices.extras.join(",");
            self.lines.push(if extras.is_empty() { ".".into() } else { format!(".[{extras}]") });
        }
    }

    /// uv follows these when it reads the file, but a single package is installed without it.
    pub(crate) fn note_uv_indexes(&mut self, project: &Value) {
        let indexes = Vec::from_iter(tables(lookup(project, "tool.uv.index")));
        self.has_own_index |= lookup(project, "tool.uv.index-url").is_some()
            || indexes.iter().any(|index| index.get("default") == Some(&true.into()));
        for (name, source) in
            lookup(project, "tool.uv.sources").and_then(Value::as_table).into_iter().flatten()
        {
            let named =
                tables(Some(source)).chain([source]).filter_map(|source| source.get("index"));
            for wanted in named {
                let index = indexes.iter().find(|index| index.get("name") == Some(wanted));
                let url = index.and_then(|index| text(index, "url")).map(String::from);
                self.indexes_of.entry(normalize(name)).or_default().extend(url);
            }
        }
    }

    pub(crate) fn add_script_metadata(&mut self, metadata: &Value) {
        self.lines.extend(strings(metadata.get("dependencies")));
        for index in tables(lookup(metadata, "tool.uv.index")) {
            let is_default = index.get("default") == Some(&true.into());
            let option = if is_default { "--index-url" } else { "--extra-index-url" };
            self.options.extend(text(index, "url").map(|url| format!("{option} {url}")));
        }
    }

    /// A lock that lags behind `pyproject.toml` would ship what the project no longer asks for.
    pub(crate) fn check_lock(&self, listed: &[String], lock: &Value, relock: &str) -> Result<()> {
        let packages = Vec::from_iter(tables(lock.get("package").or(lock.get("packages"))));
        for line in listed.iter().filter(|line| self.may_ship(line) && !line.contains(';')) {
            let Some((name, rest)) = split_name(line) else { continue };
            let range = rest.rsplit(']').next().unwrap_or(rest).trim_matches([' ', '(', ')']);
            let range = range.parse::<VersionSpecifiers>().ok();
            let fits = |package: &&Value| {
                let version =
                    text(package, "version").and_then(|version| version.parse::<Version>().ok());
                text(package, "name").map(normalize).as_ref() == Some(&name)
                    && range
                        .as_ref()
                        .zip(version)
                        .is_none_or(|(range, version)| range.contains(&version))
            };
            if !packages.iter().any(fits) {
                refuse!("{} is out of date: pyproject.toml needs {name}{rest}", self.source; "{relock}");
            }
        }
        Ok(())
    }
}
