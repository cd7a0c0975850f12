//! JVM applications: what Maven, sbt and Gradle build, what a jar holds, and which jars Spark already has.
//!
//! ```no_run
//! use firepot_jvm::Jar;
//!
//! let contents = Jar::open("etl.jar".as_ref())?.contents()?;
//! println!("{:?} needs Java {}", contents.mains, contents.java);
//! # anyhow::Ok(())
//! ```

mod build;
mod class_file;
mod class_path;
mod contents;
mod dependencies;
mod gradle;
mod jar;
mod manifest;
mod maven;
mod pack;
mod ready_jar;
mod sbt;
mod scripted;
mod split;

pub use build::{BuildRequest, JvmBuild, Tool, Workspace, build};
pub use class_file::ClassFile;
pub use class_path::{class_path_jar, jar_for_long_class_path};
pub use contents::Contents;
pub use dependencies::{Dependencies, Dependency};
pub use jar::Jar;
pub use manifest::attribute as manifest_attribute;
pub use ready_jar::ReadyJar;
pub use split::{Split, split_jar};
