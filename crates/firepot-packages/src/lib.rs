//! Maven coordinates turned into jars: `--packages`, and connectors by name.
//!
//! firepot has no resolver of its own. It asks Spark's, in a JVM, and remembers the answer for as
//! long as Spark would give the same one.
//!
//! ```no_run
//! # fn example(submission: &firepot_spark::Submission) -> anyhow::Result<()> {
//! use firepot_packages::{Resolver, SparkJvm, Wish};
//!
//! let cache = firepot_content::Cache::open()?;
//! let jvm = || Ok(SparkJvm { java_home: "/opt/java".into(), class_path: "/opt/spark/jars/*".into() });
//! let resolver = Resolver::new(submission, &[], &jvm, &cache)?;
//! for package in resolver.resolve(&Wish::of(&["io.delta:delta-spark_2.13:4.0.0"])?)? {
//!     println!("{}", package.path.display());
//! }
//! # Ok(())
//! # }
//! ```

mod connectors;
mod failure;
mod ivy_settings;
mod jvm;
mod resolver;
mod wish;

pub use connectors::Connector;
pub use firepot_fetch::without_logins;
pub use ivy_settings::ivy_settings_files;
pub use jvm::SparkJvm;
pub use resolver::{Package, Resolver};
pub use wish::Wish;

pub const PACKAGES_KEY: &str = "spark.jars.packages";
pub const EXCLUDES_KEY: &str = "spark.jars.excludes";
pub const REPOSITORIES_KEY: &str = "spark.jars.repositories";
pub const IVY_HOME_KEY: &str = "spark.jars.ivy";
pub const IVY_SETTINGS_KEY: &str = "spark.jars.ivySettings";
