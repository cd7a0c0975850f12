//! Spark properties, each with where it came from, layered in spark-submit's order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result};
use firepot_report::warn;

use crate::{Environment, FLAGS, Flag, Options, decode_text, properties};

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// Chosen by firepot or by Spark's defaults.
    Default,
    Variable(&'static str),
    /// `spark-defaults.conf`.
    Defaults(PathBuf),
    PropertiesFile(PathBuf),
    /// A table of the `firepot.toml` in a folder; empty for the top level.
    Project(PathBuf, String),
    Flag(&'static str),
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => write!(formatter, "default"),
            Self::Variable(name) => write!(formatter, "${name}"),
            Self::Defaults(path) | Self::PropertiesFile(path) => {
                write!(formatter, "{}", path.display())
            }
            Self::Project(_, table) if table.is_empty() => write!(formatter, "firepot.toml"),
            Self::Project(_, table) => write!(formatter, "firepot.toml [{table}]"),
            Self::Flag(name) => write!(formatter, "--{name}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub value: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub struct Settings(BTreeMap<String, Setting>);

const VARIABLES: [(&str, &str); 5] = [
    ("MASTER", "spark.master"),
    ("DEPLOY_MODE", "spark.submit.deployMode"),
    ("SPARK_DRIVER_MEMORY", "spark.driver.memory"),
    ("SPARK_EXECUTOR_MEMORY", "spark.executor.memory"),
    ("SPARK_EXECUTOR_CORES", "spark.executor.cores"),
];

impl Settings {
    /// Lowest first: variables, `spark-defaults.conf`, `project`, `--properties-file`, each
    /// `--extra-properties-file`, `--conf`, other options.
    pub fn layered(
        environment: &Environment,
        project: &Settings,
        options: &Options,
    ) -> Result<Self> {
        Ok(Self::below_flags(environment, project, options)?.with_flags(options, |_| true))
    }

    /// The layers up to `--conf`.
    pub(crate) fn below_flags(
        environment: &Environment,
        project: &Settings,
        options: &Options,
    ) -> Result<Self> {
        let mut settings = Self::default();
        for (variable, key) in VARIABLES {
            if let Some(value) = environment.get(variable) {
                settings.set(key, value, Origin::Variable(variable));
            }
        }
        let given = options.flag("properties-file");
        let defaults =
            environment.path("SPARK_CONF_DIR").map(|conf| conf.join("spark-defaults.conf"));
        if let Some(defaults) = defaults.filter(|path| path.is_file())
            && (given.is_none() || options.flag("load-spark-defaults").is_some())
        {
            settings.read_file(&defaults, Origin::Defaults(defaults.clone()))?;
        }
        settings.0.extend(project.0.clone());
        for path in options.properties_files() {
            settings.read_file(path, Origin::PropertiesFile(path.to_owned()))?;
        }
        let mut settings = settings.with_conf(options);
        settings.0.retain(|key, setting| {
            if !key.starts_with("spark.") {
                warn(format!(
                    "ignoring `{key}` from {}: Spark reads only keys that start with `spark.`",
                    setting.origin
                ));
            }
            key.starts_with("spark.")
        });
        Ok(settings)
    }

    /// The command line laid over `below`, with no file read.
    pub fn given(below: &Settings, options: &Options) -> Self {
        below.clone().with_conf(options).with_flags(options, |_| true)
    }

    fn with_conf(mut self, options: &Options) -> Self {
        for (key, value) in &options.conf {
            self.set(key, value, Origin::Flag("conf"));
        }
        self
    }

    pub(crate) fn with_flags(mut self, options: &Options, applies: impl Fn(&Flag) -> bool) -> Self {
        for flag in FLAGS.iter().filter(|flag| !flag.key.is_empty() && applies(flag)) {
            if let Some(value) = options.flag(flag.name) {
                self.set(flag.key, value, Origin::Flag(flag.name));
            }
        }
        self
    }

    fn read_file(&mut self, path: &Path, origin: Origin) -> Result<()> {
        let cannot_read = || format!("cannot read {}", path.display());
        let bytes = fs::read(path).with_context(cannot_read)?;
        let text = decode_text(&bytes, None);
        for (key, value) in properties::parse(&text).with_context(cannot_read)? {
            let value = value.trim_matches(is_padding);
            if let Some(doubt) = doubt_about(&key, value) {
                warn(format!("{key} in {origin} {doubt}"));
            }
            self.set(&key, value, origin.clone());
        }
        Ok(())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.setting(key).map(|setting| setting.value.as_str())
    }

    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.0.get(key)
    }

    pub fn set(&mut self, key: &str, value: impl Into<String>, origin: Origin) {
        self.0.insert(key.to_owned(), Setting { value: value.into(), origin });
    }

    /// Sets a value that firepot worked out.
    pub fn derive(&mut self, key: &str, value: impl Into<String>) {
        self.set(key, value, Origin::Default);
    }

    pub fn derive_if_unset(&mut self, key: &str, value: impl Into<String>) {
        if !self.0.contains_key(key) {
            self.derive(key, value);
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Setting> {
        self.0.remove(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Setting)> {
        self.0.iter().map(|(key, setting)| (key.as_str(), setting))
    }

    /// The settings under `prefix`, with the prefix cut from their keys.
    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.iter()
            .filter_map(move |(key, setting)| Some((key.strip_prefix(prefix)?, &*setting.value)))
    }
}

/// How a value in a properties file is probably not what its author meant. Spark takes it as it is.
fn doubt_about(key: &str, value: &str) -> Option<&'static str> {
    let inside =
        |quote| value.strip_prefix(quote)?.strip_suffix(quote).filter(|text| !text.contains(quote));
    if value.contains(char::REPLACEMENT_CHARACTER) {
        Some("is garbled; save the file as UTF-8")
    } else if value.contains(" #") || value.contains("\t#") {
        Some("includes the text after its #; put a comment on a line of its own")
    } else if inside('"').or(inside('\'')).is_some() && !key.ends_with("Options") {
        Some("includes its quotes; leave them out")
    } else {
        None
    }
}

/// What Spark trims from the values of a properties file.
pub(crate) fn is_padding(character: char) -> bool {
    character <= ' ' && !matches!(character, '\r' | '\n')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CommandLine;

    #[test]
    fn comments_and_quotes_in_a_value_are_doubted() {
        for value in ["200  # checked", "\"2g\"", "'2g'", "caf\u{fffd}"] {
            assert!(doubt_about("spark.a", value).is_some(), "{value}");
        }
        for value in ["a.zip#env", "\"a\" \"b\"", "\""] {
            assert!(doubt_about("spark.a", value).is_none(), "{value}");
        }
    }

    #[test]
    fn each_layer_beats_those_below_it() {
        let conf = tempfile::tempdir().unwrap();
        let defaults = "\u{feff}spark.driver.memory 2g \r\nspark.a defaults\r\nspark.b defaults\r\nother x\r\n";
        fs::write(conf.path().join("spark-defaults.conf"), defaults).unwrap();
        fs::write(conf.path().join("mine"), "spark.b mine").unwrap();
        let mut environment = Environment::default();
        environment.set_path("SPARK_CONF_DIR", conf.path());
        environment.set("SPARK_DRIVER_MEMORY", "1g");
        let mut project = Settings::default();
        project.set("spark.b", "project", Origin::Project(PathBuf::new(), "conf".into()));
        let values = |words: &[&str]| {
            let words: Vec<String> = words.iter().map(|word| word.to_string()).collect();
            let options = CommandLine::parse(&words).unwrap().options;
            let settings = Settings::layered(&environment, &project, &options).unwrap();
            settings.iter().map(|(_, setting)| setting.value.clone()).collect::<Vec<_>>()
        };
        assert_eq!(values(&[]), ["defaults", "project", "2g"]);
        assert_eq!(values(&["-c", "spark.driver.memory=3g", "--driver-memory=4g"])[2], "4g");
        let mine = conf.path().join("mine").display().to_string();
        assert_eq!(values(&["--properties-file", &mine]), ["mine", "1g"]);
        assert_eq!(
            values(&["--properties-file", &mine, "--load-spark-defaults"]),
            ["defaults", "mine", "2g"]
        );
    }
}
