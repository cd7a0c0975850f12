//! Spark on YARN with no JVM on the client: submitting, following, and reading logs.
//!
//! A cluster-mode submission is what Spark's `yarn.Client` would send, except that code comes from
//! the store and arguments are quoted so that they arrive unchanged. `docs/yarn.md` lists every
//! difference.
//!
//! ```no_run
//! use firepot_spark::{Environment, Runs, Settings};
//!
//! let cache = firepot_content::Cache::open()?;
//! let yarn = firepot_yarn::Yarn::new(&Settings::default(), &Environment::of_process(), &cache)?;
//! println!("{}", yarn.status("application_1700000000000_0001")?.state);
//! # anyhow::Ok(())
//! ```

mod aggregated_log;
mod class_cache;
mod clean_up;
mod conf_archive;
mod container;
mod context;
mod delivery;
mod driver_log;
mod follow;
mod grouping;
mod hand_over;
mod ids;
mod in_place;
mod limits;
mod links;
mod manager;
mod node_log;
mod protocol;
mod records;
mod resource_manager;
mod runs;
mod session;
mod sharing;
mod shell;
mod sources;
mod submit;
mod tokens;
mod warm_start;
mod web;

pub use class_cache::container_slot;
pub use delivery::SparkFiles;
pub use grouping::group_libraries;
pub use limits::{default_file_system, largest_container, obeys_queue, scheduler};
pub use manager::Yarn;
