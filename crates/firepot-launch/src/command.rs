//! The `java` command for `SparkSubmit`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use firepot_spark::{Environment, Runtime, Settings, split_as_launcher};

const MAIN_CLASS: &str = "org.apache.spark.deploy.SparkSubmit";
const LIBRARY_PATH: &str =
    if cfg!(target_os = "macos") { "DYLD_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };

/// These change what Spark's launcher does in ways that only its developers need.
const LAUNCHER_VARIABLES: [&str; 3] =
    ["SPARK_PREPEND_CLASSES", "SPARK_PRINT_LAUNCH_COMMAND", "SPARK_TESTING"];

/// The JVM that runs Spark on this machine.
#[derive(Default)]
pub struct Java {
    pub home: PathBuf,
    /// firepot's own, which go before the user's.
    pub options: Vec<String>,
    /// Whether Spark's jars move to the head of the class path, as a class cache needs.
    pub has_spark_first: bool,
}

impl From<PathBuf> for Java {
    fn from(home: PathBuf) -> Self {
        Self { home, ..Self::default() }
    }
}

/// Whether Spark's own launcher builds the JVM's command, so that firepot can add nothing to it.
pub fn needs_launcher(runtime: &Runtime, environment: &Environment) -> bool {
    // A vendor's launcher may add options and class path entries of its own.
    let is_unusual = !runtime.is_compared()
        || LAUNCHER_VARIABLES.iter().any(|name| environment.get(name).is_some());
    // It would take the `spark-shell` of `firepot shell` for one of that shell's arguments.
    let is_shell = environment.get("SPARK_SCALA_SHELL").is_some();
    is_unusual && !is_shell && runtime.home.join("bin/spark-class").is_file()
}

/// What `bin/spark-submit` runs. That script itself may be a link to firepot.
pub fn spark_launcher(home: &Path, environment: &Environment) -> Command {
    let mut command = environment.command("bash");
    command.env("SPARK_HOME", home).env("PYTHONHASHSEED", "0");
    command.arg(home.join("bin/spark-class")).arg(MAIN_CLASS);
    command
}

/// Without `SparkSubmit`'s own arguments.
pub(crate) fn spark_submit(
    java: &Java,
    runtime: &Runtime,
    settings: &Settings,
    environment: &Environment,
) -> Result<Command> {
    if needs_launcher(runtime, environment) {
        let mut command = spark_launcher(&runtime.home, environment);
        command.env("JAVA_HOME", &java.home);
        return Ok(command);
    }
    let mut command = environment.command(java.home.join("bin/java"));
    command.args(&java.options).args(environment.java_options_in_file()?);
    command.arg("-cp").arg(class_path(java.has_spark_first, runtime, settings, environment));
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
    class_path(false, runtime, settings, environment)
}

/// The entries that Spark's launcher puts ahead of Spark's jars.
pub fn ahead_of_spark<'a>(
    runtime: &Runtime,
    settings: &'a Settings,
    environment: &'a Environment,
) -> Vec<&'a str> {
    let usual = (runtime.line == (4, 0)).then_some("hive-jackson/*");
    let parts = [
        of_driver(settings, "spark.driver.extraClassPath"),
        settings
            .get("spark.driver.defaultExtraClassPath")
            .filter(|_| runtime.line >= (4, 0))
            .or(usual),
        environment.get("SPARK_CONF_DIR"),
    ];
    parts.into_iter().flatten().flat_map(|part| part.split(':')).collect()
}

fn class_path(
    has_spark_first: bool,
    runtime: &Runtime,
    settings: &Settings,
    environment: &Environment,
) -> String {
    let jars = runtime.class_path();
    let mut head =
        [ahead_of_spark(runtime, settings, environment), jars.iter().map(String::as_str).collect()];
    head.rotate_left(usize::from(has_spark_first));
    let last = ["HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_DIST_CLASSPATH"]
        .map(|name| environment.get(name));
    let last = last.into_iter().flatten().flat_map(|part| part.split(':'));
    let mut seen = HashSet::from([""]);
    Vec::from_iter(head.into_iter().flatten().chain(last).filter(|entry| seen.insert(entry)))
        .join(":")
}
