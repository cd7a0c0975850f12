//! What a build gives: the application's jar, and what it depends on.

use std::path::PathBuf;

use anyhow::Result;
use firepot_content::Cache;
use firepot_report::{note, refuse};
use firepot_spark::Wanted;
use serde::{Deserialize, Serialize};

use super::Tool;
use crate::{Contents, Dependencies, Jar};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JvmBuild {
    pub(crate) tool: Tool,
    pub(crate) module: String,
    /// In the cache.
    pub jar: PathBuf,
    /// Of the module's own classes, even where the jar is shaded.
    pub(crate) contents: Contents,
    pub(crate) declared_main: Option<String>,
    pub dependencies: Dependencies,
    /// Whether the tool was skipped.
    #[serde(skip)]
    pub is_reused: bool,
}

impl JvmBuild {
    pub fn choose_main(&self, named: Option<&str>) -> Result<String> {
        // A full name may belong to a sibling module or a dependency.
        let elsewhere = || {
            let entry = format!("{}.class", named?.replace('.', "/"));
            let shipped = self.dependencies.reachable(|found| found.is_spark_or_scala());
            let mut jars = shipped
                .iter()
                .map(|found| &found.path)
                .chain([&self.jar])
                .flat_map(|path| Jar::open(path));
            named
                .filter(|_| jars.any(|jar| jar.names().any(|name| name == entry)))
                .map(String::from)
        };
        self.choose_own_main(named).or_else(|error| elsewhere().ok_or(error))
    }

    fn choose_own_main(&self, named: Option<&str>) -> Result<String> {
        if self.contents.classes == 0 {
            let setting = match self.tool {
                Tool::Maven => "set <sourceDirectory> in the POM",
                Tool::Sbt => "set Compile / scalaSource",
                Tool::Gradle => "apply the plugin for their language",
            };
            refuse!(
                "{} built {} without error, but it produced no classes", self.tool, self.module;
                "put the sources under src/main/java or src/main/scala, or {setting}"
            );
        }
        self.contents.choose_main(named, self.declared_main.as_deref(), "the project")
    }

    pub fn wanted(&self) -> Wanted {
        let spark = self.dependencies.spark();
        let own = self.dependencies.reachable(|found| found.is_spark_or_scala());
        // A job in plain Java runs on either Scala, whatever suffix its Spark dependency has.
        let uses_scala = self.contents.uses_scala
            || own.iter().any(|found| found.split_scala_suffix().1.is_some());
        let declared = spark.and_then(|spark| spark.split_scala_suffix().1).map(String::from);
        let source = match self.tool {
            Tool::Maven => "pom.xml",
            Tool::Sbt => "build.sbt",
            Tool::Gradle => "the Gradle build",
        };
        Wanted {
            spark: spark.and_then(|spark| Wanted::release(&spark.version)),
            source: source.to_owned(),
            scala: declared.or(self.contents.scala.clone()).filter(|_| uses_scala),
            minimum_java: self.contents.java,
            ..Wanted::default()
        }
    }

    /// Whether every jar is still where it was. Those in the cache now stay.
    pub(crate) fn is_intact(&self, cache: &Cache) -> bool {
        let shipped =
            self.dependencies.0.iter().filter(|found| found.is_needed && !found.has_no_jar);
        shipped.map(|found| &found.path).chain([&self.jar]).all(|path| cache.still_keeps(path))
    }
}

/// Whether the code must go into the build's own fat jar; if so, says why.
pub(crate) fn needs_fat_jar(contents: &Contents) -> bool {
    let reason = contents.needs_one_jar.as_ref();
    reason
        .inspect(|reason| note(format!("shipping the build's own fat jar, since {reason}")))
        .is_some()
}
