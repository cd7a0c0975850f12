//! The shape of `firepot.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use firepot_content::read_text;
use firepot_report::refuse;
use serde::Deserialize;
use toml::{Spanned, Value};

pub(crate) const FILE_NAME: &str = "firepot.toml";

/// Spark properties. Unquoted dotted keys arrive as nested tables.
pub(crate) type Conf = BTreeMap<Spanned<String>, Value>;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct ConfigFile {
    pub main: Option<String>,
    pub module: Option<String>,
    pub files: Vec<String>,
    pub archives: Vec<String>,
    pub jars: Vec<String>,
    pub py_files: Vec<String>,
    pub runtime: RuntimeTable,
    pub split: Option<bool>,
    pub delivery: Option<Delivery>,
    pub image: ImageTable,
    pub platform: PlatformTable,
    pub connectors: Vec<String>,
    pub daemon: Option<bool>,
    pub maven: BuildToolTable,
    pub sbt: BuildToolTable,
    pub gradle: BuildToolTable,
    pub python: PythonTable,
    pub conf: Conf,
    pub target: BTreeMap<String, TargetTable>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct RuntimeTable {
    pub spark: Option<String>,
    pub java: Option<String>,
    pub python: Option<String>,
    pub platform: Option<String>,
    pub glibc: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct ImageTable {
    pub repository: Option<String>,
    pub base: Option<String>,
    pub platforms: Vec<String>,
    pub plain_http: Option<bool>,
    pub without: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct PlatformTable {
    pub jars: Vec<String>,
    pub requirements: Vec<String>,
    pub hadoop_conf: Option<String>,
    pub certificates: Vec<String>,
    pub timezone: Option<String>,
    pub env: BTreeMap<String, String>,
    pub files: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct BuildToolTable {
    pub args: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct PythonTable {
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub environment: Option<bool>,
    pub requirements: Option<Vec<String>>,
    pub extras: Vec<String>,
    pub skip: Vec<String>,
    pub interpreter: Interpreter,
}

/// How code reaches the pods on Kubernetes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Delivery {
    #[default]
    Image,
    Store,
}

/// Whose Python an image's packages are for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Interpreter {
    #[default]
    Own,
    Base,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct TargetTable {
    pub master: Option<String>,
    pub deploy_mode: Option<String>,
    pub queue: Option<String>,
    pub hadoop_conf_dir: Option<String>,
    pub delivery: Option<Delivery>,
    pub image: ImageTable,
    pub files: Vec<String>,
    pub archives: Vec<String>,
    pub jars: Vec<String>,
    pub py_files: Vec<String>,
    pub connectors: Vec<String>,
    pub runtime: RuntimeTable,
    pub conf: Conf,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let (problem, span) = match toml::from_str::<Self>(&text) {
            Err(error) => (error.message().to_owned(), error.span().unwrap_or_default()),
            Ok(file) => match file.conf_fault() {
                Some(fault) => fault,
                None => return Ok(file),
            },
        };
        let before = &text[..text.floor_char_boundary(span.start)];
        let (number, column) = (
            before.matches('\n').count() + 1,
            before.chars().rev().take_while(|found| *found != '\n').count(),
        );
        let line = text.lines().nth(number - 1).unwrap_or_default();
        let line = firepot_spark::redact(line.split('=').next().unwrap_or_default(), line);
        let pointer = " ".repeat(number.to_string().len() + 3 + column);
        refuse!("{}:{number}: {problem}\n{number} | {line}\n{pointer}^", path.display(); "docs/configuration.md lists the keys; versions and other text go in quotes");
    }

    fn conf_fault(&self) -> Option<(String, std::ops::Range<usize>)> {
        let mut entries = self.target.values().flat_map(|target| &target.conf).chain(&self.conf);
        entries.find_map(|(key, value)| Some((flatten(key.get_ref(), value).err()?, key.span())))
    }
}

/// The properties that one entry of a `conf` table sets, or what is wrong with it.
pub(crate) fn flatten(key: &str, value: &Value) -> Result<Vec<(String, String)>, String> {
    let text = match value {
        Value::Table(table) => {
            let nested =
                table.iter().map(|(inner, value)| flatten(&format!("{key}.{inner}"), value));
            return Ok(nested.collect::<Result<Vec<_>, _>>()?.concat());
        }
        _ if !key.starts_with("spark.") => {
            return Err(format!("`{key}` is not a Spark property, which start with `spark.`"));
        }
        Value::String(text) => text.clone(),
        Value::Array(_) => {
            return Err(format!("`{key}` must be one string, with commas between its items"));
        }
        other => other.to_string(),
    };
    Ok(vec![(key.to_owned(), text)])
}
