//! Spark's vocabulary, free of network code.
//!
//! An [`App`] and a [`Runtime`], with [`Settings`], make a [`Submission`]. A [`ClusterManager`]
//! turns that into a run.
//!
//! ```
//! use firepot_spark::CommandLine;
//!
//! let words = ["--master=yarn", "job.py", "--master", "ignored"].map(String::from);
//! let line = CommandLine::parse(&words)?;
//! assert_eq!(line.options.flag("master"), Some("yarn"));
//! assert_eq!(line.app_args, ["--master", "ignored"]);
//! # anyhow::Ok(())
//! ```

mod app;
mod environment;
mod flags;
mod grammar;
mod java_options;
mod manager;
mod master;
mod poetry;
pub mod properties;
mod reading;
mod record;
mod resource;
mod run;
mod runtime;
mod secrets;
mod settings;
mod submission;
mod submit_line;
mod text;
mod url;
mod values;
mod warmth;

pub use app::{
    App, Language, Library, PYTHON_ENVIRONMENT_LINK, PYTHON_PROJECT_LINK, safe_file_name,
};
pub use environment::Environment;
pub use flags::{FLAGS, Flag, Options};
pub use grammar::{Action, CommandLine};
pub use java_options::split_as_launcher;
pub use manager::{ClusterManager, Monitor, Placement, Preview, Shipment, Start, Started, Upload};
pub use master::{DeployMode, Master};
pub use pep440_rs::{Version, VersionSpecifiers};
pub use poetry::from_poetry;
pub use reading::Reading;
pub use record::{Record, Whose};
pub use resource::{Location, Resource};
pub use run::{LogStream, RunState, RunStatus, Runs};
pub use runtime::{Runtime, Wanted};
pub use secrets::{is_secret, redact, redact_urls};
pub use settings::{Origin, Setting, Settings};
pub use submission::Submission;
pub use submit_line::{LONGEST_LIST, SubmitLine};
pub use text::decode_text;
pub use url::Url;
pub use values::{parse_bytes, parse_milliseconds, split_words};
pub use warmth::{Warming, Warmth};
