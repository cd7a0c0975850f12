//! Bytes and their names: digests, reproducible archives, and the local cache.
//!
//! A [`Blob`] describes bytes without producing them. Naming it by its SHA-256 makes it a
//! [`Piece`], which is what stores hold.
//!
//! ```
//! use firepot_content::{Blob, Cache};
//!
//! # let folder = tempfile::tempdir()?;
//! let cache = Cache::at(folder.path())?;
//! let piece = cache.piece(Blob::from_bytes("hello.txt", "hello"))?;
//! assert!(piece.digest.to_string().starts_with("2cf24dba"));
//! # anyhow::Ok(())
//! ```

mod blob;
mod cache;
mod chore;
mod credentials;
mod digest;
mod expiry;
mod file;
mod gzip;
mod memo;
mod output;
mod parallel;
mod piece;
mod process;
mod scratch;
mod seal;
mod segment;
mod tarball;
mod toml_file;
mod zipfile;

pub use blob::Blob;
pub use cache::Cache;
pub use chore::{Chore, Cleaned, Item, Limits, Task};
pub use credentials::{holds_credentials, is_credentials_file};
pub use digest::Digest;
pub use expiry::{RETENTION, SWEEP_INTERVAL, unix_time};
pub use file::{Fingerprint, SourceFile, list_folder, read_text};
pub use gzip::{Effort, gzip};
pub use output::OutputFolder;
pub use parallel::{both, map_parallel};
pub use piece::Piece;
pub use process::{Process, draft_name, is_abandoned, time_in_name};
pub use seal::Depth;
pub use segment::{Segment, SegmentedTar};
pub use tarball::Member;
pub use toml_file::{inline_metadata, lookup, read_toml};
pub use zipfile::ZipBuilder;

/// 2020-01-01T00:00:00Z, the time of every archive entry and stored file.
pub const FIXED_TIME: u64 = 1_577_836_800;

/// Sixteen random hexadecimal digits, for names that no other process will pick.
pub fn unique_name() -> String {
    use std::hash::{BuildHasher, RandomState};
    // Seeded by the operating system, so processes started in one instant still differ.
    format!("{:016x}", RandomState::new().hash_one(()))
}
