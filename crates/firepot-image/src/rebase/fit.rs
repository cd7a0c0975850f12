//! Whether a new base still gives an image what its old one did.

use std::collections::BTreeSet;

use anyhow::Result;
use firepot_content::Cache;
use firepot_report::{refuse, warn};
use firepot_spark::Runtime;

use super::footing::packages_in;
use super::{CONTRACT_LAYER, JVM_LAYER, Move};
use crate::Base;
use crate::draft::Draft;
use crate::environment_tier::BASE_PYTHON_LAYER;
use crate::runtime_tier::java_version;

const REBUILD: &str = "or build the image again with `firepot image`";

impl Move<'_> {
    pub(super) fn check(&self, cache: &Cache) -> Result<()> {
        let spark = self.check_spark(cache)?;
        self.check_system()?;
        if !self.has_layer(JVM_LAYER) {
            self.check_java(spark.as_ref())?;
        }
        self.check_python()
    }

    /// Returns the new base's Spark.
    fn check_spark(&self, cache: &Cache) -> Result<Option<Runtime>> {
        let (old, new, name) = (self.old.spark(cache)?, self.new.spark(cache)?, &self.new.name);
        match (&old, &new) {
            (None, None) => {}
            (None, Some(_)) => {
                refuse!("{name} has a Spark, and the image has its own"; "use a plain OS image, {REBUILD}")
            }
            (Some(old), None) => {
                refuse!("{name} has no Spark, and the image takes Spark {} from its base", old.version; "use a Spark image, {REBUILD}")
            }
            (Some(old), Some(new)) if old.line != new.line => refuse!(
                "{name} has Spark {}, but the image was built for Spark {}", new.version, old.version;
                "use a base with Spark {}.{}, {REBUILD}", old.line.0, old.line.1
            ),
            (Some(old), Some(new)) if old.scala != new.scala => refuse!(
                "{name} has Scala {}, but the image was built for Scala {}", new.scala, old.scala;
                "use a base with that Scala, {REBUILD}"
            ),
            (Some(old), Some(new)) => {
                let (had, has) = (artifacts(&self.old, old), artifacts(self.new, new));
                let lost = Vec::from_iter(had.difference(&has).copied()).join(", ");
                if !lost.is_empty() {
                    warn(format!("{name} lacks jars that the job may take from its base: {lost}"));
                }
            }
        }
        Ok(new)
    }

    fn check_system(&self) -> Result<()> {
        let (old, new, name) = (&self.old.facts, &self.new.facts, &self.new.name);
        if let Some(needed) = old.glibc().filter(|needed| new.glibc() < Some(*needed)) {
            let has = new.glibc().map_or("no glibc".into(), |minor| format!("glibc 2.{minor}"));
            refuse!("{name} has {has}, but the image was built for glibc 2.{needed} or later"; "use a newer base, {REBUILD}");
        } else if self.has_layer(CONTRACT_LAYER) && !new.has("/bin/bash") {
            refuse!("{name} has no bash, which Spark's scripts need"; "use a base such as {}", crate::DEFAULT_BASE);
        } else if old.resolve("/opt/firepot") != new.resolve("/opt/firepot") {
            refuse!("/opt leads elsewhere in {name} than in the old base"; "use a base of the same family, {REBUILD}");
        }
        Ok(())
    }

    /// A newer one runs the same classes, as far as Spark is known to start on it.
    fn check_java(&self, spark: Option<&Runtime>) -> Result<()> {
        let Some(old) = java_version(&Draft::on(&self.old)) else { return Ok(()) };
        let newest = spark.map_or(old, |spark| old.max(*spark.java_versions().end()));
        let new = java_version(&Draft::on(self.new));
        if !new.is_some_and(|new| (old..=newest).contains(&new)) {
            let has = new.map_or("no Java".into(), |version| format!("Java {version}"));
            refuse!("{} has {has}, but the image was built for Java {old}", self.new.name; "use a base with that Java, {REBUILD}");
        }
        Ok(())
    }

    fn check_python(&self) -> Result<()> {
        let (name, had, has) = (&self.new.name, &self.packages, packages_in(&self.new.config));
        if !self.needs_python() {
            return Ok(());
        }
        // Where the image's packages lie over the base's, any change would mix their files.
        let must_equal = |package: &str| package == "python" || self.has_own_packages();
        for (package, version) in had {
            let now = has.get(package);
            if now.is_none_or(|now| now != version && must_equal(package)) {
                let now = now.map_or(format!("no {package}"), |now| format!("{package} {now}"));
                refuse!("the Python environment of {name} has {now}, but the image was built on {package} {version}"; "use a base with that, {REBUILD}");
            }
        }
        if let Some(extra) =
            has.keys().find(|new| self.has_own_packages() && !had.contains_key(*new))
        {
            refuse!("{name} adds {extra} to the Python environment that the image's packages lie in"; "use a base without it, {REBUILD}");
        }
        let has_own = self.has_layer("python 3.") || self.has_layer("Python 3.");
        if has_own || !had.is_empty() || !self.old.has_python() {
            return Ok(());
        }
        let describe = |base: &Base| match base.python() {
            Some(minor) => format!("Python 3.{minor}"),
            None => if base.has_python() { "a Python 3" } else { "no Python" }.to_owned(),
        };
        let (old, new) = (describe(&self.old), describe(self.new));
        let program = |base| Draft::on(base).find_program("python3");
        if old != new {
            refuse!("{name} has {new}, but the image was built for {old}"; "use a base with that Python, {REBUILD}");
        } else if self.has_layer(BASE_PYTHON_LAYER) && program(&self.old) != program(self.new) {
            refuse!("{name} has its Python elsewhere than the image's packages expect"; "use a base of the same family, {REBUILD}");
        }
        Ok(())
    }
}

/// Of the jars on its class path, without their versions.
fn artifacts<'a>(base: &'a Base, spark: &'a Runtime) -> BTreeSet<&'a str> {
    let added = base.variable("SPARK_DIST_CLASSPATH").unwrap_or_default().split(':');
    let artifact = |path: &'a str| {
        let name = path.rsplit('/').next()?;
        let mut starts = name.match_indices('-').map(|(at, _)| &name[..at]);
        starts.find(|artifact| Runtime::version_in_name(name, artifact).is_some())
    };
    spark.jars.iter().map(String::as_str).chain(added).filter_map(artifact).collect()
}
