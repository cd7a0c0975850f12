//! The command line of `inspect`, `sbom` and `scan`.

mod bars;
mod findings;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, Subcommand};
use firepot_pipeline::Firepot;
use firepot_pipeline::inventory::Severity;
use firepot_report::{count, step, warn};
use serde_json::json;

use crate::arguments::Application;
use crate::commands::show;
use crate::terminal::print_result;

/// Here `PATH` may be an image too.
fn with_images(argument: Arg) -> Arg {
    let help = "A project folder, a .jar, a .py file, an image's reference, or oci:FOLDER[:TAG]";
    if argument.get_id() == "path" { argument.help(help) } else { argument }
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the tiers, sizes and largest items of an application or an image
    #[command(
        mut_args(with_images),
        after_help = "Examples:\n  firepot inspect --target prod\n  firepot inspect --against registry.example.com/etl:v1"
    )]
    Inspect {
        /// Tell which files cause which uploads since this image, project or saved --json file
        #[arg(long, value_name = "OTHER")]
        against: Option<PathBuf>,
        #[command(flatten)]
        application: Application,
    },
    /// Print the packages of an application or an image, as CycloneDX JSON
    #[command(
        mut_args(with_images),
        after_help = "Examples:\n  firepot sbom --target prod > sbom.cdx.json\n  firepot sbom registry.example.com/etl:v1 --attach"
    )]
    Sbom {
        /// Attach it to the pushed image as an OCI referrer, and print the referrer's reference
        #[arg(long)]
        attach: bool,
        #[command(flatten)]
        application: Application,
    },
    /// Find known vulnerabilities with grype, and group them by tier
    #[command(
        mut_args(with_images),
        after_help = "Example:\n  firepot scan registry.example.com/etl:v1 --fail-on high"
    )]
    Scan {
        /// Exit with 1 on a finding this severe: critical, high, medium, low, negligible or unknown
        #[arg(long, value_name = "SEVERITY")]
        fail_on: Option<Severity>,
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
            Self::Sbom { attach, application } => {
                let sbom = firepot.sbom(&application.into(), attach)?;
                warn_of("the SBOM lacks", &sbom.gaps);
                match sbom.attached {
                    Some(reference) => {
                        show(json, &json!({ "reference": reference }), || format!("{reference}\n"))
                    }
                    None => Ok(print_result(&sbom.document).map(|()| 0)?),
                }
            }
            Self::Scan { fail_on, application } => {
                let scan = firepot.scan(&application.into())?;
                warn_of("the scan lacks", &scan.gaps);
                show(json, &scan, || findings::scan(&scan))?;
                let failing = fail_on.map(|least| (least, scan.count_from(least)));
                if let Some((least, number)) = failing {
                    step(format!("{} rated {least} or worse", count(number, "finding")));
                }
                Ok(u8::from(failing.is_some_and(|(_, number)| number > 0)))
            }
        }
    }
}

fn warn_of(lead: &str, gaps: &[String]) {
    gaps.iter().for_each(|gap| warn(format!("{lead} {}", gap.replace(char::is_control, " "))));
}
