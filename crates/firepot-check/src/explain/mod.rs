//! The cause of a failed run, from its logs and what its cluster says.
//!
//! A log is cut into incidents, each a trace or a complaint with a rank for how near it was to the
//! run's end. Only one incident of each rank and cause is kept, so memory is bounded.
//!
//! ```
//! use firepot_check::explain::{Investigation, Origin};
//!
//! let log = "Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space";
//! let mut investigation = Investigation::default();
//! investigation.read(Origin::Driver, "", log.as_bytes())?;
//! assert_eq!(investigation.conclude(None).code, "heap-exhausted");
//! # std::io::Result::Ok(())
//! ```

mod causes;
mod entry;
mod incident;
mod lines;
mod quote;
mod scan;
#[cfg(test)]
mod tests;
mod verdict;

use std::fmt;

use firepot_spark::RunState;
pub use scan::Investigation;
use serde::Serialize;

/// Whose words a text is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The cluster manager's or the system's, on how the driver ended.
    Cluster,
    /// Also for a file, which shows by itself where it is an executor's.
    #[default]
    Driver,
    Executor,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Explanation {
    /// `None` if the log does not show how the run ended.
    pub state: Option<RunState>,
    /// Stable, and listed in `docs/explain.md`.
    pub code: &'static str,
    /// The evidence has other causes too.
    pub likely: bool,
    pub message: String,
    pub evidence: Vec<String>,
    pub fix: Option<String>,
}

/// All but the fix.
impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let likely = if self.likely { "likely, " } else { "" };
        write!(formatter, "{likely}{} [{}]", self.message, self.code)?;
        self.evidence.iter().try_for_each(|line| write!(formatter, "\n  {line}"))
    }
}

/// For the small patterns that run on many lines. Logs are matched as bytes.
macro_rules! pattern {
    ($text:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::bytes::Regex> =
            std::sync::LazyLock::new(|| $crate::explain::compile($text));
        &*COMPILED
    }};
}
use pattern;

fn compile(pattern: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(pattern).unicode(false).build().expect("tests compile each")
}
