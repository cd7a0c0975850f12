//! The parts of Spark that an image can do without.

use anyhow::Result;
use firepot_report::refuse;

use crate::Base;

/// Lists the components that firepot left out, for the projects that build on the image.
pub(crate) const WITHOUT_LABEL: &str = "dev.firepot.without";

#[derive(Debug, PartialEq, Eq)]
pub struct Component {
    pub name: &'static str,
    /// How its jars' names start, Spark's own first. No part of Spark that always stays needs them.
    jars: &'static str,
    /// Other components' jars that its code refers to.
    borrows: &'static str,
}

/// Hive's `libthrift`, `commons-pool` and `hive-storage-api` stay, for Parquet and ORC.
pub const COMPONENTS: [Component; 9] = [
    Component {
        name: "connect",
        jars: "spark-connect_ spark-pipelines_",
        borrows: "spark-mllib breeze spire algebra_ cats-kernel_ arpack blas- lapack- JTransforms- JLargeArrays-",
    },
    Component {
        name: "graphx",
        jars: "spark-graphx_",
        borrows: "spark-mllib-local_ breeze spire algebra_ cats-kernel_ arpack blas- lapack-",
    },
    Component {
        name: "hive",
        jars: "spark-hive_ spark-hive-thriftserver_ hive-beeline- hive-cli- hive-common- hive-exec- \
            hive-jdbc- hive-llap- hive-metastore- hive-serde- hive-service- hive-shims- hive-vector- \
            datanucleus- derby javax.jdo- jdo-api- HikariCP- bonecp- commons-dbcp- libfb303- ST4- \
            antlr-runtime- javolution- jodd-core- jpam- super-csv-",
        borrows: "",
    },
    Component { name: "mesos", jars: "spark-mesos_ mesos-", borrows: "" },
    Component {
        name: "mllib",
        jars: "spark-mllib_ spark-mllib-local_ breeze spire algebra_ cats-kernel_ arpack blas- lapack- \
            JTransforms- JLargeArrays-",
        borrows: "spark-graphx_ spark-streaming_",
    },
    Component { name: "repl", jars: "spark-repl_ scala-compiler- java-diff-utils-", borrows: "" },
    Component { name: "rocksdb", jars: "rocksdbjni-", borrows: "" },
    Component { name: "streaming", jars: "spark-streaming_", borrows: "" },
    Component { name: "yarn", jars: "spark-yarn_ hadoop-yarn-server-web-proxy-", borrows: "" },
];

fn lists(starts: &str, jar: &str) -> bool {
    starts.split_whitespace().any(|start| jar.starts_with(start))
}

impl Component {
    pub fn named(name: &str) -> Result<&'static Self> {
        let Some(found) = COMPONENTS.iter().find(|component| component.name == name) else {
            refuse!(
                "`{name}` in `image.without` is no component of Spark";
                "use any of: {}", COMPONENTS.map(|component| component.name).join(", ")
            );
        };
        Ok(found)
    }

    /// `None` for a jar that every job needs. The start of the name will do.
    pub fn of_jar(jar: &str) -> Option<&'static Self> {
        COMPONENTS.iter().find(|component| lists(component.jars, jar))
    }

    /// Its main jar among a Spark's.
    pub fn main_jar<'a>(&self, jars: &'a [String]) -> Option<&'a String> {
        let start = self.jars.split(' ').next()?;
        jars.iter().find(|jar| jar.starts_with(start))
    }
}

/// Which of a Spark's jars stay once some components are dropped.
pub struct Selection<'a> {
    without: &'a [&'static Component],
    kept: Vec<&'static Component>,
}

impl<'a> Selection<'a> {
    pub fn new(jars: &[String], without: &'a [&'static Component]) -> Self {
        let is_kept = |one: &&Component| !without.contains(one) && one.main_jar(jars).is_some();
        Self { without, kept: COMPONENTS.iter().filter(is_kept).collect() }
    }

    /// The component that the jar goes with; `None` if it stays.
    pub fn drops(&self, jar: &str) -> Option<&'static Component> {
        Component::of_jar(jar)
            .filter(|own| self.without.contains(own) && self.borrower(jar).is_none())
    }

    /// A kept component that needs the jar.
    pub(crate) fn borrower(&self, jar: &str) -> Option<&'static Component> {
        self.kept.iter().copied().find(|kept| lists(kept.borrows, jar))
    }
}

impl Base {
    /// What firepot left out of its Spark.
    pub fn without(&self) -> Vec<&'static Component> {
        let listed = self.config["config"]["Labels"][WITHOUT_LABEL].as_str().unwrap_or_default();
        listed.split(',').flat_map(Component::named).collect()
    }
}

#[test]
fn a_jar_stays_while_a_component_that_is_there_needs_it() {
    let dropped = |jars: &[&str], without: &[&str]| {
        let jars = Vec::from_iter(jars.iter().map(|jar| format!("{jar}1.jar")));
        let without = Vec::from_iter(without.iter().map(|name| Component::named(name).unwrap()));
        let selection = Selection::new(&jars, &without);
        Vec::from_iter(jars.iter().filter(|jar| selection.drops(jar).is_some()).cloned()).join(" ")
    };
    let jars = ["breeze_", "spark-core_", "spark-graphx_", "spark-mllib_", "spark-connect_"];
    assert_eq!(dropped(&jars, &["mllib"]), "");
    assert_eq!(dropped(&jars[..4], &["mllib"]), "spark-mllib_1.jar");
    assert_eq!(dropped(&jars[..4], &["graphx"]), "");
    assert_eq!(
        dropped(&jars[..4], &["mllib", "graphx"]),
        "breeze_1.jar spark-graphx_1.jar spark-mllib_1.jar"
    );
    assert_eq!(dropped(&["hive-exec-", "hive-storage-api-"], &["hive"]), "hive-exec-1.jar");
}
