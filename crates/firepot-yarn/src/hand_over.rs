//! What only Spark's own client can do. Where firepot is not sure to send the same, it steps back.

use anyhow::Result;
use firepot_hadoop::HadoopConf;
use firepot_spark::{Submission, Url};

use crate::delivery::SparkFiles;
use crate::{sources, tokens};

const KEYS_FOR_A_JVM: [&str; 4] = [
    "spark.jars.ivySettings",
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
    let is_writable = |url: Url| matches!(url.scheme.as_str(), "file" | "hdfs");
    if submission.proxy_user.as_deref().is_some_and(|user| Some(user) != conf.proxy_user()) {
        Some("there are both a keytab and a proxy user".to_owned())
    } else if !conf.behind_mounts(staging).is_some_and(is_writable) {
        Some(format!("staging is on {}:", staging.scheme))
    } else {
        conf.login_needs_jvm()
    }
}

/// Why a cluster-mode submission needs Spark's client, if it does.
pub(crate) fn needs_jvm(
    submission: &Submission,
    conf: &HadoopConf,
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
    } else if conf.keytab_is_on_nodes() {
        return Ok(Some("the keytab is on the nodes".to_owned()));
    } else if let Some(reason) = tokens::needs_jvm(submission, conf)? {
        return Ok(Some(reason));
    }
    Ok(sources::needs_jvm(submission, spark))
}

pub(crate) fn is_same_file_system(left: &Url, right: &Url) -> bool {
    let authority = |url: &Url| url.authority.trim_end_matches(":8020").to_lowercase();
    left.scheme == right.scheme && authority(left) == authority(right)
}
