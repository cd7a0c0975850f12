//! What a cluster says of itself before anything is submitted.

use anyhow::Result;
use firepot_hadoop::HadoopConf;
use firepot_spark::{Environment, Settings, Url};

/// From Hadoop's settings alone.
pub fn default_file_system(settings: &Settings, environment: &Environment) -> Result<Url> {
    HadoopConf::for_spark(settings, environment)?.default_file_system()
}
