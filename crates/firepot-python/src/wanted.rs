//! Which Spark and Python a project asks for: its lock first, then a pin, then a range.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use firepot_content::{inline_metadata, list_folder, lookup, read_text, read_toml};
use firepot_spark::{VersionSpecifiers, Wanted, from_poetry};
use regex::Regex;
use toml::Value;

static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let clause = r"(?:===?|~=|!=|[<>]=?|=)\s*\d[\w.*]*";
    Regex::new(&format!(
        r#"(?im)(?:^|["'\s:])pyspark\s*(?:\[[^\]]*\])?\s*\(?\s*({clause}(?:\s*,\s*{clause})*)"#
    ))
    .expect("valid")
});

/// `script` is the entry point, from `root`.
pub fn wanted_by(root: &Path, script: Option<&str>) -> Result<Wanted> {
    let project = read_toml(&root.join("pyproject.toml"))?;
    let mut asks: Vec<(String, String)> = Vec::new();
    for name in ["uv.lock", "poetry.lock", "pylock.toml", "pdm.lock"] {
        let locked = read_toml(&root.join(name))?.as_ref().and_then(locked_version);
        asks.extend(locked.map(|version| (name.to_owned(), format!("=={version}"))));
    }
    let inline = script.map(|script| inline_metadata(&root.join(script))).unwrap_or_default();
    asks.extend(requirement_in(&inline).map(|ask| (script.unwrap_or_default().to_owned(), ask)));
    asks.extend(
        project.as_ref().and_then(poetry_constraint).map(|ask| ("pyproject.toml".to_owned(), ask)),
    );
    for path in [list_folder(root), list_folder(&root.join("requirements"))].concat() {
        let name = path.strip_prefix(root)?.to_string_lossy().into_owned();
        let lists_requirements = (name.contains("requirements") && name.ends_with(".txt"))
            || ["pyproject.toml", "setup.py", "setup.cfg", "environment.yml", "environment.yaml"]
                .contains(&&*name);
        if lists_requirements && let Some(ask) = requirement_in(&read_text(&path)?) {
            asks.push((name, ask));
        }
    }
    asks.sort_by_key(|(_, ask)| !ask.starts_with("==") || ask.contains('*'));
    let (source, spark) =
        asks.into_iter().find_map(|(source, ask)| Some((source, ask.parse().ok()?))).unzip();

    let inline = toml::from_str::<Value>(&inline).ok();
    let places = [
        (&inline, "requires-python"),
        (&project, "project.requires-python"),
        (&project, "tool.poetry.dependencies.python"),
    ];
    let python = places.iter().find_map(|(file, path)| lookup(file.as_ref()?, path)?.as_str());
    Ok(Wanted {
        spark,
        source: source.unwrap_or_default(),
        python: python.and_then(|text| from_poetry(text).parse::<VersionSpecifiers>().ok()),
        // The file may hold a pyenv environment's name instead.
        preferred_python: read_text(&root.join(".python-version"))
            .ok()
            .and_then(|text| text.trim().parse().ok()),
        ..Wanted::default()
    })
}

fn locked_version(lock: &Value) -> Option<String> {
    let packages = lock.get("package").or(lock.get("packages"))?.as_array()?;
    let pyspark = packages
        .iter()
        .rfind(|package| package.get("name").and_then(Value::as_str) == Some("pyspark"))?;
    Some(pyspark.get("version")?.as_str()?.to_owned())
}

fn requirement_in(text: &str) -> Option<String> {
    let code = text.lines().filter_map(|line| line.split('#').next());
    let ask = code.filter_map(|line| REQUIREMENT.captures(line)).next()?[1].to_owned();
    // conda's `=3.5` means any 3.5.
    Some(match ask.strip_prefix('=').filter(|rest| !rest.starts_with('=')) {
        Some(version) => Wanted::release(version.trim())?.to_string(),
        None => ask,
    })
}

fn poetry_constraint(project: &Value) -> Option<String> {
    let poetry = lookup(project, "tool.poetry")?;
    let groups = poetry
        .get("group")
        .and_then(Value::as_table)
        .into_iter()
        .flat_map(|groups| groups.values());
    let mut tables = [poetry]
        .into_iter()
        .chain(groups)
        .filter_map(|group| group.get("dependencies"))
        .chain(poetry.get("dev-dependencies"));
    let pyspark = tables.find_map(|table| table.get("pyspark"))?;
    Some(from_poetry(pyspark.get("version").unwrap_or(pyspark).as_str()?))
}
