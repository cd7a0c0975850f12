//! The files in which a Python project describes itself.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use firepot_content::{lookup, read_text, read_toml};
use regex::Regex;

/// Each console script's name and its `module:function`.
pub(crate) fn console_scripts(root: &Path) -> Result<Vec<(String, String)>> {
    static ASSIGNMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w.-]+)\s*=\s*([\w.]+:[A-Za-z_][\w.]*)").expect("valid"));
    let mut scripts = Vec::new();
    if let Some(project) = read_toml(&root.join("pyproject.toml"))? {
        let tables = ["project.scripts", "tool.poetry.scripts"]
            .into_iter()
            .filter_map(|path| lookup(&project, path)?.as_table());
        for (name, value) in tables.flatten() {
            let target = value.get("callable").or(value.get("reference")).unwrap_or(value).as_str();
            let target = target
                .and_then(|target| target.split([' ', '[']).next())
                .filter(|target| target.contains(':'));
            scripts.extend(target.map(|target| (name.clone(), target.to_owned())));
        }
    }
    for text in ["setup.cfg", "setup.py"].iter().flat_map(|name| read_text(&root.join(name))) {
        let section = text
            .split_once("console_scripts")
            .and_then(|(_, rest)| rest.split([']']).find(|part| part.contains(':')));
        scripts.extend(
            ASSIGNMENT
                .captures_iter(section.unwrap_or_default())
                .map(|found| (found[1].to_owned(), found[2].to_owned())),
        );
    }
    Ok(scripts)
}
