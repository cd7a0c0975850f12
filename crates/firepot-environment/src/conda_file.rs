//! `environment.yml`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use firepot_content::read_text;
use firepot_fetch::CONDA_FORGE;
use firepot_report::{WithHint, refuse};
use serde::Deserialize;
use serde_json::Value;

use crate::Requirements;

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    channels: Option<Vec<String>>,
    dependencies: Option<Vec<Value>>,
    variables: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CondaFile {
    pub channels: Vec<String>,
    pub specs: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

impl Requirements {
    pub(crate) fn add_conda_file(&mut self, path: &Path) -> Result<()> {
        let file: Option<File> = serde_saphyr::from_str(&read_text(path)?)
            .map_err(|error| anyhow::anyhow!(firepot_fetch::without_logins(&error.to_string())))
            .with_context(|| format!("cannot read {}", path.display()))
            .with_hint("it needs a `dependencies:` list, as `conda env export` writes")?;
        let (file, folder) = (file.unwrap_or_default(), path.parent().unwrap_or(path));
        let mut conda = self.conda.take().unwrap_or_default();
        for channel in file.channels.into_iter().flatten().filter(|name| name != "nodefaults") {
            let local =
                channel.starts_with('.').then(|| folder.join(&channel).display().to_string());
            conda.channels.push(local.unwrap_or(channel));
        }
        if conda.channels.is_empty() {
            conda.channels.push(CONDA_FORGE.to_owned());
        }
        for dependency in file.dependencies.into_iter().flatten() {
            match (&dependency, dependency.get("pip")) {
                (Value::String(spec), _) => conda.specs.push(spec.clone()),
                (Value::Null, _) | (_, Some(Value::Null)) => {}
                (_, Some(Value::Array(lines))) if lines.iter().all(Value::is_string) => {
                    let lines = Vec::from_iter(lines.iter().filter_map(Value::as_str));
                    self.add_requirements(&lines.join("\n"), folder)?;
                }
                _ => refuse!(
                    "{} has a dependency that is neither a package nor a `pip:` list", path.display();
                    "write each as `- numpy=1.26`"
                ),
            }
        }
        conda.variables.extend(file.variables.into_iter().flatten());
        self.conda = Some(conda);
        Ok(())
    }
}
