//! OCI images with no daemon and no root: reading a base, adding reproducible layers, and sending
//! the result to a registry, a folder or an archive.
//!
//! ```no_run
//! # fn example(contents: &firepot_image::Contents) -> anyhow::Result<()> {
//! use firepot_image::{Base, Image, Registries};
//!
//! let (cache, registries) = (firepot_content::Cache::open()?, Registries::default());
//! let base = Base::open("apache/spark:4.1.4", "linux/amd64", &registries, &cache)?;
//! let image = Image::build(&[base], contents, None, &cache)?;
//! let (reference, _) = image.push(&"registry.example.com/etl".parse()?, false, &registries, &cache)?;
//! # Ok(())
//! # }
//! ```

mod application_tier;
mod archive;
mod arrival;
mod assemble;
mod authorities;
mod base;
mod class_cache;
mod class_cache_pin;
mod class_cache_site;
mod components;
mod described;
mod draft;
mod elf;
mod environment_tier;
mod facts;
mod image;
mod last_push;
mod lean_jar;
mod lean_prefix;
mod login;
mod lookup;
mod oci;
mod packing;
mod paths;
mod platform_tier;
mod push;
mod rebase;
mod reference;
mod referrers;
mod registry;
mod runtime_tier;
mod source;
mod spark_jars;
mod spark_layers;
mod stack;
mod trust_store;
mod upload;

pub use application_tier::ApplicationTier;
pub use base::Base;
pub use class_cache::{CACHE_LAYER, ClassCacheLayer, ClassCaches, ImageJvm};
pub use components::{COMPONENTS, Component, Selection};
pub use image::{Contents, Image};
pub use platform_tier::PlatformTier;
pub use reference::Reference;
pub use registry::Registries;
pub use runtime_tier::RuntimeTier;
pub use spark_layers::savings;
pub use stack::Stack;

/// Debian's current release, onto which firepot puts the JVM and Spark.
pub const DEFAULT_BASE: &str = "docker.io/library/debian:13-slim";
