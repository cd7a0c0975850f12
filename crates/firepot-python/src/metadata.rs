//! The files in which a Python project describes itself.

use std::io::Cursor;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use firepot_content::{Blob, ZipBuilder, lookup, read_text, read_toml};
use firepot_spark::safe_file_name;
use regex::Regex;

/// What `importlib.metadata` would find had the project been installed, as a zip for the import
/// path. `None` unless `pyproject.toml` states a name and a version.
pub(crate) fn installed_form(root: &Path) -> Result<Option<Blob>> {
    let Some(project) = read_toml(&root.join("pyproject.toml"))? else { return Ok(None) };
    let field = |name: &str| {
        let mut tables = ["project", "tool.poetry"].into_iter();
        tables.find_map(|table| lookup(&project, table)?.get(name)?.as_str())
    };
    let Some((name, version)) = field("name").zip(field("version")) else { return Ok(None) };
    let stem = safe_file_name(&format!("{}-{version}", name.replace(['-', '.'], "_")));
    let mut zip = ZipBuilder::new(Cursor::new(Vec::new()));
    let text = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
    zip.add_bytes(&format!("{stem}.dist-info/METADATA"), text.as_bytes())?;
    Ok(Some(Blob::from_bytes("firepot-metadata.zip", zip.finish()?.into_inner())))
}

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
