//! Why a Spark job would fail, from the application and the Spark that will run it; and why one
//! did, from its log.
//!
//! Each family of rules is a function from facts to [`Finding`]s. Nothing here asks a cluster.
//!
//! ```no_run
//! # fn example(submission: &firepot_spark::Submission) -> anyhow::Result<()> {
//! use firepot_check::{BuildTool, Subject, jvm};
//!
//! let cache = firepot_content::Cache::open()?;
//! let target = jvm::Target { spark_jars: submission.runtime.home.join("jars"), ..Default::default() };
//! for finding in jvm::check(&Subject { submission, tool: BuildTool::None, cache: &cache }, &target)? {
//!     println!("{}: {}", finding.code, finding.message);
//! }
//! # Ok(())
//! # }
//! ```

pub mod archives;
pub mod cluster;
pub mod components;
pub mod explain;
mod finding;
pub mod jvm;
pub mod launch;
pub mod python;
mod subject;
mod zip;

pub use finding::{Finding, Severity};
pub use subject::{BuildTool, Subject};

/// Every finding's code.
pub fn codes() -> impl Iterator<Item = &'static str> {
    [archives::CODES, cluster::CODES, components::CODES, jvm::CODES, launch::CODES, python::CODES]
        .concat()
        .into_iter()
}

#[test]
fn every_code_has_one_entry_in_the_docs() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/findings");
    let pages = firepot_content::list_folder(folder.as_ref());
    let text: String = pages.iter().map(|page| firepot_content::read_text(page).unwrap()).collect();
    let mut entries: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    let mut codes: Vec<_> = codes().collect();
    entries.sort_unstable();
    codes.sort_unstable();
    assert_eq!(entries, codes);
}
