//! Connectors by name, in the versions that match a Spark.

use anyhow::Result;
use firepot_report::refuse;
use firepot_spark::Runtime;

use crate::Wish;

const NAMES: &str = "s3, gcs, azure, kafka, avro";
/// The release that Spark 4.1's own cloud module takes. It runs on Java 8 and every Hadoop 3.
const GCS_CONNECTOR: &str = "hadoop3-2.2.28";
/// From here on Hadoop has a GCS connector of its own, and its defaults name that one.
const FIRST_HADOOP_WITH_GCS: [u32; 2] = [3, 5];

#[derive(Debug)]
pub struct Connector {
    /// The jar that brings the others.
    pub artifact: String,
    pub version: String,
    pub wish: Wish,
    /// What Spark must be told, unless the user has.
    pub setting: Option<(&'static str, &'static str)>,
}

impl Connector {
    pub fn named(name: &str, runtime: &Runtime) -> Result<Self> {
        let of_spark = |module: &str| {
            Self::new("org.apache.spark", &format!("{module}_{}", runtime.scala), &runtime.version)
        };
        let of_hadoop = |module: &str| match &runtime.hadoop {
            Some(version) => anyhow::Ok(Self::new("org.apache.hadoop", module, version)),
            None => refuse!(
                "the {name} connector must match Hadoop, but this Spark {} is built without one", runtime.version;
                "pass --packages org.apache.hadoop:{module}:VERSION, with what `hadoop version` prints"
            ),
        };
        match name {
            "s3" => of_hadoop("hadoop-aws"),
            "azure" => of_hadoop("hadoop-azure"),
            "gcs" if has_own_gcs(runtime) => of_hadoop("hadoop-gcp"),
            "gcs" => Ok(Self::googles_gcs()),
            "kafka" => Ok(of_spark("spark-sql-kafka-0-10")),
            "avro" => Ok(of_spark("spark-avro")),
            _ => refuse!(
                "firepot.toml asks for the connector `{name}`, which firepot does not know";
                "use one of {NAMES}, or name a Maven package with --packages"
            ),
        }
    }

    fn new(group: &str, artifact: &str, version: &str) -> Self {
        let coordinates = vec![format!("{group}:{artifact}:{version}")];
        Self {
            artifact: artifact.to_owned(),
            version: version.to_owned(),
            wish: Wish { coordinates, classifier: None },
            setting: None,
        }
    }

    fn googles_gcs() -> Self {
        let mut connector =
            Self::new("com.google.cloud.bigdataoss", "gcs-connector", GCS_CONNECTOR);
        // The plain jar needs a newer Guava than Spark 3 has.
        connector.wish.classifier = Some("shaded");
        // Hadoop looks for file systems once, which may be before the jar is on the class path.
        connector.setting = Some((
            "spark.hadoop.fs.gs.impl",
            "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem",
        ));
        connector
    }
}

fn has_own_gcs(runtime: &Runtime) -> bool {
    let numbers = runtime.hadoop.iter().flat_map(|version| version.split('.'));
    numbers.map_while(|number| number.parse::<u32>().ok()).ge(FIRST_HADOOP_WITH_GCS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn coordinate(name: &str, hadoop: Option<&str>) -> Result<String> {
        let runtime = Runtime {
            home: Default::default(),
            version: "4.1.4".into(),
            line: (4, 1),
            scala: "2.13".into(),
            hadoop: hadoop.map(String::from),
            minimum_java: 17,
            module_options: Vec::new(),
            jars: Vec::new(),
        };
        Ok(Connector::named(name, &runtime)?.wish.coordinates.concat())
    }

    #[test]
    fn versions_follow_the_runtime() {
        for (name, hadoop, expected) in [
            ("s3", Some("3.4.2"), "org.apache.hadoop:hadoop-aws:3.4.2"),
            ("azure", Some("3.3.4"), "org.apache.hadoop:hadoop-azure:3.3.4"),
            ("gcs", Some("3.4.2"), "com.google.cloud.bigdataoss:gcs-connector:hadoop3-2.2.28"),
            ("gcs", Some("3.5.0"), "org.apache.hadoop:hadoop-gcp:3.5.0"),
            ("kafka", None, "org.apache.spark:spark-sql-kafka-0-10_2.13:4.1.4"),
            ("avro", None, "org.apache.spark:spark-avro_2.13:4.1.4"),
        ] {
            assert_eq!(coordinate(name, hadoop).unwrap(), expected);
        }
        assert!(coordinate("s3", None).is_err());
    }
}
