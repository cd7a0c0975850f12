//! Each rule's reproduction and look-alike.

use std::fs;

use super::{LOCAL, connector, spark_jar, user_on};
use crate::common::probe::QUICK;
use crate::common::rules::Job;
use crate::common::user::{CLUSTER, User};
use crate::rule;

const JOB_JAR: [&str; 3] = ["--class", "Job", "Job.jar"];
const SPARK: &str = "$SPARK_HOME/jars/*";
const LIBRARY: &str = "package lib; public class Lib { public static void go() {} }";

fn local(user: User, options: &[&str]) -> Job {
    Job::new(user, &[&LOCAL, options, &JOB_JAR])
}

/// Code that is compiled against Spark 3.5's jars and runs on it, or else on 4.1.
fn built_for_3(is_broken: bool, body: &str) -> Job {
    let jars = User::on("3.5.9").spark_home.join("jars/*");
    local(
        user_on(if is_broken { "4.1.4" } else { "3.5.9" }).with_job(
            jars.to_str().unwrap(),
            body,
            "",
        ),
        &[],
    )
}

/// Code that ships Spark 4.1's Guava and runs on that Spark, or else on 3.5.
fn with_new_guava(is_broken: bool, body: &str) -> Job {
    let guava = spark_jar("4.1.4", "guava-");
    let user = user_on(if is_broken { "3.5.9" } else { "4.1.4" }).with_job(&guava, body, "");
    local(user, &["--jars", &guava])
}

fn reads_kafka(user: User, source_jar: Option<&str>) -> Job {
    let script = "from pyspark.sql import SparkSession
stream = SparkSession.builder.getOrCreate().readStream.format('kafka')
stream.option('kafka.bootstrap.servers', '127.0.0.1:1').option('subscribe', 'a').load()";
    user.write("job.py", script);
    let needed =
        ["org.apache.kafka_", "org.apache.spark_spark-token", "org.apache.commons_commons-pool2"];
    let jars: Vec<String> =
        needed.map(connector).into_iter().chain(source_jar.map(String::from)).collect();
    Job::new(user, &[&LOCAL, &["--jars", &jars.join(","), "job.py"]])
}

rule!(a_misspelt_class, "error main-class", "Failed to load class", |is_broken| {
    let class = if is_broken { "job" } else { "Job" };
    Job::new(user_on("4.1.4").with_job("", "", ""), &[&LOCAL, &["--class", class, "Job.jar"]])
});

rule!(a_main_that_is_not_static, "error main-class", "must be static", |is_broken| {
    let base = format!(
        "class Base {{ public {} void main(String[] args) {{}} }}",
        if is_broken { "" } else { "static" }
    );
    local(
        user_on("4.1.4").with_jar(
            "Job",
            "",
            &format!(
                "public class Job extends Job0.Base {{}} class Job0 {{ public static {base} }}"
            ),
        ),
        &[],
    )
});

rule!(
    a_library_for_a_newer_java,
    "error class-version",
    "UnsupportedClassVersionError",
    |is_broken| {
        let user = user_on("4.1.4").with_jar("Lib", "", &format!("{LIBRARY} class Unused {{}}"));
        let user = user.with_job("Lib.jar", "lib.Lib.go();", "");
        let class = if is_broken { "Lib/lib/Lib.class" } else { "Lib/lib/Unused.class" };
        let mut bytes = fs::read(user.folder.join(class)).unwrap();
        bytes[7] = 65;
        user.write(class, bytes).shell("cd Lib; python3 -m zipfile -c ../Lib.jar lib").ok();
        local(user, &["--jars", "Lib.jar"])
    }
);

rule!(another_scala, "error scala-version", "scala/collection/JavaConversions", |is_broken| {
    built_for_3(is_broken, "scala.collection.JavaConversions.asScalaBuffer(java.util.List.of(1));")
});

rule!(another_spark, "error spark-version", "NoSuchMethodError", |is_broken| {
    built_for_3(is_broken, r#"org.apache.spark.sql.functions.col("a").expr();"#)
});

rule!(
    another_hadoops_connector,
    "warning connector-version",
    r#"input string: "60s""#,
    |is_broken| {
        let body = r#"var conf = new org.apache.hadoop.conf.Configuration();
        for (var pair : "access.key=a secret.key=b endpoint=http://127.0.0.1:1 endpoint.region=us-east-1".split(" "))
          conf.set("fs.s3a." + pair.split("=")[0], pair.split("=")[1]);
        conf.set("fs.s3a.aws.credentials.provider", "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider");
        org.apache.hadoop.fs.FileSystem.get(java.net.URI.create("s3a://data"), conf).close();"#;
        let jars = match is_broken {
            true => vec!["org.apache.hadoop_hadoop-aws-3.3", "com.amazonaws_"],
            false => vec![
                "org.apache.hadoop_hadoop-aws-3.4",
                "software.amazon.awssdk_",
                "software.amazon.s3.",
            ],
        };
        let jars: Vec<String> = jars.into_iter().map(connector).collect();
        local(
            user_on("4.1.4").with_job(&spark_jar("4.1.4", "hadoop-client-api"), body, ""),
            &["--jars", &jars.join(",")],
        )
    }
);

rule!(sparks_older_guava, "error library-conflict", "NoSuchMethodError", |is_broken| {
    with_new_guava(is_broken, "com.google.common.collect.ImmutableMap.builder().buildOrThrow();")
});

rule!(a_hidden_version_that_links, "warning hidden-version", "no such suffix", |is_broken| {
    let name = r#"com.google.common.net.InternetDomainName.from("spark.dev")"#;
    with_new_guava(
        is_broken,
        &format!(r#"if (!{name}.hasPublicSuffix()) throw new Error("no such suffix");"#),
    )
});

rule!(an_older_jackson_ahead_of_spark, "warning spark-displaced", "jackson", |is_broken| {
    let body = "try (var spark = new org.apache.spark.api.java.JavaSparkContext(new org.apache.spark.SparkConf().setAppName(\"a\"))) {
        spark.parallelize(java.util.List.of(1)).count(); }";
    let jackson = spark_jar(if is_broken { "3.5.9" } else { "4.1.4" }, "jackson-core-2");
    local(user_on("4.1.4").with_job(SPARK, body, ""), &["--driver-class-path", &jackson])
});

rule!(
    a_class_in_both_loaders,
    "warning loader-conflict",
    "loader constraint violation",
    |is_broken| {
        let passes = if is_broken { "new org.apache.spark.SparkConf().log();" } else { "" };
        let user = user_on("3.5.9").with_job(
            SPARK,
            &format!("org.slf4j.LoggerFactory.getLogger(\"a\"); {passes}"),
            "",
        );
        local(
            user,
            &[
                "--jars",
                &spark_jar("3.5.9", "slf4j-api"),
                "--conf",
                "spark.driver.userClassPathFirst=true",
            ],
        )
    }
);

rule!(a_library_that_is_not_shipped, "error missing-class", "NoClassDefFoundError", |is_broken| {
    let body = if is_broken {
        "lib.Lib.go();"
    } else {
        "try { lib.Lib.go(); } catch (NoClassDefFoundError absent) {}"
    };
    local(user_on("4.1.4").with_jar("Lib", "", LIBRARY).with_job("Lib.jar", body, ""), &[])
});

rule!(
    a_listener_that_is_not_shipped,
    "warning missing-class",
    "ClassNotFoundException",
    |is_broken| {
        let user = user_on("4.1.4");
        user.write("job.py", "import pyspark\npyspark.SparkContext().stop()");
        let class = if is_broken {
            "com.example.Listener"
        } else {
            "org.apache.spark.scheduler.StatsReportListener"
        };
        Job::new(user, &[&LOCAL, &["--conf", &format!("spark.extraListeners={class}"), "job.py"]])
    }
);

rule!(
    kafka_with_no_connector,
    "warning missing-data-source",
    "Failed to find data source",
    |is_broken| {
        reads_kafka(
            user_on("4.1.4"),
            (!is_broken).then_some(&connector("org.apache.spark_spark-sql-kafka")),
        )
    }
);

rule!(
    a_merge_that_lost_a_service,
    "warning merged-services",
    "Failed to find data source",
    |is_broken| {
        let (user, kafka) = (user_on("4.1.4"), connector("org.apache.spark_spark-sql-kafka"));
        let merge = format!(
            "echo org.apache.spark.sql.execution.datasources.noop.NoopDataSource {}",
            if is_broken { ">" } else { ">>" }
        );
        let file = "META-INF/services/org.apache.spark.sql.sources.DataSourceRegister";
        user.shell(&format!("python3 -m zipfile -e {kafka} fat; cd fat; {merge} {file}; python3 -m zipfile -c ../fat.jar *")).ok();
        reads_kafka(user, Some("fat.jar"))
    }
);

rule!(
    a_signature_from_another_jar,
    "error broken-signature",
    "Invalid signature file digest",
    |is_broken| {
        let user = user_on("4.1.4").with_job("", "", "");
        let keys = "-J-XX:TieredStopAtLevel=1 -keystore keys -storepass password";
        user.shell(&format!(
            "keytool -genkeypair {keys} -keyalg EC -alias a -dname CN=a; jarsigner {keys} Job.jar a"
        ))
        .ok();
        if is_broken {
            user.shell("python3 -m zipfile -e Job.jar Job; rm Job/META-INF/MANIFEST.MF; jar cfe Job.jar Job -C Job .").ok();
        }
        local(user, &[])
    }
);

rule!(a_master_in_the_code, "warning hard-coded-master", "exitCode: 13", |is_broken| {
    let condition = if is_broken { "" } else { r#"if (!conf.contains("spark.master"))"# };
    let body = format!(
        r#"var conf = new org.apache.spark.SparkConf(); {condition} conf.setMaster("local[1]");
        new org.apache.spark.SparkContext(conf).stop();"#
    );
    Job::new(user_on("4.1.4").with_job(SPARK, &body, ""), &[&CLUSTER, &QUICK, &JOB_JAR])
});
