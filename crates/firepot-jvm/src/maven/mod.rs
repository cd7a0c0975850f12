//! Building with Maven, and not building when nothing has changed.
//!
//! Maven is asked two things, each remembered with what it depended on. The model (modules,
//! folders, plugins) depends on the POMs and settings. The build depends on those, the JDK, the
//! sources and the installed snapshots.

mod build;
mod command;
mod freshness;
mod inputs;
mod model;
mod output;
mod plugins;
mod pom;
mod reactor;
mod resolved;
mod snapshot;
mod xml;

use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::{Cache, Digest};
use firepot_spark::Wanted;
pub(crate) use pom::spark_version_in_pom;
use serde::{Deserialize, Serialize};

use crate::{Contents, Dependencies, Jar};

pub struct MavenRequest<'a> {
    /// The folder with the `pom.xml`, which may be one module of a larger build.
    pub folder: &'a Path,
    pub module: Option<&'a str>,
    /// Helps to choose among modules.
    pub main: Option<&'a str>,
    /// Passed to every Maven call, such as `-Pprod`.
    pub args: &'a [String],
    pub rebuild: bool,
    /// Finds the home of a JDK of at least the given version.
    pub jdk: &'a dyn Fn(u32) -> Result<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MavenBuild {
    /// In the cache.
    pub jar: PathBuf,
    /// Of the module's own classes, even where the jar is shaded.
    contents: Contents,
    declared_main: Option<String>,
    pub dependencies: Dependencies,
    /// Whether Maven was skipped.
    #[serde(skip)]
    pub is_reused: bool,
}

pub fn build_with_maven(request: &MavenRequest, cache: &Cache) -> Result<MavenBuild> {
    let root = reactor::find_root(request.folder);
    // Two builds in one `target` folder would spoil each other.
    let _alone =
        cache.lock(&format!("maven-{}", Digest::of(root.as_os_str().as_encoded_bytes())))?;
    let maven = command::Maven::find(&root, request.args)?;
    let model = model::Model::load(&maven, request, cache)?;
    let modules = reactor::select(&model, request)?;
    build::Builder { maven: &maven, model: &model, modules: &modules, request, cache }.build()
}

impl MavenBuild {
    pub fn choose_main(&self, named: Option<&str>) -> Result<String> {
        let chosen = self.contents.choose_main(named, self.declared_main.as_deref(), "the project");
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
        chosen.or_else(|error| elsewhere().ok_or(error))
    }

    pub fn wanted(&self) -> Wanted {
        let spark = self.dependencies.spark();
        let own = self.dependencies.reachable(|found| found.is_spark_or_scala());
        // A job in plain Java runs on either Scala, whatever suffix its Spark dependency has.
        let uses_scala = self.contents.uses_scala
            || own.iter().any(|found| found.split_scala_suffix().1.is_some());
        let declared = spark.and_then(|spark| spark.split_scala_suffix().1).map(String::from);
        Wanted {
            spark: spark.and_then(|spark| Wanted::release(&spark.version)),
            source: "pom.xml".to_owned(),
            scala: declared.or(self.contents.scala.clone()).filter(|_| uses_scala),
            minimum_java: self.contents.java,
            ..Wanted::default()
        }
    }
}
