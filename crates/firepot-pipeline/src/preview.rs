//! `firepot run --dry-run`: what a run would use and send.

use anyhow::Result;
use firepot_spark::{Master, Preview, redact};
use serde::Serialize;

use crate::outcome::AppSummary;
use crate::pods::PodImage;
use crate::prepare::Purpose;
use crate::{Firepot, Request};

#[derive(Debug, Serialize)]
pub struct DryRun {
    pub app: Option<AppSummary>,
    pub settings: Vec<ShownSetting>,
    #[serde(flatten)]
    pub preview: Preview,
}

#[derive(Debug, Serialize)]
pub struct ShownSetting {
    pub key: String,
    /// Hidden if it looks secret.
    pub value: String,
    pub origin: String,
}

impl Firepot {
    /// Builds, and reads the cluster's files, but writes nothing there.
    pub fn dry_run(&self, request: &Request) -> Result<DryRun> {
        let mut prepared = self.prepare(request, Purpose::Cluster)?;
        let mut layers = Vec::new();
        if matches!(prepared.image, Some(PodImage::Built(_))) {
            let (image, plan) = self.application_image(&mut prepared, true)?;
            layers = image.preview(plan.target()?, &plan.registries)?;
        } else if prepared.submission.master != Master::Local {
            self.pack_for_cluster(&mut prepared)?;
        }
        self.unpack_environment(&mut prepared, false)?;
        let submission = &mut prepared.submission;
        let manager = self.manager(&submission.settings, &submission.environment)?;
        self.warm_cluster(manager.as_ref(), submission, &mut prepared.warm);
        let mut preview = manager.preview(submission)?;
        preview.uploads.splice(..0, layers);
        let all = submission.settings.iter().chain(submission.file_lists.iter());
        let shown = all.map(|(key, setting)| ShownSetting {
            key: key.to_owned(),
            value: redact(key, &setting.value).to_owned(),
            origin: setting.origin.to_string(),
        });
        let mut settings: Vec<ShownSetting> = shown.collect();
        settings.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(DryRun { app: prepared.outcome.app, settings, preview })
    }
}
