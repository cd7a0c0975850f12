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

mod archive;
mod entry;
mod imports;
mod launcher;
mod metadata;
mod outline;
mod outputs;
mod project;
mod selection;
mod standard_library;
mod statements;
mod wanted;

pub use launcher::ROOT_VARIABLE;
pub use outline::{NewSyntax, Outline};
pub use outputs::WriteLog;
pub use project::{PythonProject, find_root, is_python_project};
pub use selection::Selection;
pub use standard_library::is_standard_module;
pub use wanted::wanted_by;
