//! The probe application, which reports what its driver and executor see.

use std::collections::BTreeMap;

use crate::common::user::User;

pub type Facts = BTreeMap<String, String>;

/// Small containers, and no wait for executors that the probe does not use.
pub const QUICK: [&str; 8] = [
    "--driver-memory",
    "512m",
    "--executor-memory",
    "512m",
    "--conf",
    "spark.scheduler.minRegisteredResourcesRatio=0",
    "--conf",
    "spark.yarn.maxAppAttempts=1",
];

impl User {
    /// Writes `probe.jar`.
    pub fn with_probe(self) -> Self {
        self.write("Probe.java", include_str!("../fixtures/Probe.java"));
        self.shell(r#"javac -proc:none -cp "$SPARK_HOME/jars/*" Probe.java; jar cfe probe.jar Probe Probe.class"#).ok();
        self
    }
}

pub fn facts(output: &str) -> Facts {
    let text = |hex: &str| {
        let bytes =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        String::from_utf8(bytes.collect()).unwrap()
    };
    let pairs = output.lines().filter_map(|line| line.strip_prefix("FACT ")?.split_once(' '));
    let facts: Facts = pairs.map(|(name, value)| (text(name), text(value))).collect();
    assert!(!facts.is_empty(), "the probe printed nothing:\n{output}");
    facts
}
