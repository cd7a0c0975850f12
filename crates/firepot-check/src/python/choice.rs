//! Which program Spark starts as the driver's Python, and which as the executors'.

use std::fmt;

use firepot_spark::{DeployMode, Language, Master, Origin, Resource, Submission};

pub(super) struct Choice<'a> {
    pub program: &'a str,
    /// The setting or variable that names it; `None` for Spark's default.
    pub source: Option<String>,
    /// Whoever runs the cluster set it, in `spark-defaults.conf`.
    pub is_site_default: bool,
    /// Executors start Python only for a job that sends them Python code, so only a fault in the
    /// driver's is certain to matter.
    pub is_driver: bool,
    pub runs_here: bool,
}

impl<'a> Choice<'a> {
    pub fn driver(submission: &'a Submission) -> Self {
        let keys = ["spark.pyspark.driver.python", "spark.pyspark.python"];
        let chosen = Self::first(submission, &keys, &["PYSPARK_DRIVER_PYTHON", "PYSPARK_PYTHON"]);
        Self { is_driver: true, runs_here: submission.deploy_mode == DeployMode::Client, ..chosen }
    }

    /// The driver sends this to them, whatever `spark.executorEnv` says.
    pub fn workers(submission: &'a Submission) -> Self {
        let master = submission.settings.get("spark.master").unwrap_or_default();
        let runs_here = submission.master == Master::Local && !master.starts_with("local-cluster");
        Self {
            runs_here,
            ..Self::first(submission, &["spark.pyspark.python"], &["PYSPARK_PYTHON"])
        }
    }

    fn first(submission: &'a Submission, keys: &[&str], variables: &[&str]) -> Self {
        let named = |program, source, is_site_default| Self {
            program,
            source,
            is_site_default,
            is_driver: false,
            runs_here: false,
        };
        let by_key = |key: &str| {
            let setting = submission.settings.setting(key)?;
            let is_default = matches!(setting.origin, Origin::Defaults(_));
            Some(named(&setting.value, Some(key.to_owned()), is_default))
        };
        let by_variable = |name: &&str| {
            let for_driver = match (submission.master, submission.deploy_mode) {
                (_, DeployMode::Client) => None,
                (Master::Yarn, _) => by_key(&format!("spark.yarn.appMasterEnv.{name}")),
                _ => by_key(&format!("spark.kubernetes.driverEnv.{name}")),
            };
            let value = submission.environment.get(name);
            for_driver.or(value.map(|value| named(value, Some(format!("${name}")), false)))
        };
        let set = keys.iter().find_map(|key| by_key(key));
        set.or_else(|| variables.iter().find_map(by_variable))
            .unwrap_or(named("python3", None, false))
    }

    /// The name in a node's working folder that the path starts with, and the rest of it.
    pub fn in_working_folder(&self) -> Option<(&'a str, &'a str)> {
        let is_plain = !self.program.contains(['$', '{', '~']) && !self.program.contains("..");
        let path = Some(self.program).filter(|path| is_plain && !path.starts_with('/'))?;
        path.trim_start_matches("./").split_once('/').filter(|_| !self.runs_here)
    }

    pub fn role(&self) -> &'static str {
        if self.is_driver { "the driver" } else { "the executors" }
    }
}

impl fmt::Display for Choice<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = self.source.as_deref().unwrap_or("Spark's default");
        write!(formatter, "{source} is `{}`", self.program)
    }
}

/// Whether the driver's Python lies in that archive.
pub(crate) fn starts_driver(archive: &Resource, submission: &Submission) -> bool {
    let link = Choice::driver(submission).in_working_folder().map(|(link, _)| link);
    submission.app.language == Language::Python && link == Some(&archive.link_name())
}

/// Whether the path is of a kind that only its owner's machine has.
pub(super) fn is_personal(path: &str) -> bool {
    ["/home/", "/Users/", "/root/", "/tmp/", "/private/", "/Library/", "/opt/homebrew/", "/mnt/c/"]
        .iter()
        .any(|start| path.starts_with(start))
        || path.get(1..3) == Some(":\\")
}
