//! How every other crate talks to the user: errors that carry their fix, progress, and Ctrl-C.
//!
//! Libraries never print. They call [`note`] and friends, and the command line decides how that
//! looks by installing a [`Reporter`].
//!
//! ```
//! use firepot_report::{Hint, hints};
//!
//! let error = anyhow::anyhow!("no project here").hint("pass the project's folder");
//! assert_eq!(hints(&error), ["pass the project's folder"]);
//! ```

mod hint;
pub mod interrupt;
mod pace;
mod progress;
pub mod scheduler;
mod units;

pub use hint::{Hint, WithHint, causes, hints};
pub use pace::Pace;
pub use progress::{
    Level, Reporter, Transfer, finding, install, note, quote, step, transfer, warn,
};
pub use units::{bytes, count, duration};
