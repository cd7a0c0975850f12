//! The command line of `inspect`, `sbom` and `scan`.

mod bars;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use firepot_pipeline::Firepot;

use crate::arguments::Application;
use crate::commands::show;

const SUBJECT: &str =
    "A project folder, a .jar, a .py file, an image's reference, or oci:FOLDER[:TAG]";

#[derive(Subcommand)]
pub enum Command {
    /// Show the tiers, sizes and largest items of an application or an image
    #[command(
        mut_arg("path", |path| path.help(SUBJECT)),
        after_help = "Examples:\n  firepot inspect --target prod\n  firepot inspect --against registry.example.com/etl:v1"
    )]
    Inspect {
        /// Tell which files cause which uploads since this image, project or saved --json file
        #[arg(long, value_name = "OTHER")]
        against: Option<PathBuf>,
        #[command(flatten)]
        application: Application,
    },
}

impl Command {
    pub fn execute(self, firepot: &Firepot, json: bool) -> Result<u8> {
        match self {
            Self::Inspect { against, application } => {
                let inspection = firepot.inspect(&application.into(), against.as_deref())?;
                show(json, &inspection, || bars::inspection(&inspection))
            }
        }
    }
}
