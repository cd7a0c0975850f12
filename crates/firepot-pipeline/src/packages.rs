//! `--packages` and `connectors`, resolved before the job leaves this machine.

use anyhow::Result;
use firepot_spark::{Submission, Wanted};

use crate::Firepot;
use crate::config::Config;
use crate::image::ImagePlan;

impl Firepot {
    pub(crate) fn add_packages(
        &self,
        _submission: &mut Submission,
        _config: &Config,
        _wanted: &Wanted,
        _image: Option<&ImagePlan>,
    ) -> Result<()> {
        Ok(())
    }
}
