//! The bytes of a base's Spark jars, for checking an application against them.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::Cache;
use firepot_report::step;
use firepot_runtime::release_version;

use crate::Base;
use crate::facts::path_in_image;

impl Base {
    /// A folder with the jars of [`Base::spark`]; `None` for a plain OS image.
    pub fn spark_jars(&self, cache: &Cache) -> Result<Option<PathBuf>> {
        let Some(home) = self.variable("SPARK_HOME") else { return Ok(None) };
        let folder = self.facts.resolve(&format!("{home}/jars"));
        let place = |name| (self.facts.resolve(&format!("{folder}/{name}")), name);
        let names: HashMap<String, &str> = self.facts.names_in(&folder).map(place).collect();
        let unpack = |to: &Path| {
            step("unpacking the base's Spark, once");
            for layer in &self.layers {
                for entry in tar::Archive::new(self.source.open_layer(layer, cache)?).entries()? {
                    let mut entry = entry?;
                    if let Some(name) = names.get(&path_in_image(&entry)) {
                        std::io::copy(&mut entry, &mut File::create(to.join(name))?)?;
                    }
                }
            }
            Ok(())
        };
        let jars = cache.entry(&format!("base-jars-{}", self.digest), unpack);
        jars.map(Some).with_context(|| format!("cannot read the Spark in {}", self.name))
    }

    /// Whether it puts jars on Spark's class path besides those.
    pub fn has_other_jars(&self) -> bool {
        self.variable("SPARK_DIST_CLASSPATH").or(self.variable("HADOOP_HOME")).is_some()
    }

    pub fn java(&self) -> Option<u32> {
        let release = self.facts.read(&format!("{}/release", self.variable("JAVA_HOME")?))?;
        release_version(&String::from_utf8_lossy(&release))
    }
}
