//! spark-submit's options, and the Spark property that each one sets.

use std::collections::BTreeMap;

use anyhow::Result;
use firepot_report::refuse;

#[derive(Debug)]
pub struct Flag {
    /// Without the leading dashes.
    pub name: &'static str,
    /// What the help calls its value; empty for a switch.
    pub value_name: &'static str,
    /// The property that it sets; empty if none.
    pub key: &'static str,
    pub help: &'static str,
}

const fn flag(
    name: &'static str,
    value_name: &'static str,
    key: &'static str,
    help: &'static str,
) -> Flag {
    Flag { name, value_name, key, help }
}

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    flag("master", "URL", "spark.master", "local[*], yarn or k8s://URL"),
    flag("deploy-mode", "MODE", "spark.submit.deployMode", "Where the driver runs: client or cluster"),
    flag("class", "CLASS", "", "The main class"),
    flag("name", "NAME", "spark.app.name", "The application's name"),
    flag("jars", "JARS", "spark.jars", "More jars for driver and executors, comma-separated"),
    flag("files", "FILES", "spark.files", "Files for each executor's working folder"),
    flag("py-files", "FILES", "spark.submit.pyFiles", ".py, .zip or .egg files for the Python path"),
    flag("archives", "FILES", "spark.archives", "Archives to unpack in each working folder"),
    flag("packages", "COORDINATES", "spark.jars.packages", "Maven coordinates of more jars"),
    flag("exclude-packages", "COORDINATES", "spark.jars.excludes", "What --packages leaves out"),
    flag("repositories", "URLS", "spark.jars.repositories", "More repositories for --packages"),
    flag("properties-file", "FILE", "", "Read this instead of spark-defaults.conf"),
    flag("load-spark-defaults", "", "", "Read spark-defaults.conf as well as --properties-file"),
    flag("driver-memory", "SIZE", "spark.driver.memory", "The driver's heap, such as 2g"),
    flag("driver-cores", "N", "spark.driver.cores", "The driver's cores in cluster mode"),
    flag("driver-java-options", "OPTIONS", "spark.driver.extraJavaOptions", "JVM options for the driver"),
    flag("driver-class-path", "PATH", "spark.driver.extraClassPath", "Class path entries for the driver"),
    flag("driver-library-path", "PATH", "spark.driver.extraLibraryPath", "Native library folders for the driver"),
    flag("executor-memory", "SIZE", "spark.executor.memory", "Each executor's heap, such as 4g"),
    flag("executor-cores", "N", "spark.executor.cores", "Cores per executor"),
    flag("num-executors", "N", "spark.executor.instances", "How many executors to start"),
    flag("total-executor-cores", "N", "spark.cores.max", "Cores over all executors (standalone)"),
    flag("supervise", "", "spark.driver.supervise", "Restart a failed driver (standalone)"),
    flag("queue", "QUEUE", "spark.yarn.queue", "The YARN queue"),
    flag("principal", "PRINCIPAL", "spark.kerberos.principal", "The Kerberos principal to log in as"),
    flag("keytab", "FILE", "spark.kerberos.keytab", "That principal's keytab"),
    flag("proxy-user", "USER", "", "The user to impersonate"),
];

/// The options given on a command line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub(crate) flags: BTreeMap<&'static str, String>,
    pub(crate) conf: Vec<(String, String)>,
}

impl Options {
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags.get(name).map(String::as_str)
    }

    /// A repeated option replaces the earlier one, as in spark-submit. A switch's value is "true".
    pub fn set_flag(&mut self, flag: &'static Flag, value: impl Into<String>) {
        self.flags.insert(flag.name, value.into());
    }

    pub fn add_conf(&mut self, pair: &str) -> Result<()> {
        let Some((key, value)) = pair.split_once('=') else {
            refuse!("`--conf {pair}` has no value"; "write it as --conf KEY=VALUE");
        };
        self.conf.push((key.to_owned(), value.to_owned()));
        Ok(())
    }
}
