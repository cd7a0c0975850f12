//! The image that another is built on, for one platform.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest, map_parallel};
use firepot_environment::Contents;
use firepot_report::refuse;
use firepot_runtime::probe;
use firepot_spark::Runtime;
use serde_json::Value;

use crate::Registries;
use crate::described::Described;
use crate::facts::Facts;
use crate::oci::Descriptor;
use crate::runtime_tier::USUAL_PATH;
use crate::source::Source;

pub(crate) const ENVIRONMENT_LABEL: &str = "dev.firepot.python-environment";

pub struct Base {
    pub name: String,
    pub platform: String,
    pub(crate) source: Source,
    pub(crate) digest: Digest,
    pub(crate) layers: Vec<Descriptor>,
    pub(crate) config: Value,
    pub(crate) facts: Facts,
}

impl Base {
    /// `platform` is `linux/amd64` or `linux/arm64`.
    pub fn open(
        name: &str,
        platform: &str,
        registries: &Registries,
        cache: &Cache,
    ) -> Result<Self> {
        if !["linux/amd64", "linux/arm64"].contains(&platform) {
            refuse!("firepot cannot build images for `{platform}`"; "use linux/amd64 or linux/arm64");
        }
        Self::read(name, platform, registries, cache)
            .with_context(|| format!("cannot use the base image {name}"))
    }

    fn read(name: &str, platform: &str, registries: &Registries, cache: &Cache) -> Result<Self> {
        let source = Source::open(name, registries)?;
        let image = Described::for_platform(&source, platform, cache)?;
        Self::of(name, platform, source, image, cache)
    }

    pub(crate) fn of(
        name: &str,
        platform: &str,
        source: Source,
        Described { digest, layers, config }: Described,
        cache: &Cache,
    ) -> Result<Self> {
        let facts =
            Facts::merge(map_parallel(&layers, |layer| Facts::of_layer(layer, &source, cache))?);
        let (name, platform) = (name.to_owned(), platform.to_owned());
        Ok(Self { name, platform, source, digest, layers, config, facts })
    }

    pub(crate) fn architecture(&self) -> &str {
        self.config["architecture"].as_str().unwrap_or_default()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        variable_in(&self.config, name)
    }

    /// The Python environment that firepot put there.
    pub fn environment(&self) -> Option<Contents> {
        serde_json::from_str(self.config["config"]["Labels"][ENVIRONMENT_LABEL].as_str()?).ok()
    }

    /// The minor version of its own Python 3.
    pub fn python(&self) -> Option<u64> {
        self.facts.python_minor(self.variable("PATH").unwrap_or(USUAL_PATH))
    }

    pub fn has_spark(&self) -> bool {
        self.variable("SPARK_HOME").is_some_and(|home| !home.is_empty())
    }

    pub fn has_python(&self) -> bool {
        self.facts.find_program(self.variable("PATH").unwrap_or(USUAL_PATH), "python3").is_some()
    }

    /// Whether it has a jar of that Maven artifact anywhere.
    pub fn holds(&self, artifact: &str) -> bool {
        self.facts.paths().any(|path| is_jar_of(path, artifact))
    }

    /// Whether such a jar is on the class path that it adds to Spark's.
    pub fn loads(&self, artifact: &str) -> bool {
        let mut entries = self.variable("SPARK_DIST_CLASSPATH").unwrap_or_default().split(':');
        entries.any(|entry| match entry.strip_suffix("/*") {
            Some(folder) => self
                .facts
                .names_in(&self.facts.resolve(folder))
                .any(|name| is_jar_of(name, artifact)),
            None => is_jar_of(entry, artifact) && self.facts.has(entry),
        })
    }

    /// The minor version that its glibc has at least.
    pub fn glibc(&self) -> Result<u64> {
        let Some(minor) = self.facts.glibc() else {
            refuse!("{} has no glibc, which Python packages need", self.name; "use a base such as {}", crate::DEFAULT_BASE);
        };
        Ok(minor)
    }

    /// The Spark in the image; `None` for a plain OS image.
    pub fn spark(&self, cache: &Cache) -> Result<Option<Runtime>> {
        let Some(home) = self.variable("SPARK_HOME") else { return Ok(None) };
        let folder = self.facts.resolve(&format!("{home}/jars"));
        let jars: Vec<&str> = self.facts.names_in(&folder).collect();
        if jars.is_empty() {
            refuse!("{} sets SPARK_HOME to {home}, but has no jars there", self.name; "use a Spark image, or one without SPARK_HOME");
        }
        // A stand-in home, in which only the launcher's jar has its content.
        let fill = |stand_in: &Path| {
            fs::create_dir(stand_in.join("jars"))?;
            let write = |name: &&str| {
                fs::write(
                    stand_in.join("jars").join(name),
                    self.facts.read(&format!("{folder}/{name}")).unwrap_or_default(),
                )
            };
            Ok(jars.iter().try_for_each(write)?)
        };
        probe(&cache.entry(&format!("base-spark-{}", self.digest), fill)?).map(Some)
    }
}

pub(crate) fn variable_in<'a>(config: &'a Value, name: &str) -> Option<&'a str> {
    let variables = config["config"]["Env"].as_array()?.iter().filter_map(Value::as_str);
    variables.filter_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).next_back()
}

/// Spark's resolver puts the group and `_` before a jar's name.
fn is_jar_of(path: &str, artifact: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let without_group = name.split_once('_').unwrap_or_default().1;
    [name, without_group].iter().any(|name| Runtime::version_in_name(name, artifact).is_some())
}
