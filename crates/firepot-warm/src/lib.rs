//! Starting Spark's JVMs sooner: a class cache, trained on a workload of firepot's own, and the
//! options that go with it.
//!
//! A class cache is one of HotSpot's static CDS archives. The JVM uses it only if it is the build
//! that wrote it, and its class path starts with the same jars, at the same sizes and mtimes.
//! Otherwise it starts as usual.
//!
//! ```no_run
//! # fn example(spark: &firepot_spark::Runtime) -> anyhow::Result<()> {
//! use firepot_warm::{Jvm, Site, Slot};
//!
//! let cache = firepot_content::Cache::open()?;
//! let jvm = Jvm::at("/usr/lib/jvm/default-java".as_ref())?;
//! let slot = Slot::for_this_machine(&jvm, spark, &cache)?;
//! let class_cache = slot.obtain(firepot_spark::Warming::Train, |_| Ok(Site::on_this_machine(&jvm, spark)))?;
//! # Ok(())
//! # }
//! ```

mod jvm;
mod options;
mod order;
mod precedence;
mod site;
mod slot;
mod visit;

pub use jvm::Jvm;
pub use options::{
    OWN_COMPILER, OWN_LOGGING, OWN_SHARING, Tuning, WARM_START_KEY, WARM_START_VARIABLE,
    is_warm_start_on, prepend_options,
};
pub use order::{CONTAINER_CLASS_PATH, container_files, jars_in_order};
pub use precedence::SparkNames;
pub use site::{RECIPE, Seeds, Site};
pub use slot::{FILE_NAME, Slot};
pub use visit::{Delivery, READY, VISIT_PORT, turn_into_visit};
