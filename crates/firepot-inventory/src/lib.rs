//! What a build holds. An [`Inventory`] lists the store pieces or layers that carry it, their files,
//! and the packages that those files declare. From it come sizes, changes, an SBOM and a scan.
//!
//! ```
//! use firepot_content::{Blob, Cache};
//! use firepot_inventory::{Inventory, Parcel, Supply, Tier};
//!
//! # let folder = tempfile::tempdir()?;
//! let cache = Cache::at(folder.path())?;
//! let script = Blob::from_bytes("job.py", "print(1)");
//! let parcel = Parcel::of_blob(script, Tier::Application, Supply::Shipped, &cache)?;
//! let inventory = Inventory { pieces: vec![parcel], ..Inventory::default() };
//! assert_eq!(inventory.tiers()[0].size, 8);
//! # anyhow::Ok(())
//! ```

mod changes;
mod components;
mod cyclonedx;
mod file;
mod findings;
mod grype;
mod inventory;
mod jar_identity;
mod layers;
mod listing;
mod package;
mod records;
mod sizes;
mod zip;

pub use changes::{Cause, Change, Changes, Upload};
pub use cyclonedx::SBOM_MEDIA_TYPE;
pub use file::File;
pub use findings::{Finding, Scan, Severity, TierFindings};
pub use grype::Grype;
pub use inventory::{Inventory, Parcel, Supply, Tier};
pub use layers::Layer;
pub use package::{Kind, Package};
pub use sizes::{Item, TierSize};
