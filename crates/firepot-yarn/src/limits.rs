//! What a cluster says of itself before anything is submitted.

use anyhow::Result;
use firepot_hadoop::HadoopConf;
use firepot_spark::{Environment, Settings, Url};

use crate::session::Session;
use crate::web::Web;

/// From Hadoop's settings alone.
pub fn default_file_system(settings: &Settings, environment: &Environment) -> Result<Url> {
    HadoopConf::for_spark(settings, environment)?.default_file_system()
}

/// In mebibytes and cores.
pub fn largest_container(settings: &Settings, environment: &Environment) -> Result<(i64, i64)> {
    let largest = Session::new(settings, environment)?.manager.new_application()?.largest;
    Ok((largest.mebibytes, largest.cores.into()))
}

/// The scheduler's queues, as JSON. Only the web service tells each one's largest container.
pub fn scheduler(settings: &Settings, environment: &Environment) -> Result<String> {
    let Session { conf, manager, .. } = &Session::new(settings, environment)?;
    let url = format!("{}/ws/v1/cluster/scheduler", manager.web_url());
    let web = Web::new(conf, url.starts_with("https:"))?;
    Ok(web.get(url.parse()?, "application/json")?.error_for_status()?.text()?)
}

/// Whether this machine has the capacity scheduler's settings, and no rule in them places jobs.
/// The cluster tells its rules to administrators only.
pub fn obeys_queue(environment: &Environment) -> bool {
    let folders = environment.hadoop_conf_folders();
    let mut files = folders.iter().map(|folder| folder.join("capacity-scheduler.xml"));
    let Some(text) = files.find_map(|file| std::fs::read_to_string(file).ok()) else {
        return false;
    };
    let is_rule = |property: &str| {
        let between = |open, close| Some(property.split_once(open)?.1.split_once(close)?.0.trim());
        between("<name>", "</name>").is_some_and(|name| name.contains("mapping"))
            && between("<value>", "</value>").is_some_and(|value| !["", "false"].contains(&value))
    };
    !text.split("<property>").any(is_rule)
}
