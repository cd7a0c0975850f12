//! The file store: pieces named by their digest, written once, private, and self-cleaning.
//!
//! The layout is a stored format, described with its protocol in `docs/store.md`.
//!
//! ```
//! use firepot_content::{Blob, Cache};
//! use firepot_hadoop::{HadoopConf, open_file_system};
//! use firepot_spark::Url;
//! use firepot_store::{Holder, Store};
//!
//! # let folder = tempfile::tempdir()?;
//! let root = Url::of_path("file", folder.path().join("store"));
//! let store = Store::new(open_file_system(&root, &HadoopConf::default())?, root);
//! let piece = Cache::at(folder.path())?.piece(Blob::from_bytes("job.py", "print(1)"))?;
//! let survey = store.survey(vec![piece])??;
//! assert_eq!(store.provide(&survey, &Holder::published("job"))?.files_sent, 1);
//! # anyhow::Ok(())
//! ```

mod borrow;
mod bucket;
mod census;
mod clean;
mod deliver;
mod folders;
mod lease;
mod pin;
mod protocol;
mod provide;
mod shared;
mod store;
mod survey;
mod sweep;
mod witness;

pub use lease::Holder;
pub use pin::Pin;
pub use shared::{SHARED_STORE_KEY, SharedStore};
pub use store::{STORE_KEY, STORED_TIME, Store};
pub use survey::{Survey, Untrusted};
pub use witness::{Fate, Witness};
