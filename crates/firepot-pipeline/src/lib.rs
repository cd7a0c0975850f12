//! firepot's commands, free of any command line: `firepot.toml`, targets, and the order build,
//! ship, launch.
//!
//! ```no_run
//! use firepot_pipeline::{Firepot, Request, RunOptions};
//!
//! let request = Request { path: "examples/python-weather".into(), ..Request::default() };
//! let outcome = Firepot::new()?.run(&request, RunOptions::default(), &mut std::io::stdout())?;
//! assert_eq!(outcome.exit_code, 0);
//! # anyhow::Ok(())
//! ```

mod check;
mod cluster;
mod components;
mod config;
mod config_file;
mod config_schema;
mod control;
mod environment;
mod explain;
mod export;
pub mod housekeeping;
mod image;
mod image_contents;
mod init;
pub mod inventory;
mod launch;
mod outcome;
mod packages;
mod pods;
mod pods_client;
mod prepare;
mod preview;
mod project;
mod python;
mod rebase;
mod run;
mod shell;
mod submit;
mod systems;
mod warm;

use std::path::PathBuf;

use anyhow::Result;
pub use check::Checked;
pub use config_schema::config_schema;
pub use environment::{EnvironmentRequest, PackedEnvironment};
pub use export::Exported;
pub use firepot_check::Severity;
use firepot_content::Cache;
pub use firepot_kubernetes::setup_manifest;
use firepot_spark::Options;
pub use image::{BuiltImage, Destination, ImageOptions, Tier};
pub use outcome::{AppSummary, EnvironmentSummary, Outcome, Phase};
pub use preview::DryRun;
pub use rebase::RebaseRequest;
pub use run::RunOptions;
pub use warm::{TRAIN_COMMAND, Warmed};

pub struct Firepot {
    cache: Cache,
}

/// Which application, for which target.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// A project folder, a jar or a script.
    pub path: PathBuf,
    pub target: Option<String>,
    pub module: Option<String>,
    pub main: Option<String>,
    pub rebuild: bool,
    pub options: Options,
    pub image: ImageOptions,
    pub app_args: Vec<String>,
}

impl Firepot {
    pub fn new() -> Result<Self> {
        Ok(Self { cache: Cache::open()? })
    }
}
