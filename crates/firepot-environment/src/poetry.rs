//! Poetry projects, which uv reads as having no dependencies.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use anyhow::Result;
use firepot_content::{lookup, read_toml};
use firepot_fetch::Url;
use firepot_spark::from_poetry;
use toml::Value;

use crate::Requirements;
use crate::pin::{Pin, normalize, settle_marker};
use crate::pylock::wheel_names;
use crate::pyproject::{strings, tables, text};

impl Requirements {
    pub(crate) fn add_poetry(&mut self, project: &Value, lock: Option<&Value>) -> Result<()> {
        let mut listed = self.listed_in(project);
        if listed.is_empty() {
            listed = self.poetry_dependencies(project);
        }
        for source in tables(lookup(project, "tool.poetry.source")) {
            self.options
                .extend(index_url(source, "name").map(|url| format!("--extra-index-url {url}")));
        }
        let Some(lock) = lock else {
            self.lines.extend(listed);
            return Ok(());
        };
        self.is_locked = true;
        self.check_lock(&listed, lock, "run `poetry lock`")?;
        let packages = Vec::from_iter(tables(lock.get("package")));
        for package in &packages {
            let pin = self.poetry_pin(package, lock);
            let index =
                package.get("source").filter(|source| text(source, "type") == Some("legacy"));
            let index = index.and_then(|source| index_url(source, "reference"));
            self.indexes_of.insert(pin.name.clone(), index.into_iter().collect());
            match package.get("groups") {
                Some(groups) if strings(Some(groups)).contains(&"main".to_owned()) => {
                    self.locked.push(pin)
                }
                Some(_) => {}
                None => self.candidates.push(pin),
            }
        }
        if self.candidates.is_empty() {
            // Each package names its own index, and another must not be asked for it first.
            self.options.clear();
        } else {
            // Before Poetry 2 a lock does not say which packages are only for development.
            self.lines.extend(listed);
            self.constrain_to_candidates();
        }
        Ok(())
    }

    fn constrain_to_candidates(&mut self) {
        let mut versions: BTreeMap<&str, Vec<firepot_spark::Version>> = BTreeMap::new();
        for pin in &self.candidates {
            self.hashes.entry(pin.name.clone()).or_default().extend(pin.hashes.iter().cloned());
            let version = pin.version.as_deref().and_then(|version| version.parse().ok());
            versions.entry(&pin.name).or_default().extend(version);
        }
        for (name, mut versions) in versions {
            versions.sort();
            self.constraints.extend(match &versions[..] {
                [] => None,
                [only] => Some(format!("{name}=={only}")),
                [oldest, .., newest] => Some(format!("{name}>={oldest},<={newest}")),
            });
        }
    }

    fn poetry_pin(&self, package: &Value, lock: &Value) -> Pin {
        let name = text(package, "name").unwrap_or_default();
        let files = package
            .get("files")
            .or(lookup(lock, "metadata.files").and_then(|files| files.get(name)));
        let marker = package.get("markers").map(|markers| markers.get("main").unwrap_or(markers));
        let source = |key: &str| package.get("source").and_then(|source| text(source, key));
        let url = match source("type") {
            Some("git") => source("url")
                .map(|url| git_url(url, source("resolved_reference"), source("subdirectory"))),
            Some("url") => source("url").map(String::from),
            _ => None,
        };
        let path = source("url").filter(|_| matches!(source("type"), Some("directory" | "file")));
        let hashes = tables(files).filter_map(|file| text(file, "hash")).filter(|_| path.is_none());
        Pin {
            name: normalize(name),
            version: text(package, "version").map(String::from),
            marker: marker
                .and_then(Value::as_str)
                .map(|marker| settle_marker(marker, &self.choices.extras, &[])),
            hashes: hashes.map(String::from).collect(),
            path: path.map(String::from),
            wheels: wheel_names(package),
            entry: None,
            url,
        }
    }

    /// `[tool.poetry.dependencies]` as standard requirements.
    fn poetry_dependencies(&self, project: &Value) -> Vec<String> {
        let extras = lookup(project, "tool.poetry.extras");
        let chosen = self
            .choices
            .extras
            .iter()
            .flat_map(|extra| strings(extras.and_then(|all| all.get(extra))));
        let chosen = Vec::from_iter(chosen.map(|name| normalize(&name)));
        let mut lines = Vec::new();
        let table = lookup(project, "tool.poetry.dependencies").and_then(Value::as_table);
        for (name, value) in table.into_iter().flatten().filter(|(name, _)| *name != "python") {
            let cases = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let is_wanted = |case: &&Value| {
                case.get("optional") != Some(&true.into()) || chosen.contains(&normalize(name))
            };
            lines.extend(cases.iter().filter(is_wanted).map(|case| requirement(name, case)));
        }
        lines
    }
}

/// A source's URL, with the login that Poetry would use for the name under `name_key`.
fn index_url(source: &Value, name_key: &str) -> Option<String> {
    let (mut url, name) = (text(source, "url")?.parse::<Url>().ok()?, text(source, name_key)?);
    let folder = env::var_os("POETRY_CONFIG_DIR")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::config_dir()?.join("pypoetry")));
    let saved = folder.and_then(|folder| read_toml(&folder.join("auth.toml")).ok()?);
    let part = |part: &str| {
        let variable =
            format!("POETRY_HTTP_BASIC_{name}_{part}").replace(['-', '.'], "_").to_uppercase();
        let saved = || text(saved.as_ref()?.get("http-basic")?.get(name)?, part).map(String::from);
        env::var(variable).ok().or_else(saved).map(|text| text.replace('%', "%25"))
    };
    if let Some(user) = part("username") {
        url.set_username(&user)
            .and_then(|()| url.set_password(part("password").as_deref()))
            .ok()?;
    }
    Some(url.into())
}

fn requirement(name: &str, case: &Value) -> String {
    let extras = Some(strings(case.get("extras")).join(",")).filter(|extras| !extras.is_empty());
    let extras = extras.map(|extras| format!("[{extras}]")).unwrap_or_default();
    let reference = ["rev", "tag", "branch"].iter().find_map(|key| text(case, key));
    let git = text(case, "git").map(|url| git_url(url, reference, text(case, "subdirectory")));
    let version = text(case, "version").or(case.as_str()).unwrap_or("*");
    let package = match (text(case, "path"), git.as_deref().or(text(case, "url"))) {
        (Some(path), _) if path.starts_with(['.', '/']) => format!("{path}{extras}"),
        (Some(path), _) => format!("./{path}{extras}"),
        (_, Some(url)) => format!("{name}{extras} @ {url}"),
        _ => format!("{name}{extras}{}", from_poetry(version)),
    };
    let pythons = text(case, "python").map(from_poetry).unwrap_or_default();
    let of_python = pythons.split(',').filter_map(|clause| {
        let (operator, version) =
            clause.split_at(clause.find(|digit: char| digit.is_ascii_digit())?);
        Some(format!("python_full_version {operator} '{version}'"))
    });
    let markers = of_python
        .chain(text(case, "platform").map(|platform| format!("sys_platform == '{platform}'")))
        .chain(text(case, "markers").map(|markers| format!("({markers})")));
    let markers = Vec::from_iter(markers).join(" and ");
    if markers.is_empty() { package } else { format!("{package} ; {markers}") }
}

fn git_url(repository: &str, reference: Option<&str>, folder: Option<&str>) -> String {
    // `git@host:path` is no URL.
    let repository = match repository.contains("://") {
        true => repository.to_owned(),
        false => format!("ssh://{}", repository.replacen(':', "/", 1)),
    };
    let reference = reference.map(|reference| format!("@{reference}")).unwrap_or_default();
    let folder = folder.map(|folder| format!("#subdirectory={folder}")).unwrap_or_default();
    format!("git+{repository}{reference}{folder}")
}

#[test]
fn each_form_of_dependency_becomes_a_requirement() {
    let project = r#"[tool.poetry.dependencies]
        python = "^3.10"
        a = "^0.2.3"
        b = { version = "~1.4", extras = ["x"], python = "<3.12" }
        c = { git = "git@host:c.git", tag = "v1" }
        d = { path = "libs/d" }
        e = { version = "*", optional = true }
        f = [{ version = "1.0", platform = "linux" }]"#;
    assert_eq!(
        Requirements::default().poetry_dependencies(&toml::from_str(project).unwrap()),
        [
            "a>=0.2.3,==0.2.*",
            "b[x]>=1.4,==1.4.* ; python_full_version < '3.12'",
            "c @ git+ssh://git@host/c.git@v1",
            "./libs/d",
            "f==1.0.* ; sys_platform == 'linux'",
        ]
    );
}
