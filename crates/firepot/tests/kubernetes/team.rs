//! A user of the lab's Kubernetes.

use serde_json::Value;

use crate::common::bucket::{Bucket, S3_SECRET};
use crate::common::user::{User, lab};

pub const OS: &str = "localhost:5000/os:12";
pub const SPARK_4: &str = "localhost:5000/spark:4.1.4";
/// This machine, as pods reach it.
pub const NODE: &str = "10.244.0.1";
/// The optimising compiler takes half of a short job's time.
pub const QUICK_JVMS: [&str; 2] = [
    "spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1",
    "spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1",
];
const ENVIRONMENT_JOB: &str = "import os, sys, pyspark
def seen(_):
    import six
    return f'{six.__version__} {os.path.basename(sys.prefix)}'
def helped(_):
    import helper
    return helper.TEXT
with pyspark.SparkContext() as spark:
    one = spark.parallelize([1], 1)
    print('RESULT', seen(0), one.map(seen).first(), one.map(helped).first(), flush=True)";
/// Small requests, since the node has two cores for all the tests.
pub const K8S: [&str; 18] = [
    "--master",
    "k8s://https://127.0.0.1:443",
    "--deploy-mode",
    "cluster",
    "--num-executors",
    "1",
    "--conf",
    "spark.kubernetes.namespace=spark",
    "--conf",
    "spark.kubernetes.authenticate.driver.serviceAccountName=spark",
    "--conf",
    "spark.kubernetes.driver.request.cores=100m",
    "--conf",
    "spark.kubernetes.executor.request.cores=100m",
    "--conf",
    "spark.sql.shuffle.partitions=2",
    "--conf",
    "spark.ui.enabled=false",
];

impl User {
    /// Uses the lab's cache, which has the JVM and Python that a plain base needs.
    pub fn of_team(spark: &str) -> Self {
        let mut user = Self { name: Self::newcomer().name.to_lowercase(), ..Self::on(spark) };
        user.variables = vec![
            ("FIREPOT_CACHE_DIR", lab().join("cache").display().to_string()),
            ("DOCKER_CONFIG", user.folder.join(".docker").display().to_string()),
            ("SSL_CERT_FILE", std::env::var("LAB_CA").unwrap()),
        ];
        user
    }

    /// A Python project that prints the `six` and the environment of its driver and an executor.
    pub fn with_environment_job(self) -> Self {
        let mut user = self.with_mirror();
        // The lab's cache has read the images' layers already.
        user.variables.push(("FIREPOT_CACHE_DIR", lab().join("cache").display().to_string()));
        user.write("job.py", ENVIRONMENT_JOB).write("helper.py", "TEXT = 'helped'");
        user.write("requirements.txt", "six==1.17.0")
            .write("firepot.toml", "runtime.python = '3.10'\n");
        user
    }

    /// Adds a fixed image and a store to `firepot.toml`. The keys are in this user's variables only.
    pub fn deliver_by_store(&mut self, spark: &str) -> Bucket {
        let bucket = self.bucket(NODE);
        self.variables.extend([
            ("AWS_ACCESS_KEY_ID", "lab".to_owned()),
            ("AWS_SECRET_ACCESS_KEY", S3_SECRET.to_owned()),
        ]);
        let settings = bucket.toml();
        let open =
            Vec::from_iter(settings.lines().filter(|line| !line.contains(".key'"))).join("\n");
        let text = format!(
            "{}delivery = 'store'\nconnectors = ['s3']\n[conf]\n{open}
            spark.firepot.store = 's3a://data/store'
            spark.firepot.kubernetes.forwardCredentials = true
            spark.kubernetes.container.image = '{}'
            spark.jars.ivy = '{}'\n{}",
            std::fs::read_to_string(self.folder.join("firepot.toml")).unwrap_or_default(),
            s3_image(spark),
            lab().join("packages/ivy").display(),
            QUICK_JVMS.map(|pair| pair.replacen('=', "='", 1) + "'").join("\n")
        );
        self.write("firepot.toml", text);
        bucket
    }

    pub fn repository(&self, name: &str) -> String {
        format!("localhost:5000/{}/{name}", self.name)
    }

    pub fn json_of(&self, script: &str) -> Value {
        self.shell(script).ok().json()
    }

    pub fn manifest(&self, reference: &str) -> Value {
        self.json_of(&format!(
            "skopeo inspect --raw --tls-verify=false docker://{}",
            by_digest(reference)
        ))
    }

    /// Writes a Docker login for the registry.
    pub fn log_in(&self, registry: &str, login: &str) {
        let encoded = self.shell(&format!("printf {login} | base64")).ok().stdout;
        self.write(
            ".docker/config.json",
            format!(r#"{{"auths": {{"{registry}": {{"auth": "{}"}}}}}}"#, encoded.trim()),
        );
    }
}

/// The lab's Spark image with the S3 connector, from `image --tier platform`.
pub fn s3_image(spark: &str) -> String {
    format!("localhost:5000/spark-s3:{spark}")
}

/// Without the tag, since skopeo takes only one of the two.
pub fn by_digest(reference: &str) -> String {
    regex::Regex::new(r":[\w.-]+@").unwrap().replace(reference.trim(), "@").into_owned()
}
