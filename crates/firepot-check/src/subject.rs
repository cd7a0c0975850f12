//! What every rule is told.

use firepot_content::Cache;
use firepot_spark::Submission;

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// Before anything is shipped, so files on this machine are still named by their paths.
    pub submission: &'a Submission,
    pub tool: BuildTool,
    pub cache: &'a Cache,
}

/// In whose terms a fix is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum BuildTool {
    Maven,
    Sbt,
    Gradle,
    /// A Python project that firepot packs.
    Python,
    /// Ready files, as spark-submit takes them.
    None,
}
