//! The command line of `inspect`, `sbom` and `scan`.

use anyhow::Result;
use clap::Subcommand;
use firepot_pipeline::Firepot;

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub fn execute(self, _: &Firepot, _: bool) -> Result<u8> {
        match self {}
    }
}
