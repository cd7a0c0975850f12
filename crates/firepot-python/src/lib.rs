//! Python projects: which files they consist of, where they start, and which Spark they ask for.
//!
//! ```no_run
//! use firepot_content::Cache;
//! use firepot_python::{PythonProject, Selection};
//!
//! let cache = Cache::open()?;
//! let project = PythonProject::open("jobs/etl.py".as_ref(), None, &Selection::default(), &cache)?;
//! let archive = project.archive(&cache)?;
//! # anyhow::Ok(())
//! ```

mod entry;
mod imports;
mod launcher;
mod metadata;
mod outputs;
mod project;
mod selection;
mod wanted;

pub use launcher::ROOT_VARIABLE;
pub use outputs::WriteLog;
pub use project::{PythonProject, find_root, is_python_project};
pub use selection::Selection;
pub use wanted::wanted_by;
