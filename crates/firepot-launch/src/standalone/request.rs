//! What spark-submit would send to a master's REST server.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use firepot_hadoop::HadoopConf;
use firepot_spark::{Location, Resource, Submission, Url};
use serde_json::{Value, json};

pub(super) const SUPERVISE_KEY: &str = "spark.driver.supervise";
/// These describe the client's installation, and not the worker's.
const CLIENT_VARIABLES: [&str; 3] = ["SPARK_ENV_LOADED", "SPARK_HOME", "SPARK_CONF_DIR"];

/// Why only Spark's own client can make the request, if so.
pub(super) fn needs_jvm(submission: &Submission) -> Result<Option<String>> {
    let Submission { app, runtime, .. } = submission;
    let is_remote_glob = |resource: &&Resource| matches!(&resource.location, Location::Remote(url) if Url::is_glob(&url.path));
    let mut listed = app.jars.iter().chain(&app.py_files).chain(&app.files).chain(&app.archives);
    Ok(if let Some(reason) = submission.asks_for_sparks_client()? {
        Some(reason)
    } else if !runtime.is_compared() {
        Some(format!("firepot was never compared with Spark {}", runtime.version))
    } else if submission.proxy_user.is_some() {
        Some("there is a proxy user".to_owned())
    } else {
        listed.find(is_remote_glob).map(|_| "a glob is not on this machine".to_owned())
    })
}

pub(super) fn create_request(submission: &Submission) -> Result<Value> {
    let Submission { app, settings, environment, runtime, .. } = submission;
    let mut properties: BTreeMap<&str, String> =
        settings.iter().map(|(key, setting)| (key, setting.value.clone())).collect();
    properties.remove("spark.driver.host");
    properties.entry(SUPERVISE_KEY).or_insert_with(|| "false".to_owned());
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis();
    properties.entry("spark.app.submitTime").or_insert_with(|| now.to_string());
    let list = |resources: &[Resource]| qualified(resources, submission);
    let jars = [list(&app.jars)?, vec![app.primary.clone()]].concat();
    properties.insert("spark.jars", Resource::join(&jars));
    properties.insert("spark.submit.pyFiles", Resource::join(&list(&app.py_files)?));
    for (key, resources) in [("spark.files", &app.files), ("spark.archives", &app.all_archives())] {
        if !resources.is_empty() {
            properties.insert(key, Resource::join(&list(resources)?));
        }
    }
    let variables = environment.iter().filter(|(name, _)| {
        name.starts_with("SPARK_") && !CLIENT_VARIABLES.contains(&name.as_str())
    });
    Ok(json!({
        "action": "CreateSubmissionRequest",
        "clientSparkVersion": runtime.version,
        "appResource": app.primary.to_string(),
        "mainClass": app.main_class,
        "appArgs": app.args,
        "sparkProperties": properties,
        "environmentVariables": BTreeMap::from_iter(variables),
    }))
}

/// `hdfs:///` means the client's default file system, of which a worker may know nothing.
fn qualified(resources: &[Resource], submission: &Submission) -> Result<Vec<Resource>> {
    let mut resources = resources.to_vec();
    for resource in &mut resources {
        if let Location::Remote(url) = &mut resource.location
            && url.authority.is_empty()
            && url.scheme != "file"
        {
            *url = HadoopConf::for_spark(&submission.settings, &submission.environment)?
                .qualify(url)?;
        }
    }
    Ok(resources)
}
