//! What only Spark's own client can do. Where firepot is not sure to send the same, it steps back.

use anyhow::Result;
use firepot_hadoop::{HadoopConf, is_supported};
use firepot_spark::{Submission, Url};

use crate::delivery::SparkFiles;
use crate::sources;

const KEYS_FOR_A_JVM: [&str; 6] = [
    "spark.jars.ivySettings",
    "spark.kerberos.keytab",
    "spark.yarn.keytab",
    "spark.yarn.am.tokenConfRegex",
    "spark.yarn.driver.resource.",
    "spark.driver.resource.",
];

/// Why firepot cannot reach this cluster's files itself, if it cannot.
pub(crate) fn no_file_access(
    submission: &Submission,
    conf: &HadoopConf,
    staging: &Url,
) -> Option<String> {
    if conf.uses_kerberos() || submission.environment.get("HADOOP_TOKEN_FILE_LOCATION").is_some() {
        Some("the cluster needs Kerberos".to_owned())
    } else if submission.proxy_user.is_some()
        || submission.environment.get("HADOOP_PROXY_USER").is_some()
    {
        Some("there is a proxy user".to_owned())
    } else {
        (!is_supported(staging)).then(|| format!("staging is on {}:", staging.scheme))
    }
}

/// Why a cluster-mode submission needs Spark's client, if it does.
pub(crate) fn needs_jvm(
    submission: &Submission,
    conf: &HadoopConf,
    staging: &Url,
    spark: &mut SparkFiles,
) -> Result<Option<String>> {
    let Submission { settings, runtime, environment, .. } = submission;
    let needs_one = |key: &&str| KEYS_FOR_A_JVM.iter().any(|prefix| key.starts_with(prefix));
    let mut set_keys =
        settings.iter().filter(|(_, setting)| !setting.value.is_empty()).map(|(key, _)| key);
    if let Some(reason) = submission.asks_for_sparks_client()? {
        return Ok(Some(reason));
    } else if !runtime.is_compared() {
        return Ok(Some(format!("firepot was never compared with Spark {}", runtime.version)));
    } else if runtime.hadoop.is_none()
        || settings.boolean("spark.yarn.populateHadoopClasspath")? == Some(true)
    {
        return Ok(Some("the class path takes the cluster's Hadoop".to_owned()));
    } else if let Some(key) = set_keys.find(needs_one) {
        return Ok(Some(format!("{key} is set")));
    } else if environment.get("_SPARK_LAUNCHER_PORT").is_some() {
        return Ok(Some("a SparkLauncher is listening".to_owned()));
    }
    sources::needs_jvm(submission, conf, staging, spark)
}

pub(crate) fn is_same_file_system(left: &Url, right: &Url) -> bool {
    let authority = |url: &Url| url.authority.trim_end_matches(":8020").to_lowercase();
    left.scheme == right.scheme && authority(left) == authority(right)
}
