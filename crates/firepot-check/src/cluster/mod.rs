//! Rules on what a cluster and a registry have and allow. What they did not answer proves nothing.

mod admission;
mod answers;
mod demand;
mod image_files;
mod images;
mod mounts;
mod nodes;
mod references;
mod roles;
mod yarn;

pub use answers::{Answers, Question};
use firepot_spark::{DeployMode, Submission};
pub use image_files::{ImageFiles, needs_image_files};
pub use images::{Image, image_names};
pub(crate) use mounts::is_mounted;
pub use yarn::{YarnFacts, check_yarn};

use crate::Finding;

pub(crate) const CODES: &[&str] = &[
    "container-too-large",
    "missing-image",
    "missing-object",
    "missing-role",
    "moving-tag",
    "no-ivy-home",
    "no-node-fits",
    "not-in-image",
    "overwritten-in-image",
    "pod-refused",
    "unusable-queue",
];

const K: &str = "spark.kubernetes";

/// What to ask the API server: all that the rules look for when they have no answers.
pub fn questions(submission: &Submission) -> Vec<Question> {
    let answers = Answers::default();
    check_namespace(&Pods { submission, answers: &answers });
    answers.into_unanswered()
}

/// `images` are those that run as they are, and `files` are the driver's.
pub fn check_kubernetes(
    submission: &Submission,
    answers: &Answers,
    images: &[Image],
    files: Option<&ImageFiles>,
) -> Vec<Finding> {
    let pods = Pods { submission, answers };
    let mut findings = check_namespace(&pods);
    findings.extend(images.iter().filter_map(|image| images::check(&pods, image)));
    findings.extend(image_files::check(submission, images.first(), files));
    findings
}

fn check_namespace(pods: &Pods) -> Vec<Finding> {
    if let Some(finding) = admission::missing_namespace(pods) {
        return vec![finding];
    }
    let mut findings =
        [admission::check(pods), references::check(pods), roles::check(pods)].concat();
    // The driver and its executors often lack the same thing.
    let mut seen = std::collections::HashSet::new();
    findings.extend(nodes::check(pods));
    findings.retain(|finding| seen.insert(finding.message.clone()));
    findings
}

/// A submission to Kubernetes, with what the cluster said.
struct Pods<'a> {
    submission: &'a Submission,
    answers: &'a Answers,
}

impl<'a> Pods<'a> {
    /// A setting under `spark.kubernetes.`.
    fn get(&self, name: &str) -> Option<&'a str> {
        self.submission.settings.get(&format!("{K}.{name}"))
    }

    fn namespace(&self) -> &'a str {
        self.get("namespace").unwrap_or("default")
    }

    /// Those that run in pods.
    fn roles(&self) -> &'static [&'static str] {
        match self.submission.deploy_mode {
            DeployMode::Cluster => &["driver", "executor"],
            DeployMode::Client => &["executor"],
        }
    }

    /// Then the pod may be unlike what the settings say.
    fn has_template(&self, role: &str) -> bool {
        self.get(&format!("{role}.podTemplateFile")).is_some()
            || self.get(&format!("{role}.pod.featureSteps")).is_some()
    }

    /// `None` if a template may name it.
    fn account(&self, role: &str) -> Option<&'a str> {
        let of = |role| self.get(&format!("authenticate.{role}.serviceAccountName"));
        let is_templates = self.has_template(role) && (role != "driver" || of(role).is_none());
        of(role).or(of("driver")).or(Some("default")).filter(|_| !is_templates)
    }
}
