//! TOML whose shape is another tool's, of which firepot needs a few keys.

use std::path::Path;

use anyhow::{Context, Result};
use toml::Value;

use crate::read_text;

/// `None` if there is no such file.
pub fn read_toml(path: &Path) -> Result<Option<Value>> {
    if !path.is_file() {
        return Ok(None);
    }
    toml::from_str(&read_text(path)?)
        .map(Some)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// `path` is keys with dots between them.
pub fn lookup<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |table, key| table.get(key))
}

/// The TOML between a script's `# /// script` and `# ///` lines.
pub fn inline_metadata(script: &Path) -> String {
    let text = read_text(script).unwrap_or_default();
    let block = text.lines().skip_while(|line| line.trim_end() != "# /// script").skip(1);
    block
        .take_while(|line| line.trim_end() != "# ///")
        .flat_map(|line| [line.trim_start_matches('#'), "\n"])
        .collect()
}
