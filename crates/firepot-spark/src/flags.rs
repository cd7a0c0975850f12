//! spark-submit's options, and the Spark property that each one sets.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use firepot_report::refuse;

use crate::{DeployMode, Master};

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

impl Flag {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        FLAGS.iter().find(|flag| flag.name == name)
    }

    /// Whether Spark's launcher rewrites it as `--conf`, so that the later of the two wins.
    pub(crate) fn is_conf(&self) -> bool {
        self.name.starts_with("driver-") && self.name != "driver-cores"
    }

    /// Whether spark-submit sets its property for such a run. Elsewhere it ignores the option.
    pub(crate) fn applies(&self, master: Master, mode: DeployMode) -> bool {
        match self.name {
            "driver-cores" => mode == DeployMode::Cluster,
            "num-executors" => matches!(master, Master::Yarn | Master::Kubernetes),
            "queue" => master == Master::Yarn,
            "supervise" => master == Master::Standalone && mode == DeployMode::Cluster,
            "total-executor-cores" => master == Master::Standalone,
            _ => true,
        }
    }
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
    flag("driver-default-class-path", "PATH", "spark.driver.defaultExtraClassPath", "Entries after those (Spark 4)"),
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
    /// Each `--extra-properties-file`.
    pub(crate) extra_files: Vec<String>,
}

impl Options {
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags.get(name).map(String::as_str)
    }

    /// A repeated option replaces the earlier one, as in spark-submit. A switch's value is "true".
    pub fn set_flag(&mut self, flag: &'static Flag, value: impl Into<String>) {
        self.flags.insert(flag.name, value.into());
    }

    /// In the order in which they are read.
    pub fn properties_files(&self) -> impl Iterator<Item = &Path> {
        let extra = self.extra_files.iter().map(String::as_str);
        self.flag("properties-file").into_iter().chain(extra).map(Path::new)
    }

    pub fn add_conf(&mut self, pair: &str) -> Result<()> {
        let Some((key, value)) = pair.split_once('=') else {
            refuse!("`--conf {pair}` has no value"; "write it as --conf KEY=VALUE");
        };
        self.conf.push((key.to_owned(), value.to_owned()));
        Ok(())
    }
}
