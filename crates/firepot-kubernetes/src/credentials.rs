//! Lending this machine's S3 credentials to the pods, for users who ask.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use firepot_report::{refuse, warn};
use firepot_spark::{Settings, Submission};

use crate::K;
use crate::spec::Spec;

pub const FORWARD_KEY: &str = "spark.firepot.kubernetes.forwardCredentials";
pub(crate) const SECRET_SUFFIX: &str = "firepot-s3";
/// Each with its name under `fs.s3a.`. The first two are needed.
const CREDENTIALS: [(&str, &str); 3] = [
    ("AWS_ACCESS_KEY_ID", "access.key"),
    ("AWS_SECRET_ACCESS_KEY", "secret.key"),
    ("AWS_SESSION_TOKEN", "session.token"),
];
const SERVER: [(&str, &str); 2] =
    [("AWS_ENDPOINT_URL", "endpoint"), ("AWS_REGION", "endpoint.region")];

fn is_asked_for(settings: &Settings) -> Result<bool> {
    Ok(settings.boolean(FORWARD_KEY)? == Some(true))
}

/// For a submission that Spark's own client will make.
pub(crate) fn warn_if_asked_for(settings: &Settings) -> Result<()> {
    if is_asked_for(settings)? {
        warn(format!(
            "Spark's own client ignores {FORWARD_KEY}; name a Secret in {K}.driver.secretKeyRef.* and {K}.executor.secretKeyRef.*"
        ));
    }
    Ok(())
}

fn check_variables(submission: &Submission) -> Result<()> {
    match CREDENTIALS[..2].iter().find(|(name, _)| submission.environment.get(name).is_none()) {
        Some((name, _)) => {
            refuse!("{FORWARD_KEY} is set, but {name} is not"; "export it, or remove the setting")
        }
        None => Ok(()),
    }
}

fn copy_variables(variables: &[(&str, &str)], from: &Submission, settings: &mut Settings) {
    for (variable, name) in variables {
        if let Some(value) = from.environment.get(variable) {
            settings.derive_if_unset(&format!("spark.hadoop.fs.s3a.{name}"), value);
        }
    }
}

/// Only where they name a server other than Amazon's, whose buckets may be in any region.
fn copy_server(from: &Submission, settings: &mut Settings) {
    if from.environment.get(SERVER[0].0).is_some() {
        copy_variables(&SERVER, from, settings);
    }
}

/// A driver on this machine tells its executors its settings itself, with no object in between.
pub(crate) fn forward_through_driver(submission: &mut Submission) -> Result<()> {
    if is_asked_for(&submission.settings)? {
        check_variables(submission)?;
        let mut settings = submission.settings.clone();
        copy_variables(&CREDENTIALS, submission, &mut settings);
        copy_server(submission, &mut settings);
        submission.settings = settings;
    }
    Ok(())
}

impl Spec<'_> {
    pub fn add_forwarded_credentials(&mut self) -> Result<()> {
        if !is_asked_for(&self.settings)? {
            return Ok(());
        }
        check_variables(self.submission)?;
        let environment = &self.submission.environment;
        let data = Vec::from_iter(CREDENTIALS.iter().filter_map(|(name, _)| {
            Some((name.to_string(), BASE64_STANDARD.encode(environment.get(name)?)))
        }));
        let secret = self.add_data("Secret", self.name(SECRET_SUFFIX), data.clone());
        for (name, _) in data {
            self.add_secret_variable(&name, &secret, &name);
            self.settings
                .derive(&format!("{K}.executor.secretKeyRef.{name}"), format!("{secret}:{name}"));
        }
        copy_server(self.submission, &mut self.settings);
        Ok(())
    }
}
