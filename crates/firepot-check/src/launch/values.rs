//! Values that Spark refuses as it starts. Code can supply a setting that is missing, so where a
//! default is part of the conflict, the finding is only a warning.

use firepot_spark::{DeployMode, Master, Settings, Submission, Url};

use crate::Finding;

/// One and a half times what Spark reserves for itself.
const SMALLEST_HEAP: i64 = 450;

pub(super) fn check(submission: &Submission) -> Vec<Finding> {
    let mut rules = Rules { settings: &submission.settings, findings: Vec::new() };
    rules.memory();
    rules.java_options(submission);
    rules.cores(submission.master);
    rules.network();
    if submission.master != Master::Local && rules.is_on("spark.dynamicAllocation.enabled") {
        rules.dynamic_allocation(submission.runtime.line);
    }
    if submission.deploy_mode == DeployMode::Client {
        rules.event_log();
    }
    rules.findings
}

struct Rules<'a> {
    settings: &'a Settings,
    findings: Vec<Finding>,
}

impl Rules<'_> {
    /// `keys` are those in conflict. Their values are not shown, since JVM options hold passwords.
    fn refuse(&mut self, keys: &[&str], message: String, fix: &str) {
        let is_given = keys.iter().all(|key| self.settings.get(key).is_some());
        let mut finding = Finding::new("refused-setting", message, fix).proven(is_given);
        finding.evidence.extend(keys.iter().map(|key| match self.settings.setting(key) {
            Some(setting) => format!("{key} comes from {}", setting.origin),
            None => format!("{key} is not set"),
        }));
        self.findings.push(finding);
    }

    fn is_on(&self, key: &str) -> bool {
        matches!(self.settings.boolean(key), Ok(Some(true)))
    }

    /// `None` if the value is not a number.
    fn count(&self, key: &str, default: i64) -> Option<i64> {
        Some(self.settings.number(key).ok()?.unwrap_or(default))
    }

    fn memory(&mut self) {
        for role in ["driver", "executor"] {
            let key = format!("spark.{role}.memory");
            if let Ok(Some(heap @ ..SMALLEST_HEAP)) = self.settings.mebibytes(&key) {
                let message =
                    format!("the {role} gets {heap} MiB, and Spark needs {SMALLEST_HEAP} to start");
                self.refuse(&[&key], message, &format!("pass --{role}-memory 512m or more"));
            }
        }
        for key in ["spark.memory.fraction", "spark.memory.storageFraction"] {
            if let Ok(Some(share)) = self.settings.number::<f64>(key)
                && !(0.0..=1.0).contains(&share)
            {
                self.refuse(&[key], format!("{key} is {share}"), "use a number from 0 to 1");
            }
        }
        let keys @ [switch, size] = ["spark.memory.offHeap.enabled", "spark.memory.offHeap.size"];
        if self.is_on(switch) && matches!(self.settings.get(size), None | Some("0")) {
            let message = "off-heap memory is on, but has no size".to_owned();
            self.refuse(&keys, message, &format!("set {size}, such as 1g"));
        }
    }

    fn java_options(&mut self, Submission { master, deploy_mode, .. }: &Submission) {
        let has_own_master = (*master, *deploy_mode) == (Master::Yarn, DeployMode::Client);
        for role in ["driver", "executor"].into_iter().chain(has_own_master.then_some("yarn.am")) {
            let key = format!("spark.{role}.extraJavaOptions");
            let options = self.settings.get(&key).unwrap_or_default();
            if options.contains("-Xmx") {
                let message = format!("{key} sets the heap size with -Xmx");
                self.refuse(&[&key], message, &format!("use spark.{role}.memory"));
            }
            if options.contains("-Dspark") && role != "driver" {
                let message = format!("{key} has a property that starts with -Dspark");
                self.refuse(&[&key], message, "pass it with --conf, or rename it");
            }
        }
    }

    fn cores(&mut self, master: Master) {
        let (key, cores) = match master {
            Master::Local => {
                let url = self.settings.get("spark.master").unwrap_or_default();
                let threads =
                    url.strip_prefix("local[").and_then(|rest| rest.split([',', ']']).next());
                let threads = threads.and_then(|threads| threads.parse().ok());
                ("spark.master", threads.or((url == "local").then_some(1)))
            }
            // Unless told otherwise, a worker gives all its cores.
            Master::Standalone => {
                ("spark.executor.cores", self.count("spark.executor.cores", i64::MAX))
            }
            _ => ("spark.executor.cores", self.count("spark.executor.cores", 1)),
        };
        if let (Some(cores), Some(needed)) = (cores, self.count("spark.task.cpus", 1))
            && needed > cores
        {
            let message = format!("a task needs {needed} cores, but an executor has {cores}");
            let fix = format!("lower spark.task.cpus, or give more cores in {key}");
            self.refuse(&["spark.task.cpus", key], message, &fix);
        }
    }

    fn network(&mut self) {
        let keys @ [beat, timeout] = ["spark.executor.heartbeatInterval", "spark.network.timeout"];
        let time = |key, default| Some(self.settings.milliseconds(key).ok()?.unwrap_or(default));
        // A bare timeout counts seconds.
        let bare = self.settings.number::<u32>(timeout).ok().flatten();
        let patience = bare.map(|seconds| i64::from(seconds) * 1000).or(time(timeout, 120_000));
        if let (Some(interval), Some(patience)) = (time(beat, 10_000), patience)
            && interval >= patience
        {
            let message =
                format!("executors report every {interval} ms, but time out after {patience} ms");
            self.refuse(&keys, message, &format!("make {timeout} the longer of the two"));
        }
        for key in ["spark.network.crypto.enabled", "spark.authenticate.enableSaslEncryption"] {
            if self.is_on(key) && !self.is_on("spark.authenticate") {
                let message = "encryption is on without authentication".to_owned();
                self.refuse(&[key, "spark.authenticate"], message, "set spark.authenticate=true");
            }
        }
    }

    fn dynamic_allocation(&mut self, line: (u64, u64)) {
        let keys @ [fewest, most] =
            ["spark.dynamicAllocation.minExecutors", "spark.dynamicAllocation.maxExecutors"];
        if let (Some(low), Some(high)) = (self.count(fewest, 0), self.count(most, i64::MAX))
            && low > high
        {
            let message =
                format!("dynamic allocation wants {low} executors or more, and {high} at most");
            self.refuse(&keys, message, &format!("raise {most}"));
        }
        let tracking = "spark.dynamicAllocation.shuffleTracking.enabled";
        let keeps_shuffles = self.settings.get(tracking).map_or(line >= (3, 4), |_| self.is_on(tracking))
            || self.is_on("spark.shuffle.service.enabled")
            || self.is_on("spark.decommission.enabled")
                && self.is_on("spark.storage.decommission.shuffleBlocks.enabled")
            || self.settings.get("spark.shuffle.sort.io.plugin.class").is_some()
            // Remote shuffle services, such as Celeborn, patch Spark to do without.
            || self.settings.get("spark.shuffle.manager").is_some_and(|name| name.contains('.'));
        if !keeps_shuffles {
            let message = "dynamic allocation has no way to keep shuffle files".to_owned();
            let fix = format!("set {tracking}=true");
            self.refuse(&["spark.dynamicAllocation.enabled", tracking], message, &fix);
        }
    }

    fn event_log(&mut self) {
        let text = self.settings.get("spark.eventLog.dir").unwrap_or("/tmp/spark-events");
        let url = Url::parse(text).unwrap_or_else(|| Url::of_path("file", text));
        let is_missing = || !url.path.contains("${") && !std::path::Path::new(&url.path).is_dir();
        if self.is_on("spark.eventLog.enabled") && url.scheme == "file" && is_missing() {
            // The job may make the folder before it starts Spark.
            let finding = Finding::new(
                "refused-setting",
                format!("the event log's folder {} does not exist", url.path),
                "create it, or set spark.eventLog.dir",
            );
            self.findings.push(
                finding.because("spark.eventLog.enabled is true, and Spark creates no folder"),
            );
        }
    }
}
