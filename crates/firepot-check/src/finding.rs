//! One reason why a job would fail.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// The job is certain to fail.
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// Stable, since users silence findings by it.
    pub code: String,
    pub severity: Severity,
    /// The cause, in one line.
    pub message: String,
    pub evidence: Vec<String>,
    pub fix: String,
}

impl Finding {
    /// A warning, until [`Finding::proven`] says otherwise.
    pub fn new(code: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        debug_assert!(crate::codes().any(|known| known == code), "{code} is not listed");
        Self {
            code: code.to_owned(),
            severity: Severity::Warning,
            message: message.into(),
            evidence: Vec::new(),
            fix: fix.into(),
        }
    }

    /// An error if the job is certain to fail.
    pub fn proven(self, is_certain: bool) -> Self {
        Self { severity: if is_certain { Severity::Error } else { Severity::Warning }, ..self }
    }

    pub fn because(mut self, evidence: impl Into<String>) -> Self {
        self.evidence.push(evidence.into());
        self
    }
}
