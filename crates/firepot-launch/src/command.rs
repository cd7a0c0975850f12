//! The `java` command for `SparkSubmit`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use firepot_content::read_text;
use firepot_spark::{Environment, Runtime, Settings, split_words};

const LIBRARY_PATH: &str =
    if cfg!(target_os = "macos") { "DYLD_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };

/// Without `SparkSubmit`'s own arguments.
pub(crate) fn spark_submit(
    java_home: &Path,
    runtime: &Runtime,
    settings: &Settings,
    environment: &Environment,
) -> Result<Command> {
    let is_driver = settings.get("spark.submit.deployMode").is_none_or(|mode| mode == "client");
    let of_driver = |key: &str| settings.get(key).filter(|value| is_driver && !value.is_empty());
    let conf = environment.path("SPARK_CONF_DIR").unwrap_or_default();

    let mut command = Command::new(java_home.join("bin/java"));
    command.envs(environment.iter());
    command.args(split_words(&read_text(&conf.join("java-opts")).unwrap_or_default()));
    let usual = (runtime.line == (4, 0)).then_some("hive-jackson/*");
    let first = [
        of_driver("spark.driver.extraClassPath"),
        of_driver("spark.driver.defaultExtraClassPath").or(usual),
    ];
    command.arg("-cp").arg(class_path(&first, runtime, environment));
    command.args(split_words(environment.get("SPARK_SUBMIT_OPTS").unwrap_or_default()));
    if is_driver {
        // The JVM knows no `gb`, and takes a bare number for bytes.
        command.arg(format!("-Xmx{}m", settings.mebibytes("spark.driver.memory")?.unwrap_or(1024)));
        command.args(settings.driver_java_options()?);
    }
    if let Some(folders) = of_driver("spark.driver.extraLibraryPath") {
        let all: Vec<&str> = environment.get(LIBRARY_PATH).into_iter().chain([folders]).collect();
        command.env(LIBRARY_PATH, all.join(":"));
    }
    command.args(&runtime.module_options);
    if runtime.line >= (4, 0) {
        command.arg("-Dderby.connection.requireAuthentication=false");
    }
    command.arg("org.apache.spark.deploy.SparkSubmit");
    Ok(command)
}

fn class_path(first: &[Option<&str>], runtime: &Runtime, environment: &Environment) -> String {
    // From Spark 4 on the launcher puts SLF4J first, ahead of the copies inside other jars.
    let logging =
        runtime.jars.iter().find(|name| runtime.line >= (4, 0) && name.starts_with("slf4j-api-"));
    let jars = logging
        .map(String::as_str)
        .into_iter()
        .chain(["*"])
        .map(|name| runtime.jar_path(name).display().to_string());
    let jars: Vec<String> = jars.collect();
    let last = ["HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_DIST_CLASSPATH"]
        .map(|name| environment.get(name));
    let parts = first
        .iter()
        .copied()
        .chain([environment.get("SPARK_CONF_DIR")])
        .chain(jars.iter().map(|jar| Some(&**jar)))
        .chain(last);
    let mut entries: Vec<&str> = Vec::new();
    for entry in parts.flatten().flat_map(|part| part.split(':')) {
        if !entry.is_empty() && !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    entries.join(":")
}
