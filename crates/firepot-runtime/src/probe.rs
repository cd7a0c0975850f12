//! Reading a Spark distribution's facts from its own jars.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use firepot_jvm::{ClassFile, Jar};
use firepot_report::refuse;
use firepot_spark::Runtime;

const MODULE_OPTIONS_CLASS: &str = "org/apache/spark/launcher/JavaModuleOptions.class";

pub fn probe(home: &Path) -> Result<Runtime> {
    let entries = fs::read_dir(home.join("jars")).into_iter().flatten().flatten();
    // Vendors fill the folder with links, of which some lead nowhere.
    let is_there = |entry: &fs::DirEntry| {
        entry.file_type().is_ok_and(|kind| !kind.is_symlink()) || entry.path().exists()
    };
    let mut jars: Vec<String> =
        entries.filter(is_there).flat_map(|entry| entry.file_name().into_string()).collect();
    jars.retain(|name| name.ends_with(".jar"));
    jars.sort_unstable();
    let version_of =
        |prefix: &str| jars.iter().find_map(|name| name.strip_prefix(prefix)?.strip_suffix(".jar"));
    let Some((scala, version)) =
        version_of("spark-launcher_").and_then(|rest| rest.split_once('-'))
    else {
        refuse!("{} is not a Spark distribution", home.display(); "set SPARK_HOME to the folder that holds bin and jars");
    };
    let mut numbers = version.split(['.', '-']).map(|part| part.parse().unwrap_or_default());
    let line = (numbers.next().unwrap_or_default(), numbers.next().unwrap_or_default());
    if line < Runtime::OLDEST_LINE {
        refuse!("{} is Spark {version}", home.display(); "firepot needs Spark 3.3 or later");
    }
    let damaged = || format!("the launcher in {} is damaged", home.display());
    let mut launcher = Jar::open(&home.join(format!("jars/spark-launcher_{scala}-{version}.jar")))?;
    let bytes = launcher.read(MODULE_OPTIONS_CLASS)?.with_context(damaged)?;
    let class = ClassFile::parse(&bytes).with_context(damaged)?;
    Ok(Runtime {
        home: std::path::absolute(home)?,
        version: version.to_owned(),
        line,
        scala: scala.to_owned(),
        hadoop: version_of("hadoop-client-api-").or(version_of("hadoop-common-")).map(String::from),
        minimum_java: class.java_version(),
        module_options: class
            .texts()
            .filter(|text| text.starts_with('-'))
            .map(String::from)
            .collect(),
        jars,
    })
}
