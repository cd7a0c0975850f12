//! The command line of `rebase`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use firepot_pipeline::{Destination, Firepot, RebaseRequest};

use crate::commands::show;
use crate::terminal::show_summary;

#[derive(Subcommand)]
pub enum Command {
    /// Move an image that firepot built onto a patched base, with no source and no rebuild
    #[command(
        after_help = "Example:\n  firepot rebase registry.example.com/etl:1.4 --base debian:13-slim"
    )]
    Rebase {
        /// A reference, or oci:FOLDER[:TAG]
        image: String,
        /// The image to move it onto
        #[arg(long, value_name = "REF")]
        base: String,
        /// Where to push; by default the image's repository, with a tag derived from the content
        #[arg(long, value_name = "REF", conflicts_with_all = ["output", "load"])]
        push: Option<String>,
        /// Write an OCI layout, or with .tar an archive for `docker load`, instead of pushing
        #[arg(short, long, value_name = "DIR_OR_TAR", conflicts_with = "load")]
        output: Option<PathBuf>,
        /// Load the image into Docker or Podman instead of pushing
        #[arg(long)]
        load: bool,
        /// The base that it is on, if firepot asks for it
        #[arg(long, value_name = "REF")]
        old_base: Option<String>,
        /// Move an existing tag, or push to `latest`
        #[arg(long)]
        force: bool,
        /// Reach the image's registry, and that of --push, without TLS
        #[arg(long)]
        plain_http: bool,
    },
}

impl Command {
    pub fn execute(self, firepot: &Firepot, json: bool) -> Result<u8> {
        let Self::Rebase { image, base, push, output, load, old_base, force, plain_http } = self;
        let request = RebaseRequest { image, base, old_base, push, force, plain_http };
        let image = firepot.rebase(&request, &Destination::of(output, load))?;
        show_summary("rebased", &image.outcome);
        show(json, &image, || format!("{}\n", image.reference))
    }
}
