//! A build's resolved dependencies, and which of them must be shipped to a given Spark.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use firepot_spark::{Library, Runtime, safe_file_name};
use serde::{Deserialize, Serialize};

const SPARK_GROUP: &str = "org.apache.spark";
const SCALA_GROUP: &str = "org.scala-lang";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dependency {
    pub group: String,
    pub artifact: String,
    pub classifier: String,
    pub version: String,
    pub path: PathBuf,
    /// On the run-time class path, unlike a `provided` or test dependency.
    pub is_needed: bool,
    /// A POM that only gathers other dependencies, or a jar whose classes the application's has.
    pub has_no_jar: bool,
    pub is_direct: bool,
    pub is_volatile: bool,
    /// A jar that the build names by its path, whose file name is all that is known of it.
    pub is_loose: bool,
    /// Indices of what it depends on, including edges that lost a version conflict.
    pub children: Vec<usize>,
}

impl Dependency {
    pub fn file_name(&self) -> String {
        let parts = [&*self.artifact, &self.version, &self.classifier];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-") + ".jar"
    }

    fn library(&self, name: &str) -> Library {
        Library {
            identity: format!("{}:{}:{}", self.group, self.artifact, self.classifier),
            name: safe_file_name(name),
            path: self.path.clone(),
            volatile: self.is_volatile,
        }
    }

    /// `spark-sql_2.13` is `spark-sql` for Scala `2.13`.
    pub fn split_scala_suffix(&self) -> (&str, Option<&str>) {
        match self.artifact.rsplit_once('_') {
            Some((name, scala)) if scala.starts_with("2.1") || scala == "3" => (name, Some(scala)),
            _ => (&self.artifact, None),
        }
    }

    pub fn is_spark_or_scala(&self) -> bool {
        matches!(self.group.as_str(), SPARK_GROUP | SCALA_GROUP)
    }

    /// The target's jar of this artifact, in whatever version.
    fn counterpart<'a>(&self, runtime: &'a Runtime) -> Option<&'a String> {
        let prefix = match self.split_scala_suffix() {
            (name, Some(_)) => format!("{name}_{}-", runtime.scala),
            (name, None) => format!("{name}-"),
        };
        let has_version = |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit());
        runtime.jars.iter().find(|jar| jar.strip_prefix(&prefix).is_some_and(has_version))
    }
}

/// Whether the build tool picks the version anew from what the repositories hold.
pub(crate) fn is_range(version: &str) -> bool {
    version.contains(',')
        || version.ends_with('+')
        || version.starts_with("latest.")
        || matches!(version, "LATEST" | "RELEASE")
}

/// In class path order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dependencies(pub Vec<Dependency>);

impl Dependencies {
    /// What the application reaches without passing through anything that `is_boundary` accepts.
    pub(crate) fn reachable(&self, is_boundary: impl Fn(&Dependency) -> bool) -> Vec<&Dependency> {
        let reached = self.reached(is_boundary);
        let in_order = self.0.iter().enumerate().filter(|(index, _)| reached.contains(index));
        in_order.map(|(_, dependency)| dependency).collect()
    }

    fn reached(&self, is_boundary: impl Fn(&Dependency) -> bool) -> HashSet<usize> {
        let mut reached = HashSet::new();
        let mut pending: Vec<usize> =
            (0..self.0.len()).filter(|index| self.0[*index].is_direct).collect();
        while let Some(index) = pending.pop() {
            let dependency = &self.0[index];
            if dependency.is_needed && !is_boundary(dependency) && reached.insert(index) {
                pending.extend(&dependency.children);
            }
        }
        reached
    }

    /// What is on the class path is needed, even if the tool did not say by whom.
    pub(crate) fn with_orphans_adopted(mut self) -> Self {
        let reached = self.reached(|_| false);
        for (index, dependency) in self.0.iter_mut().enumerate() {
            dependency.is_direct |= !reached.contains(&index);
        }
        self
    }

    /// Leaves out Spark's own modules, Scala's library, what is reached through them alone, and
    /// jars that the target has at the same version. Connectors are not in `jars/`, so they stay.
    pub fn libraries(&self, runtime: &Runtime) -> Vec<Library> {
        let mut shipped = self
            .reachable(|found| found.is_spark_or_scala() && found.counterpart(runtime).is_some());
        shipped.retain(|found| {
            let may_differ = found.is_volatile && !found.is_loose;
            !found.has_no_jar && (may_differ || !runtime.jars.contains(&found.file_name()))
        });
        let mut uses: HashMap<String, usize> = HashMap::new();
        for dependency in &shipped {
            *uses.entry(dependency.file_name()).or_default() += 1;
        }
        let library = |dependency: &Dependency| {
            let name = dependency.file_name();
            let group = &dependency.group;
            dependency.library(&if uses[&name] > 1 { format!("{group}.{name}") } else { name })
        };
        shipped.into_iter().map(library).collect()
    }

    /// What the code is compiled against, but is not on its run-time class path.
    pub fn provided(&self) -> Vec<Library> {
        let provided = self.0.iter().filter(|found| !found.is_needed && found.path.is_file());
        provided.map(|found| found.library(&found.file_name())).collect()
    }

    /// The identities of what the build file itself names.
    pub fn direct(&self) -> Vec<String> {
        self.0
            .iter()
            .filter(|found| found.is_direct)
            .map(|found| found.library("").identity)
            .collect()
    }

    /// The Spark module that says most about which Spark the build is for.
    pub(crate) fn spark(&self) -> Option<&Dependency> {
        let mut modules = self.0.iter().filter(|found| found.group == SPARK_GROUP);
        modules
            .clone()
            .find(|found| found.artifact.starts_with("spark-core_"))
            .or_else(|| modules.next())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_target_lacks_is_shipped() {
        let rows: [(&str, bool, &[usize]); 10] = [
            ("org.apache.spark:spark-sql_2.12:3.5.1", true, &[1, 2]),
            ("x:through-spark-alone:1", false, &[]),
            ("x:also-through-kafka:1", false, &[]),
            ("org.apache.spark:spark-sql-kafka-0-10_2.12:3.5.1", true, &[2, 4]),
            ("org.lz4:lz4-java:1.8.0", false, &[]),
            ("org.scala-lang:scala-library:2.12.20", true, &[]),
            ("x:opencsv:2.4", true, &[]),
            ("a:utils:1", true, &[]),
            ("b:utils:1", true, &[]),
            ("x:provided:1", true, &[]),
        ];
        let dependencies = rows.map(|(coordinates, is_direct, children)| {
            let [group, artifact, version] =
                coordinates.split(':').map(String::from).collect::<Vec<_>>().try_into().unwrap();
            let is_needed = artifact != "provided";
            Dependency {
                group,
                artifact,
                version,
                is_direct,
                is_needed,
                children: children.into(),
                ..Default::default()
            }
        });
        let jars = [
            "lz4-java-1.8.0.jar",
            "opencsv-2.3.jar",
            "scala-library-2.12.18.jar",
            "spark-sql_2.12-3.5.9.jar",
        ];
        let runtime = Runtime {
            home: PathBuf::new(),
            version: "3.5.9".into(),
            line: (3, 5),
            scala: "2.12".into(),
            hadoop: None,
            minimum_java: 8,
            module_options: Vec::new(),
            jars: jars.map(String::from).into(),
        };
        let libraries = Dependencies(dependencies.into()).libraries(&runtime);
        let names: Vec<&str> = libraries.iter().map(|library| &*library.name).collect();
        let kafka = "spark-sql-kafka-0-10_2.12-3.5.1.jar";
        assert_eq!(
            names,
            [
                "also-through-kafka-1.jar",
                kafka,
                "opencsv-2.4.jar",
                "a.utils-1.jar",
                "b.utils-1.jar"
            ]
        );
    }
}
