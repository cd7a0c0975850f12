//! Python environments that run anywhere: an interpreter and a project's packages, built for the
//! target one package at a time, so that a change redoes only the packages that changed.
//!
//! ```no_run
//! use firepot_content::Cache;
//! use firepot_environment::{Choices, Requirements, System, Target};
//!
//! let (cache, choices) = (Cache::open()?, Choices::default());
//! let requirements = Requirements::read("/my/project".as_ref(), None, &choices)?;
//! let target = Target { system: System::linux("linux/arm64", 28)?, pythons: vec![11], base: None };
//! if let Some(environment) = requirements.build(&target, &cache)? {
//!     environment.archive(&cache)?.save_as("environment.tar.gz".as_ref())?;
//! }
//! # anyhow::Ok(())
//! ```

mod build;
mod compile;
mod conda_file;
mod conda_record;
mod declared;
mod environment;
mod interpreter;
mod layers;
mod lockfile;
mod package;
mod pin;
mod poetry;
mod prefix;
mod pylock;
mod pyproject;
mod pyspark;
mod python_choice;
mod record;
mod relocate;
mod requirements_file;
mod resolve;
mod startup;
mod uv;
mod wheel;
mod workshop;

pub use build::Target;
pub use conda_record::CondaRecord;
pub use declared::{Choices, Requirements};
pub use environment::PythonEnvironment;
pub use firepot_fetch::System;
pub use layers::Contents;
pub use lockfile::{LOCK_NAME, lock_class_cache, locked_class_cache};
pub use prefix::pack_prefix;
pub use pyspark::Compiler;

/// Where an environment lies in an image. Archives use the same paths, under the folder that they
/// are unpacked in, so that both are made of the same compressed bytes.
pub const PLACE: &str = "/opt/firepot/env";

/// Spark brings its own.
const SPARKS_OWN: [&str; 2] = ["pyspark", "py4j"];

fn site_packages(python: u64) -> String {
    format!("lib/python3.{python}/site-packages")
}
