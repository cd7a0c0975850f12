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
    let mut command = Command::new(java_home.join("bin/java"));
    command.envs(environment.iter());
    command.args(options_from_file(environment));
    command.arg("-cp").arg(submit_class_path(runtime, settings, environment));
    command.args(options_from_settings(settings, environment)?);
    if let Some(folders) = of_driver(settings, "spark.driver.extraLibraryPath") {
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

/// The options that the user gives spark-submit's JVM.
pub fn submit_java_options(settings: &Settings, environment: &Environment) -> Result<Vec<String>> {
    Ok([options_from_file(environment), options_from_settings(settings, environment)?].concat())
}

fn options_from_file(environment: &Environment) -> Vec<String> {
    let conf = environment.path("SPARK_CONF_DIR").unwrap_or_default();
    split_words(&read_text(&conf.join("java-opts")).unwrap_or_default())
}

fn options_from_settings(settings: &Settings, environment: &Environment) -> Result<Vec<String>> {
    let mut options = split_words(environment.get("SPARK_SUBMIT_OPTS").unwrap_or_default());
    if is_driver(settings) {
        // The JVM knows no `gb`, and takes a bare number for bytes.
        options
            .push(format!("-Xmx{}m", settings.mebibytes("spark.driver.memory")?.unwrap_or(1024)));
        options.extend(settings.driver_java_options()?);
    }
    Ok(options)
}

fn is_driver(settings: &Settings) -> bool {
    settings.get("spark.submit.deployMode").is_none_or(|mode| mode == "client")
}

fn of_driver<'a>(settings: &'a Settings, key: &str) -> Option<&'a str> {
    settings.get(key).filter(|value| is_driver(settings) && !value.is_empty())
}

/// The class path of spark-submit's JVM.
pub fn submit_class_path(
    runtime: &Runtime,
    settings: &Settings,
    environment: &Environment,
) -> String {
    let usual = (runtime.line == (4, 0)).then_some("hive-jackson/*");
    let first = [
        of_driver(settings, "spark.driver.extraClassPath"),
        of_driver(settings, "spark.driver.defaultExtraClassPath").or(usual),
    ];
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
        .into_iter()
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
