//! Spark's JVM on this machine: the driver of local and client mode, a shell, or Spark's own
//! client. And [`Standalone`], for a driver on a standalone cluster's worker.
//!
//! The JVM is started directly, with the command that Spark's launcher JVM would have worked out.
//!
//! ```no_run
//! # fn example(submission: &mut firepot_spark::Submission) -> anyhow::Result<()> {
//! use firepot_launch::ClientJvm;
//!
//! let cache = firepot_content::Cache::open()?;
//! let java = std::path::PathBuf::from("/usr/lib/jvm/default-java").into();
//! let jvm = ClientJvm::for_submission(&java, submission, &cache)?;
//! let (exit_code, output) = jvm.run(false)?;
//! # Ok(())
//! # }
//! ```

mod command;
mod manager;
mod named_store;
mod process;
mod shell;
mod standalone;
mod tee;
mod terminal;

pub use command::{
    Java, ahead_of_spark, needs_launcher, spark_launcher, submit_class_path, submit_java_options,
};
pub use manager::Direct;
pub use process::ClientJvm;
pub use shell::run_shell;
pub use standalone::Standalone;
