//! Proving a rule of `check`: a job that really fails, and a look-alike that really runs.

use super::user::{Ran, User};

/// A user with their files in place, and the arguments that they give spark-submit.
pub struct Job {
    pub user: User,
    pub args: Vec<String>,
}

impl Job {
    pub fn new(user: User, args: &[&[&str]]) -> Self {
        Self { user, args: args.concat().into_iter().map(String::from).collect() }
    }

    fn args(&self) -> Vec<&str> {
        self.args.iter().map(String::as_str).collect()
    }

    /// Each as `severity code`.
    pub fn findings(&self) -> Vec<String> {
        let ran = self.user.firepot(&[&["check", "--json", "--submit"], &self.args()]);
        let report = ran.json();
        let findings = report["findings"].as_array().unwrap_or_else(|| panic!("{ran:?}"));
        println!("{}", ran.stderr);
        assert_eq!(ran.code == Some(1), findings.iter().any(|found| found["severity"] == "error"));
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        findings
            .iter()
            .map(|found| text(&found["severity"]) + " " + &text(&found["code"]))
            .collect()
    }

    pub fn under_stock(&self) -> Ran {
        Ran::of(&mut self.user.command(self.user.spark_home.join("bin/spark-submit"), &self.args()))
    }

    #[track_caller]
    pub fn fails_under_stock_with(&self, symptom: &str) {
        let Ran { code, stdout, stderr } = self.under_stock();
        Ran { code, stderr: stderr + &stdout, stdout: String::new() }.fails_with(symptom);
    }
}

/// `rule!(name, "error some-code", "what stock prints", |is_broken| Job)` makes a quick test of
/// the findings and a slow one of what stock Spark does with the two jobs.
#[macro_export]
macro_rules! rule {
    ($name:ident, $finding:literal, $symptom:literal, $job:expr) => {
        mod $name {
            use super::*;

            const JOB: fn(bool) -> $crate::common::rules::Job = $job;

            #[test]
            fn is_flagged() {
                assert_eq!(JOB(true).findings(), [$finding]);
                assert_eq!(JOB(false).findings(), [""; 0]);
            }

            #[test]
            #[ignore = "slow"]
            fn is_real() {
                JOB(true).fails_under_stock_with($symptom);
                JOB(false).under_stock().ok();
            }
        }
    };
}
