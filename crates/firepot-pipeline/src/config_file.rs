//! The shape of `firepot.toml`. The comments on its keys are the descriptions in its JSON schema.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use firepot_content::read_text;
use firepot_report::refuse;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::config_schema::conf_schema;

pub(crate) const FILE_NAME: &str = "firepot.toml";

/// Spark properties. Unquoted dotted keys arrive as nested tables.
pub(crate) type Conf = BTreeMap<Spanned<String>, Value>;

/// What firepot cannot infer about a Spark application. Paths start at this file's folder.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
#[schemars(title = "firepot.toml")]
pub(crate) struct ConfigFile {
    /// The entry point: a class, a .py file, a module, a console script or package.module:function.
    pub main: Option<String>,
    /// The Maven, sbt or Gradle module to build.
    pub module: Option<String>,
    /// As --files; sent for one run and deleted after it.
    pub files: Vec<String>,
    /// As --archives; sent for one run and deleted after it.
    pub archives: Vec<String>,
    /// As --jars.
    pub jars: Vec<String>,
    /// As --py-files.
    pub py_files: Vec<String>,
    /// The versions to run on; by default the target's own, else what the project asks for.
    pub runtime: RuntimeTable,
    /// `false` keeps a fat jar in one piece.
    pub split: Option<bool>,
    /// How code reaches the pods on Kubernetes.
    pub delivery: Option<Delivery>,
    /// The image to build, and where it goes.
    pub image: ImageTable,
    /// What a team gives all its jobs, in an image's platform tier.
    pub platform: PlatformTable,
    /// Connectors by name: s3, gcs, azure, kafka or avro.
    pub connectors: Vec<String>,
    /// `false` leaves no build daemon running.
    pub daemon: Option<bool>,
    /// How Maven is called.
    pub maven: BuildToolTable,
    /// How sbt is called.
    pub sbt: BuildToolTable,
    /// How Gradle is called.
    pub gradle: BuildToolTable,
    /// Which Python sources and packages ship.
    pub python: PythonTable,
    /// Spark properties.
    #[schemars(schema_with = "conf_schema")]
    pub conf: Conf,
    /// Places to run, each chosen with --target NAME.
    pub target: BTreeMap<String, TargetTable>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct RuntimeTable {
    /// The version of Spark, such as "4.1.4" or "3.5".
    pub spark: Option<String>,
    /// The version of Java, such as "17".
    pub java: Option<String>,
    /// The version of Python, such as "3.11".
    pub python: Option<String>,
    /// The nodes that a Python environment is for: linux/amd64 or linux/arm64.
    pub platform: Option<String>,
    /// The oldest glibc on those nodes, such as "2.28".
    pub glibc: Option<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct ImageTable {
    /// The repository to push to, as --push.
    pub repository: Option<String>,
    /// The image to build on: a Spark image, a plain OS image, or oci:FOLDER[:TAG].
    pub base: Option<String>,
    /// linux/amd64, linux/arm64 or both.
    pub platforms: Vec<String>,
    /// Reach the repository's registry without TLS.
    pub plain_http: Option<bool>,
    /// Components of Spark to leave out of an image on an OS base.
    pub without: Option<Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct PlatformTable {
    /// Paths or globs of jars for every job.
    pub jars: Vec<String>,
    /// Python requirements, or files of them; they apply on every master.
    pub requirements: Vec<String>,
    /// A folder of Hadoop's configuration.
    pub hadoop_conf: Option<String>,
    /// PEM files for the OS, Python and Java to trust.
    pub certificates: Vec<String>,
    /// A time zone, such as Europe/Oslo.
    pub timezone: Option<String>,
    /// Environment variables.
    pub env: BTreeMap<String, String>,
    /// Files to add: each path in the image, with its source here.
    pub files: BTreeMap<String, String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct BuildToolTable {
    /// Arguments for every call of the tool.
    pub args: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct PythonTable {
    /// Paths or globs that ship even if they would be left out.
    pub include: Vec<String>,
    /// Patterns, as in .gitignore, to leave out.
    pub exclude: Vec<String>,
    /// `true` always builds a Python environment, and `false` never.
    pub environment: Option<bool>,
    /// The files to take requirements from, in place of those that firepot finds.
    pub requirements: Option<Vec<String>>,
    /// The project's extras to install.
    pub extras: Vec<String>,
    /// Packages to leave out of the environment.
    pub skip: Vec<String>,
    /// Whose Python an image's packages are for.
    pub interpreter: Interpreter,
}

/// How code reaches the pods on Kubernetes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Delivery {
    #[default]
    Image,
    Store,
}

/// Whose Python an image's packages are for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Interpreter {
    #[default]
    Own,
    Base,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct TargetTable {
    /// As --master.
    pub master: Option<String>,
    /// As --deploy-mode: client or cluster.
    pub deploy_mode: Option<String>,
    /// As --queue.
    pub queue: Option<String>,
    /// The cluster's configuration, in place of HADOOP_CONF_DIR.
    pub hadoop_conf_dir: Option<String>,
    /// Overrides `delivery`.
    pub delivery: Option<Delivery>,
    /// Overrides [image] by key.
    pub image: ImageTable,
    /// Added to `files`.
    pub files: Vec<String>,
    /// Added to `archives`.
    pub archives: Vec<String>,
    /// Added to `jars`.
    pub jars: Vec<String>,
    /// Added to `py-files`.
    pub py_files: Vec<String>,
    /// Added to `connectors`.
    pub connectors: Vec<String>,
    /// Overrides [runtime] by key.
    pub runtime: RuntimeTable,
    /// Overrides [conf] by key.
    #[schemars(schema_with = "conf_schema")]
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
