//! `__spark_conf__.zip`: the settings and configuration files that every container gets.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::PathBuf;

use anyhow::Result;
use firepot_content::{Blob, ZipBuilder, list_folder};
use firepot_hadoop::HadoopConf;
use firepot_spark::{Environment, Settings, Url, properties};

use crate::links::Placed;

pub(crate) const LINK: &str = "__spark_conf__";
pub(crate) const FILE_NAME: &str = "__spark_conf__.zip";
pub(crate) const HADOOP_FOLDER: &str = "__hadoop_conf__";
pub(crate) const SETTINGS_FILE: &str = "__spark_conf__.properties";
pub(crate) const RESOURCES_FILE: &str = "__spark_dist_cache__.properties";
const LOGGING_FILES: [&str; 7] = [
    "log4j2.yaml",
    "log4j2.yml",
    "log4j2.json",
    "log4j2.jsn",
    "log4j2.xml",
    "log4j2.properties",
    "metrics.properties",
];

/// `url` is where the archive itself will lie.
pub(crate) fn build(
    settings: &Settings,
    environment: &Environment,
    conf: &HadoopConf,
    placed: &[Placed],
    url: &Url,
) -> Result<Blob> {
    let mut zip = ZipBuilder::new(Cursor::new(Vec::new()));
    zip.add_folder(HADOOP_FOLDER)?;
    for (name, path) in configuration_files(environment) {
        // As in Spark, a file that this user may not read is not for the job.
        if let Ok(bytes) = std::fs::read(path) {
            zip.add_bytes(&name, &bytes)?;
        }
    }
    zip.add_bytes("__spark_hadoop_conf__.xml", conf.to_xml().as_bytes())?;
    zip.add_bytes(
        SETTINGS_FILE,
        properties::write(settings.iter().map(|(key, setting)| (key, &*setting.value))).as_bytes(),
    )?;
    zip.add_bytes(RESOURCES_FILE, resources_for_executors(placed, url).as_bytes())?;
    Ok(Blob::from_bytes(FILE_NAME, zip.finish()?.into_inner()))
}

/// By name in the archive. The first folder with a file of that name wins.
fn configuration_files(environment: &Environment) -> BTreeMap<String, PathBuf> {
    let spark_folder = environment.path("SPARK_CONF_DIR").map(|folder| (folder, ".xml"));
    let hadoop_folders = environment.hadoop_conf_folders().into_iter().map(|folder| (folder, ""));
    let mut files = BTreeMap::new();
    for (folder, suffix) in spark_folder.into_iter().chain(hadoop_folders) {
        for path in list_folder(&folder) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if LOGGING_FILES.contains(&&*name) {
                files.entry(name.clone()).or_insert(path.clone());
            }
            if name.ends_with(suffix) {
                files.entry(format!("{HADOOP_FOLDER}/{name}")).or_insert(path);
            }
        }
    }
    files
}

fn resources_for_executors(placed: &[Placed], archive: &Url) -> String {
    let shared: Vec<&Placed> =
        placed.iter().filter(|placed| placed.link.role.reaches_executors()).collect();
    let column = |value: &dyn Fn(&Placed) -> String| {
        shared.iter().map(|placed| value(placed)).collect::<Vec<_>>().join(",")
    };
    let columns = [
        (
            "spark.yarn.cache.filenames",
            column(&|placed| format!("{}#{}", placed.url, Url::encode(&placed.link.name))),
        ),
        ("spark.yarn.cache.sizes", column(&|placed| placed.size.to_string())),
        ("spark.yarn.cache.timestamps", column(&|placed| placed.modified.to_string())),
        (
            "spark.yarn.cache.visibilities",
            column(&|placed| if placed.is_public { "PUBLIC" } else { "PRIVATE" }.into()),
        ),
        (
            "spark.yarn.cache.types",
            column(&|placed| if placed.link.is_archive { "ARCHIVE" } else { "FILE" }.into()),
        ),
        ("spark.yarn.cache.confArchive", archive.to_string()),
    ];
    properties::write(columns.iter().map(|(key, value)| (*key, value.as_str())))
}
