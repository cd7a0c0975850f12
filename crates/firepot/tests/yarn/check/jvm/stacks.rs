//! Real libraries that work get no error, and at most two warnings.

use super::{LOCAL, connector, user_on};
use crate::common::rules::Job;
use crate::common::user::{User, files_under, lab};

const SESSION: &str = r#"var spark = org.apache.spark.sql.SparkSession.builder()
  .config("spark.sql.shuffle.partitions", 1).config("spark.databricks.delta.snapshotPartitions", 1).getOrCreate();
  var rows = spark.range(3);"#;

fn stack(name: &str) -> String {
    format!("{}/stacks/{name}/*.jar", lab().display())
}

#[track_caller]
fn assert_quiet(job: &Job) {
    let findings = job.findings();
    println!("{findings:?} for {:?}", job.args);
    assert!(findings.len() <= 2 && findings.iter().all(|found| found.starts_with("warning")));
}

/// On each Spark, `body` really runs and ends with three `rows`.
fn works(jars: impl Fn(&str) -> String, settings: impl Fn(&User) -> Vec<String>, body: &str) {
    for spark in ["3.5.9", "4.1.4"] {
        let (user, jars) = (user_on(spark), jars(spark));
        let class_path =
            format!("$SPARK_HOME/jars/*:{}", jars.replace("*.jar", "*").replace(',', ":"));
        let body = format!("{SESSION} {body} System.out.println(\"ROWS \" + count); spark.stop();");
        let user = user.with_job(&class_path, &body, "");
        user.write("job.py", "import pyspark");
        let settings = settings(&user);
        let settings: Vec<&str> = settings.iter().flat_map(|setting| ["--conf", setting]).collect();
        let options = [&LOCAL[..], &settings, &["--jars", &jars]].concat();
        let job = Job::new(user, &[&options, &["--class", "Job", "Job.jar"]]);
        assert_quiet(&job);
        job.under_stock().prints("ROWS 3");
        assert_quiet(&Job::new(job.user, &[&options, &["job.py"]]));
    }
}

fn fixed(settings: &[&str]) -> impl Fn(&User) -> Vec<String> {
    move |_| settings.iter().map(ToString::to_string).collect()
}

#[test]
#[ignore = "slow"]
fn delta_lake() {
    let settings = [
        "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
    ];
    let body = r#"var path = new java.io.File("table").getAbsolutePath(); rows.write().format("delta").save(path);
        var count = io.delta.tables.DeltaTable.forPath(spark, path).toDF().count();"#;
    works(|spark| stack(&format!("delta-{spark}")), fixed(&settings), body);
}

#[test]
#[ignore = "slow"]
fn iceberg() {
    let settings = [
        "spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake=org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type=hadoop",
        "spark.sql.catalog.lake.warehouse=file:lake",
    ];
    let settings = |user: &User| {
        settings
            .map(|pair| pair.replace("file:", &format!("file:{}/", user.folder.display())))
            .to_vec()
    };
    let body = r#"rows.writeTo("lake.a.b").create(); var count = spark.read().format("iceberg").load("lake.a.b").count();
        org.apache.iceberg.spark.Spark3Util.loadIcebergTable(spark, "lake.a.b").currentSnapshot().summary();"#;
    works(|spark| stack(&format!("iceberg-{spark}")), settings, body);
}

/// With no broker, the stream is only defined.
#[test]
#[ignore = "slow"]
fn kafka() {
    let body = r#"spark.readStream().format("kafka").option("kafka.bootstrap.servers", "127.0.0.1:1").option("subscribe", "a").load();
        var count = rows.count();"#;
    works(|spark| stack(&format!("kafka-{spark}")), fixed(&[]), body);
}

#[test]
#[ignore = "slow"]
fn avro() {
    let body = r#"rows.write().format("avro").save("file:" + new java.io.File("table").getAbsolutePath());
        var count = spark.read().format("avro").load("file:" + new java.io.File("table").getAbsolutePath()).count();"#;
    works(|spark| stack(&format!("avro-{spark}")), fixed(&[]), body);
}

#[test]
#[ignore = "slow"]
fn jdbc_drivers() {
    let body = r#"var url = "jdbc:h2:mem:a;DB_CLOSE_DELAY=-1"; var options = new java.util.Properties();
        options.put("driver", org.h2.Driver.class.getName()); new org.postgresql.Driver().acceptsURL(url);
        rows.write().jdbc(url, "a", options); var count = spark.read().jdbc(url, "a", options).count();"#;
    works(|_| stack("jdbc"), fixed(&[]), body);
}

#[test]
#[ignore = "slow"]
fn hadoop_aws_with_its_sdk() {
    let owner = User::new();
    let bucket = owner.bucket("127.0.0.1");
    bucket.put(&owner, "lines.txt", "a\nb\nc\n");
    let jars = |spark: &str| match spark {
        "3.5.9" => ["org.apache.hadoop_hadoop-aws-3.3", "com.amazonaws_"].map(connector).join(","),
        _ => ["org.apache.hadoop_hadoop-aws-3.4", "software.amazon.awssdk_", "software.amazon.s3."]
            .map(connector)
            .join(","),
    };
    let settings =
        |_: &User| bucket.settings().map(|(key, value)| format!("{key}={value}")).to_vec();
    works(jars, settings, r#"var count = spark.read().text("s3a://data/lines.txt").count();"#);
}

#[test]
#[ignore = "slow"]
fn sparks_python_examples() {
    for spark in ["3.5.9", "4.1.4"] {
        let mut user = user_on(spark);
        let python = lab().join("stacks/python/bin/python");
        user.variables.push(("PYSPARK_PYTHON", python.display().to_string()));
        let mut examples = files_under(&user.spark_home);
        examples.retain(|path| {
            path.extension() == Some("py".as_ref()) && path.iter().any(|part| part == "examples")
        });
        assert!(examples.len() > 100, "{}", examples.len());
        for example in examples {
            let job = Job::new(user, &[&LOCAL, &[example.to_str().unwrap()]]);
            assert_quiet(&job);
            user = job.user;
        }
    }
}
