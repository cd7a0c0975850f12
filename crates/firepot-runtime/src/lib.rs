//! Finding the Spark, JVM and Python that a run needs, and fetching those that are missing.
//!
//! ```no_run
//! use firepot_content::Cache;
//! use firepot_runtime::{find_java, find_spark};
//! use firepot_spark::{Environment, Wanted};
//!
//! let (cache, environment) = (Cache::open()?, Environment::of_process());
//! let spark = find_spark(&Wanted::default(), None, ".".as_ref(), &environment, &cache)?;
//! let java_home = find_java(spark.java_versions(), false, &environment, &cache)?;
//! # anyhow::Ok(())
//! ```

mod apache;
mod conda;
mod displaced;
mod installed;
mod java;
mod probe;
mod pypi;
mod python;
mod releases;
mod spark;
mod unpack;

pub use conda::install_for_image;
pub use displaced::{Displaced, displaced_spark};
pub use installed::installed_spark;
pub use java::{find_java, own_java, release_version};
pub use probe::probe;
pub use python::{find_python, fitting_pythons, pythons_for_line};
pub use spark::{check_target, find_spark};
