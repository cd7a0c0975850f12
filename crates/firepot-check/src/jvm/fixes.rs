//! Fixes, in the terms of the user's build tool.

use firepot_spark::Runtime;

use super::versions::{scala_in_name, split_name};
use crate::{BuildTool, Subject};

/// The start of a class's name, and who publishes it. `_` ends an artifact that is built for one
/// Scala; `=` stands for the version of the target's Spark or Hadoop.
const PUBLISHERS: [(&str, &str); 13] = [
    ("org.apache.spark.sql.kafka010.", "org.apache.spark:spark-sql-kafka-0-10_:="),
    ("org.apache.spark.kafka010.", "org.apache.spark:spark-sql-kafka-0-10_:="),
    ("org.apache.spark.streaming.kafka010.", "org.apache.spark:spark-streaming-kafka-0-10_:="),
    ("org.apache.spark.sql.avro.", "org.apache.spark:spark-avro_:="),
    ("org.apache.spark.sql.v2.avro.", "org.apache.spark:spark-avro_:="),
    ("org.apache.spark.internal.io.cloud.", "org.apache.spark:spark-hadoop-cloud_:="),
    ("org.apache.spark.sql.delta.", "io.delta:delta-spark_:VERSION"),
    ("io.delta.sql.", "io.delta:delta-spark_:VERSION"),
    ("org.apache.kafka.", "org.apache.kafka:kafka-clients:VERSION"),
    ("org.apache.hadoop.fs.s3a.", "org.apache.hadoop:hadoop-aws:="),
    ("org.apache.hadoop.fs.azure", "org.apache.hadoop:hadoop-azure:="),
    ("com.amazonaws.", "com.amazonaws:aws-java-sdk-bundle:VERSION"),
    ("software.amazon.awssdk.", "software.amazon.awssdk:bundle:VERSION"),
];

pub(super) struct Fixes<'a> {
    tool: BuildTool,
    runtime: &'a Runtime,
}

impl<'a> Fixes<'a> {
    pub fn new(subject: &Subject<'a>) -> Self {
        Self { tool: subject.tool, runtime: &subject.submission.runtime }
    }

    /// The words for Maven, sbt and Gradle, and for ready jars.
    fn by_tool<T>(&self, [maven, sbt, gradle, other]: [T; 4]) -> T {
        match self.tool {
            BuildTool::Maven => maven,
            BuildTool::Sbt => sbt,
            BuildTool::Gradle => gradle,
            BuildTool::Python | BuildTool::None => other,
        }
    }

    pub fn depend_on(&self, coordinates: &str) -> String {
        self.by_tool([
            format!("depend on {coordinates} in pom.xml"),
            format!("add libraryDependencies += \"{}\"", coordinates.replace(':', "\" % \"")),
            format!("add implementation(\"{coordinates}\")"),
            format!("pass --packages {coordinates}"),
        ])
    }

    pub fn ship_class(&self, class: &str) -> String {
        let Runtime { scala, version, hadoop, .. } = self.runtime;
        let Some((_, coordinates)) = PUBLISHERS.iter().find(|(start, _)| class.starts_with(start))
        else {
            let how = self.by_tool([
                "pom.xml",
                "libraryDependencies",
                "the build's dependencies",
                "--jars or --packages",
            ]);
            return format!("add the library that has it to {how}");
        };
        let own = if class.starts_with("org.apache.hadoop.") {
            hadoop.as_deref().unwrap_or("VERSION")
        } else {
            version
        };
        self.depend_on(&coordinates.replace("_:", &format!("_{scala}:")).replace('=', own))
    }

    pub fn not_provided(&self, identity: &str) -> String {
        let scope = self.by_tool([
            "<scope>provided</scope>",
            "% Provided",
            "compileOnly",
            "its provided scope",
        ]);
        let change =
            if self.tool == BuildTool::Gradle { "change to implementation the" } else { "remove" };
        format!("for {}, {change} {scope}", identity.trim_end_matches(':'))
    }

    pub fn older_java(&self, jar: &str, is_own: bool, java: u32) -> String {
        let own = self.by_tool([
            format!("set <maven.compiler.release>{java}</maven.compiler.release>"),
            format!("set javacOptions ++= Seq(\"--release\", \"{java}\")"),
            format!("set options.release = {java} on the compile tasks"),
            format!("compile with --release {java}"),
        ]);
        let library = format!("use a release of {} for Java {java}", artifact(jar));
        format!("{}, or run on a newer Java", if is_own { own } else { library })
    }

    pub fn other_scala(&self, jar: &str, is_own: bool) -> String {
        let scala = &self.runtime.scala;
        let library = self
            .runtime
            .jars
            .iter()
            .find_map(|name| Runtime::version_in_name(name, "scala-library"));
        let release = library.unwrap_or(scala);
        match (is_own, scala_in_name(jar).filter(|built| built != scala)) {
            (true, _) => self.by_tool([
                format!("depend on scala-library {release} and on _{scala} artifacts in pom.xml"),
                format!("set scalaVersion := \"{release}\""),
                format!("depend on scala-library:{release} and on _{scala} artifacts"),
                format!("build it with Scala {release}"),
            ]),
            (false, Some(built)) => format!(
                "use {} instead",
                artifact(jar).replace(&format!("_{built}"), &format!("_{scala}"))
            ),
            (false, None) => format!(
                "use a release of {} that is built with Scala {release} or an earlier {scala}",
                artifact(jar)
            ),
        }
    }

    pub fn other_spark(&self, jar: &str, is_own: bool) -> String {
        let Runtime { version, scala, .. } = self.runtime;
        match is_own {
            true if self.tool == BuildTool::None => format!("build it against Spark {version}"),
            true => self.depend_on(&format!("org.apache.spark:spark-sql_{scala}:{version}")),
            false => format!("use the release of {} for Spark {version}", artifact(jar)),
        }
    }

    pub fn relocation(&self, class: &str) -> String {
        let parts = class.split('.').take_while(|part| !part.starts_with(char::is_uppercase));
        let depth = if class.starts_with("org.apache.commons.") { 4 } else { 3 };
        let package = parts.take(depth).collect::<Vec<_>>().join(".");
        self.by_tool([
            format!("relocate {package} with maven-shade-plugin"),
            format!("add ShadeRule.rename(\"{package}.**\" -> \"shaded.@0\").inAll to assemblyShadeRules"),
            format!("add relocate(\"{package}\", \"shaded.{package}\") to shadowJar"),
            format!("relocate {package} when you build the jar"),
        ])
    }

    pub fn relocate(&self, class: &str, sparks_jar: &str) -> String {
        let version = split_name(sparks_jar)
            .map_or(sparks_jar.to_owned(), |(name, version)| format!("{name} {version}"));
        format!("{}, or build against {version}", self.relocation(class))
    }

    pub fn one_version(&self, jar: &str) -> String {
        let how = self.by_tool([
            "in <dependencyManagement>",
            "in dependencyOverrides",
            "as a dependency constraint",
            "and ship only that one",
        ]);
        format!("choose a version of {} that suits all its users, {how}", artifact(jar))
    }

    pub fn merge_services(&self) -> &'static str {
        self.by_tool([
            "add ServicesResourceTransformer to maven-shade-plugin",
            "use MergeStrategy.filterDistinctLines for META-INF/services in assemblyMergeStrategy",
            "add mergeServiceFiles() to shadowJar",
            "join the files in META-INF/services when you merge jars, or ship the jars apart",
        ])
    }

    pub fn drop_signatures(&self) -> String {
        let place = self.by_tool([
            "in maven-shade-plugin's filters",
            "in assemblyMergeStrategy",
            "in the jar task",
            "when you merge jars",
        ]);
        format!("exclude META-INF/*.SF, *.RSA, *.DSA and *.EC {place}")
    }
}

fn artifact(jar: &str) -> &str {
    split_name(jar).map_or(jar, |(artifact, _)| artifact)
}
