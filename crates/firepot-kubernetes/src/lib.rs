//! Spark on Kubernetes with no JVM on the client: the driver's pod and its objects, and following it.
//!
//! The objects are those that Spark's own feature steps make. `docs/kubernetes.md` lists every
//! difference.
//!
//! ```no_run
//! use firepot_spark::{Environment, Runs, Settings};
//!
//! let (cache, environment) = (firepot_content::Cache::open()?, Environment::of_process());
//! let cluster = firepot_kubernetes::Kubernetes::new(&Settings::default(), &environment, &cache)?;
//! println!("{}", cluster.status("spark:etl-0123456789abcdef-driver")?.state);
//! # anyhow::Ok(())
//! ```

mod admission;
mod api;
mod clean_up;
mod client_mode;
mod configuration;
mod credentials;
mod delivery;
mod driver;
mod hand_over;
mod log;
mod manager;
mod manifests;
mod names;
mod pod_status;
mod runs;
mod secrets;
mod spec;
mod store;
mod upload;
mod volumes;

pub use admission::ask_all;
pub use credentials::FORWARD_KEY;
pub use firepot_store::STORE_KEY;
pub use manager::Kubernetes;
pub use manifests::{operator_manifest, setup_manifest};

/// The prefix of Spark's Kubernetes settings.
const K: &str = "spark.kubernetes";
