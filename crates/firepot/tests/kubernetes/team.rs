//! A user of the lab's Kubernetes.

use serde_json::Value;

use crate::common::user::{User, lab};

pub const OS: &str = "localhost:5000/os:12";
pub const SPARK_4: &str = "localhost:5000/spark:4.1.4";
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

/// Without the tag, since skopeo takes only one of the two.
pub fn by_digest(reference: &str) -> String {
    regex::Regex::new(r":[\w.-]+@").unwrap().replace(reference.trim(), "@").into_owned()
}
