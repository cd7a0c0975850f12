//! `firepot warm`, and what `inspect` says of class caches.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use firepot_content::Digest;
use firepot_image::{Contents, Image, ImageJvm};
use firepot_kubernetes::Kubernetes;
use firepot_report::{WithHint, causes, interrupt, refuse, step};
use firepot_spark::{
    ClusterManager, DeployMode, LogStream, Master, Runs, Start, Submission, Warming, Warmth,
};
use firepot_warm::{
    CONTAINER_CLASS_PATH, Delivery, FILE_NAME, READY, Slot, VISIT_PORT, turn_into_visit,
};
use firepot_yarn::Yarn;
use serde::Serialize;

use super::WarmStart;
use crate::image_contents::runtime_tier;
use crate::pods::PodImage;
use crate::prepare::{Prepared, Purpose};
use crate::{Firepot, Request};

/// For a pod that something keeps from starting.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// One kind of JVM that has its class cache now.
#[derive(Debug, Serialize)]
pub struct Warmed {
    pub place: String,
    pub trained_for: String,
}

impl Firepot {
    /// `on_cluster` trains an image's cache in a pod even where this machine could.
    pub fn warm(&self, request: &Request, on_cluster: bool) -> Result<Vec<Warmed>> {
        let mut prepared = self.prepare(request, Purpose::Shell)?;
        prepared.warm = WarmStart { warming: Warming::Insist, is_on: true, ..WarmStart::default() };
        interrupt::catch()?;
        match &prepared.image {
            Some(PodImage::Built(_)) => self.warm_image(request, &mut prepared, on_cluster)?,
            Some(PodImage::Fixed { .. }) => {
                refuse!("a fixed image runs as it is"; "build it with `firepot image --tier platform`, which gives it a class cache")
            }
            None if prepared.submission.master == Master::Yarn => {
                self.train_on_yarn(&prepared.submission)?
            }
            None => {}
        }
        self.warm_all_but_image(&mut prepared)?;
        let warmed = |(place, warmth)| match warmth {
            Warmth::InUse(trained_for) => Ok(Warmed { place, trained_for }),
            Warmth::Cold(reason) => {
                refuse!("there is no class cache for {place}, since {reason}"; "the job runs without one; docs/warm-start.md says what a cache needs")
            }
            Warmth::Untrained => unreachable!("`warm` insists on training"),
        };
        prepared.warm.found.into_iter().map(warmed).collect()
    }

    /// For `inspect`, which needs no cluster.
    pub(crate) fn look_for_class_caches(&self, prepared: &mut Prepared) {
        if let Some(PodImage::Fixed { base: Some(base), .. }) = &prepared.image {
            let warmth = match base.has_class_cache() {
                true => Warmth::InUse("its own Java".to_owned()),
                false => {
                    Warmth::Cold("a fixed image runs as it is, and this one has none".to_owned())
                }
            };
            prepared.warm.found.push(("the image".to_owned(), warmth));
        }
        if prepared.warm.is_on
            && let Err(error) = self.warm_all_but_image(prepared)
        {
            prepared
                .warm
                .found
                .push(("the job".to_owned(), Warmth::Cold(causes(&error).join(": "))));
        }
    }

    /// As `run` would.
    fn warm_all_but_image(&self, prepared: &mut Prepared) -> Result<()> {
        let Submission { settings, environment, .. } = &prepared.submission;
        if prepared.submission.master != Master::Kubernetes {
            let manager = self.manager(settings, environment)?;
            self.warm_cluster(manager.as_ref(), &mut prepared.submission, &mut prepared.warm);
        }
        if prepared.submission.deploy_mode == DeployMode::Client {
            if prepared.submission.master == Master::Kubernetes {
                self.equip_client(prepared)?;
            }
            self.choose_java(prepared)?;
        }
        Ok(())
    }

    /// Only the nodes know their JVM.
    fn train_on_yarn(&self, job: &Submission) -> Result<()> {
        let yarn = Yarn::new(&job.settings, &job.environment, &self.cache)?;
        let store =
            yarn.store_for_class_cache(job).with_hint("the job runs without a class cache")?;
        let (url, mut visit) = (store.drop_point()?, job.clone());
        let class_path = [CONTAINER_CLASS_PATH.to_owned()];
        turn_into_visit(&mut visit, &class_path, Delivery::To(url.to_string()))?;
        let scratch = self.cache.scratch()?;
        yarn.pin_for_nodes(
            job,
            &run_visit(&yarn, &mut visit, scratch.path(), |_, to| store.collect(&url, to))?,
        )
    }

    fn warm_image(
        &self,
        request: &Request,
        prepared: &mut Prepared,
        on_cluster: bool,
    ) -> Result<()> {
        let Prepared {
            image: Some(PodImage::Built(plan)),
            submission,
            wanted,
            config,
            warm,
            outcome,
            ..
        } = prepared
        else {
            anyhow::bail!("no image was planned");
        };
        let contents =
            Contents::of_runtime(runtime_tier(&submission.runtime, wanted, config, false)?);
        let missing = RefCell::new(Vec::new());
        let train_here = |jvm: &ImageJvm| {
            let slot = Slot::new(jvm.key.clone(), &self.cache);
            let has_one = jvm.name().is_err()
                || jvm.inherits()
                || jvm.pinned_in(plan.target()?, &plan.registries)?.is_some()
                || slot.find()?.is_some()
                || !on_cluster
                    && jvm.runs_here().is_ok()
                    && slot.obtain(Warming::Insist, |root| jvm.lay_out(root)).is_ok();
            if !has_one {
                let class_path = jvm.lay_out(self.cache.scratch()?.path())?.class_path;
                missing.borrow_mut().push((jvm.platform().to_owned(), jvm.key.clone(), class_path));
            }
            Ok(None)
        };
        Image::build(&plan.bases, &contents, Some(&train_here), &self.cache)?;
        for (platform, key, class_path) in missing.into_inner() {
            let train =
                |scratch: &Path| self.train_in_pod(request, &platform, &class_path, scratch);
            Slot::new(key, &self.cache).fill(train)?;
        }
        self.build_image(plan, &contents, warm, &mut outcome.shipment).map(drop)
    }

    fn train_in_pod(
        &self,
        request: &Request,
        platform: &str,
        class_path: &[String],
        scratch: &Path,
    ) -> Result<PathBuf> {
        let mut visit = self.prepare(request, Purpose::Shell)?;
        (visit.warm, visit.python, visit.requirements) = (WarmStart::default(), None, None);
        turn_into_visit(&mut visit.submission, class_path, Delivery::Served)?;
        let architecture = platform.trim_start_matches("linux/");
        visit
            .submission
            .settings
            .derive("spark.kubernetes.node.selector.kubernetes.io/arch", architecture);
        self.push_application(&mut visit)?;
        let cluster = Kubernetes::new(
            &visit.submission.settings,
            &visit.submission.environment,
            &self.cache,
        )?;
        run_visit(&cluster, &mut visit.submission, scratch, |id, to| {
            cluster.read_from_driver(id, VISIT_PORT, &mut File::create(to)?)
        })
    }
}

/// Runs the training application until its cache is ready, and has `fetch` bring that into `scratch`.
fn run_visit(
    cluster: &(impl ClusterManager + Runs),
    visit: &mut Submission,
    scratch: &Path,
    fetch: impl FnOnce(&str, &Path) -> Result<()>,
) -> Result<PathBuf> {
    let Start::Accepted(id) = cluster.start(visit)?.start else {
        refuse!("only Spark's own client can submit with these settings"; "run `firepot warm` without the one that is named above");
    };
    step(format!("training a class cache in {id}, which takes about a minute"));
    let path = scratch.join(FILE_NAME);
    let fetched = await_digest(cluster, &id).and_then(|digest| {
        fetch(&id, &path)?;
        let copy = |out: &mut dyn Write| io::copy(&mut File::open(&path)?, out).map(drop);
        ensure!(Digest::of_stream(copy)?.as_str() == digest, "the class cache arrived damaged");
        Ok(())
    });
    if !cluster.status(&id)?.state.has_ended() {
        cluster.kill(&id)?;
    }
    fetched.map(|()| path)
}

fn await_digest(runs: &dyn Runs, id: &str) -> Result<String> {
    let began = Instant::now();
    loop {
        let (status, mut log) = (runs.status(id)?, Vec::new());
        // There is no log until the driver has started.
        let _ = runs.logs(id, LogStream::Stdout, Some(4 << 10), &mut log);
        if let Some((_, rest)) = String::from_utf8_lossy(&log).split_once(READY)
            && let Some((digest, _)) = rest.split_once('\n')
        {
            return Ok(digest.to_owned());
        }
        interrupt::check()?;
        let failure = match status.state.has_ended() {
            true => Some(format!("see `firepot logs {id}`")),
            false => status.hint.filter(|_| began.elapsed() > LONGEST_WAIT),
        };
        if let Some(hint) = failure {
            refuse!("the training failed: {}", status.diagnostics; "{hint}");
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}
