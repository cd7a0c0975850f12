//! The facts for firepot-check's `cluster` rules.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use firepot_check::Finding;
use firepot_check::cluster::{self, Answers, Image, ImageFiles, YarnFacts};
use firepot_content::Digest;
use firepot_image::{Base, Reference, Registries};
use firepot_spark::{Environment, Master, Settings, Submission};

use super::{Candidate, Occasion};
use crate::pods::PodImage;

pub(super) fn check(candidate: &Candidate) -> Result<Vec<Finding>> {
    let submission = candidate.subject.submission;
    let patience = match candidate.occasion {
        Occasion::Check => Some(Duration::from_secs(5)),
        Occasion::Run => Some(Duration::from_secs(2)),
        Occasion::Submit => None,
    };
    let inquiry = Inquiry { submission, deadline: patience.map(|time| Instant::now() + time) };
    Ok(match submission.master {
        Master::Yarn if patience.is_some() => on_yarn(&inquiry),
        Master::Kubernetes => on_kubernetes(candidate, &inquiry),
        _ => Vec::new(),
    })
}

struct Inquiry<'a> {
    submission: &'a Submission,
    /// `None` if nothing is to be asked.
    deadline: Option<Instant>,
}

impl Inquiry<'_> {
    /// Asks at once, and returns the means to wait for the answer. A thread that is still waiting
    /// at the deadline is left behind, since not every client can be told to give up.
    fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Settings, &Environment) -> Result<T> + Send + 'static,
    ) -> impl FnOnce() -> Option<T> {
        let (deadline, (sender, receiver)) = (self.deadline, mpsc::channel());
        if deadline.is_some() {
            let Submission { settings, environment, .. } = self.submission;
            let (settings, environment) = (settings.clone(), environment.clone());
            thread::spawn(move || drop(sender.send(question(&settings, &environment))));
        }
        move || {
            receiver.recv_timeout(deadline?.saturating_duration_since(Instant::now())).ok()?.ok()
        }
    }
}

fn on_yarn(inquiry: &Inquiry) -> Vec<Finding> {
    let largest = inquiry.ask(firepot_yarn::largest_container);
    let scheduler = inquiry.ask(firepot_yarn::scheduler);
    let facts = YarnFacts {
        obeys_queue: firepot_yarn::obeys_queue(&inquiry.submission.environment),
        largest: largest(),
        scheduler: scheduler().unwrap_or_default(),
    };
    cluster::check_yarn(inquiry.submission, &facts)
}

fn on_kubernetes(candidate: &Candidate, inquiry: &Inquiry) -> Vec<Finding> {
    let (submission, cache) = (inquiry.submission, candidate.subject.cache);
    let questions = inquiry.deadline.map(|_| cluster::questions(submission)).unwrap_or_default();
    let asked = questions.clone();
    let replies = inquiry.ask(move |settings, environment| {
        firepot_kubernetes::ask_all(settings, environment, &asked)
    });
    let planned = candidate.project.and_then(|project| project.image.as_ref());
    let names = match planned {
        Some(PodImage::Built(_)) => Vec::new(),
        Some(PodImage::Fixed { reference: Some(name), .. }) => vec![&**name],
        _ => cluster::image_names(submission),
    };
    let lookups = Vec::from_iter(names.iter().filter_map(|name| {
        let mut reference: Reference = name.parse().ok()?;
        let tag = reference.tag.take().unwrap_or_else(|| "latest".to_owned());
        reference.tag = reference.digest.is_none().then_some(tag);
        Some((
            reference.to_string(),
            inquiry.ask(move |_, _| Registries::default().look_up(&reference)),
        ))
    }));
    let images = Vec::from_iter(lookups.into_iter().map(|(name, answer)| {
        let (answer, memo) = (answer(), Digest::of_key(&("first digest of a tag", &name)));
        let digest = answer.clone().flatten().map(|digest| digest.oci());
        let first = digest.as_ref().map(|now| {
            cache.recall(&memo).unwrap_or_else(|| {
                cache.remember(&memo, now);
                now.clone()
            })
        });
        Image { name, is_missing: answer == Some(None), has_moved: first != digest, digest }
    }));
    let answers = Answers::new(questions, replies().unwrap_or_default());

    let may_pull = planned.is_none()
        && candidate.occasion == Occasion::Check
        && cluster::needs_image_files(submission);
    let pulled =
        images.first().filter(|image| may_pull && image.digest.is_some()).and_then(|image| {
            Base::open(&image.name, "linux/amd64", &Registries::default(), cache).ok()
        });
    let base = planned.and_then(PodImage::base).or(pulled.as_ref());
    let has = |path: &str| is_added(path, candidate) || base.is_none_or(|base| base.may_have(path));
    let files = base.map(|base| ImageFiles {
        has: &has,
        working_folder: base.working_folder(),
        home: base.home(),
    });
    cluster::check_kubernetes(submission, &answers, &images, files.as_ref())
}

/// Whether an image that firepot builds may get the path from the tiers above its base.
fn is_added(path: &str, candidate: &Candidate) -> bool {
    candidate.project.is_some_and(|project| {
        let Some(PodImage::Built(plan)) = &project.image else { return false };
        let has_no_spark = plan.bases.iter().any(|base| !base.may_have("/opt/spark"));
        path.starts_with("/opt/firepot/")
            || path.starts_with("/opt/spark/") && has_no_spark
            || project.config.file.platform.files.keys().any(|place| path.starts_with(place))
    })
}
