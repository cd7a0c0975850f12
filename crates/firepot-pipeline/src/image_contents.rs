//! What `firepot.toml` and the checkout put into every image.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use firepot_image::{PlatformTier, RuntimeTier};
use firepot_report::refuse;
use firepot_runtime::fitting_pythons;
use firepot_spark::{Environment, Location, Resource, Runtime, Wanted};

use crate::config::Config;
use crate::prepare::java_versions;

pub(crate) fn runtime_tier<'a>(
    spark: &'a Runtime,
    wanted: &Wanted,
    config: &'a Config,
    needs_python: bool,
) -> Result<RuntimeTier<'a>> {
    let python = if needs_python { fitting_pythons(wanted, spark)? } else { Vec::new() };
    let java = java_versions(spark, wanted, config)?;
    Ok(RuntimeTier { spark, without: &config.without, java, python })
}

pub(crate) fn platform_tier(config: &Config) -> Result<PlatformTier> {
    let (table, folder) = (&config.file.platform, &config.folder);
    let mut jars = Vec::new();
    for item in &table.jars {
        for jar in Resource::parse(item, folder).expand()? {
            match jar.location {
                Location::Client(path) => jars.push(path),
                _ => {
                    refuse!("the platform's jar {jar} is not on this machine"; "download it, and give its path")
                }
            }
        }
    }
    Ok(PlatformTier {
        jars,
        hadoop_conf: table.hadoop_conf.as_ref().map(|path| folder.join(path)),
        certificates: table.certificates.iter().map(|path| folder.join(path)).collect(),
        timezone: table.timezone.clone(),
        variables: table.env.clone(),
        files: table.files.iter().map(|(place, path)| (place.clone(), folder.join(path))).collect(),
    })
}

/// Nothing here may differ between two checkouts of one commit, such as a folder's name or a remote.
pub(crate) fn labels(folder: &Path, title: Option<&str>) -> BTreeMap<String, String> {
    let head = || {
        Command::new("git")
            .args(["rev-parse", "--verify", "HEAD"])
            .current_dir(folder)
            .stderr(Stdio::null())
            .output()
            .ok()
    };
    let head = folder
        .ancestors()
        .any(|above| above.join(".git").exists())
        .then(head)
        .flatten()
        .filter(|head| head.status.success());
    let revision = head.map(|head| String::from_utf8_lossy(&head.stdout).trim().to_owned());
    let named = [("revision", revision), ("title", title.map(String::from))];
    named
        .into_iter()
        .filter_map(|(name, value)| Some((format!("org.opencontainers.image.{name}"), value?)))
        .collect()
}

pub(crate) fn created(environment: &Environment) -> Result<Option<i64>> {
    environment
        .get("SOURCE_DATE_EPOCH")
        .map(str::parse)
        .transpose()
        .context("SOURCE_DATE_EPOCH is not a number of seconds")
}
