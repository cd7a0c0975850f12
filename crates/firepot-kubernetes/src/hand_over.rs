//! What only Spark's own client can do.

use anyhow::Result;
use firepot_hadoop::HadoopConf;
use firepot_spark::Submission;

use crate::K;

const KEYS_FOR_A_JVM: [&str; 2] = [
    "spark.kubernetes.driver.pod.featureSteps",
    "spark.kubernetes.driver.pod.excludedFeatureSteps",
];

/// Why a cluster-mode submission needs Spark's client, wherever its files are.
pub(crate) fn needs_jvm(submission: &Submission, conf: &HadoopConf) -> Result<Option<String>> {
    let Submission { settings, runtime, .. } = submission;
    let has_own_tokens = settings
        .get("spark.kerberos.keytab")
        .or(settings.get(&format!("{K}.kerberos.tokenSecret.name")))
        .is_some();
    let is_remote = |role: &&str| {
        settings
            .get(&format!("{K}.{role}.podTemplateFile"))
            .is_some_and(|file| file.contains("://") && !file.starts_with("file:"))
    };
    Ok(if let Some(reason) = submission.asks_for_sparks_client()? {
        Some(reason)
    } else if !runtime.is_compared() {
        Some(format!("firepot was never compared with Spark {} on Kubernetes", runtime.version))
    } else if let Some(key) = KEYS_FOR_A_JVM.iter().find(|key| !settings.list(key).is_empty()) {
        Some(format!("{key} is set"))
    } else if ["driver", "executor"].iter().any(is_remote) {
        Some("a pod template is not on this machine".to_owned())
    } else {
        (!has_own_tokens && conf.uses_kerberos())
            .then(|| "Hadoop needs delegation tokens".to_owned())
    })
}
