//! The `java` command for `SparkSubmit`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use firepot_spark::{Environment, Runtime, Settings, split_as_launcher};

const MAIN_CLASS: &str = "org.apache.spark.deploy.SparkSubmit";
const LIBRARY_PATH: &str =
    if cfg!(target_os = "macos") { "DYLD_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };

/// These change what Spark's launcher does in ways that only its developers need.
const LAUNCHER_VARIABLES: [&str; 3] =
    ["SPARK_PREPEND_CLASSES", "SPARK_PRINT_LAUNCH_COMMAND", "SPARK_TESTING"];

/// What `bin/spark-submit` runs. That script itself may be a link to firepot.
pub fn spark_launcher(home: &Path, environment: &Environment) -> Command {
    let mut command = environment.command("bash");
    command.env("SPARK_HOME", home).env("PYTHONHASHSEED", "0");
    command.arg(home.join("bin/spark-class")).arg(MAIN_CLASS);
    command
}

/// Without `SparkSubmit`'s own arguments.
pub(crate) fn spark_submit(
    java_home: &Path,
    runtime: &Runtime,
    settings: &Settings,
    environment: &Environment,
) -> Result<Command> {
    // A vendor's launcher may add options and class path entries of its own.
    let needs_launcher = !runtime.is_compared()
        || LAUNCHER_VARIABLES.iter().any(|name| environment.get(name).is_some());
    // It would take the `spark-shell` of `firepot shell` for one of that shell's arguments.
    let is_shell = environment.get("SPARK_SCALA_SHELL").is_some();
    if needs_launcher && !is_shell && runtime.home.join("bin/spark-class").is_file() {
        let mut command = spark_launcher(&runtime.home, environment);
        command.env("JAVA_HOME", java_home);
        return Ok(command);
    }
    let mut command = environment.command(java_home.join("bin/java"));
    command.args(environment.java_options_in_file()?);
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
    command.arg(MAIN_CLASS);
    Ok(command)
}

/// The options that the user gives spark-submit's JVM.
pub fn submit_java_options(settings: &Settings, environment: &Environment) -> Result<Vec<String>> {
    Ok([environment.java_options_in_file()?, options_from_settings(settings, environment)?]
        .concat())
}

fn options_from_settings(settings: &Settings, environment: &Environment) -> Result<Vec<String>> {
    let mut options = environment.java_options_in("SPARK_SUBMIT_OPTS")?;
    if is_driver(settings) {
        // The JVM knows no `gb`, and takes a bare number for bytes.
        let heap = settings.mebibytes("spark.driver.memory")?.map(|size| format!("{size}m"));
        let heap = heap.as_deref().or(environment.get("SPARK_MEM")).unwrap_or("1024m");
        options.push(format!("-Xmx{heap}"));
        options.extend(settings.java_options_split_by(split_as_launcher)?);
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
        settings
            .get("spark.driver.defaultExtraClassPath")
            .filter(|_| runtime.line >= (4, 0))
            .or(usual),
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
