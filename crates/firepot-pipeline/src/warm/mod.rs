//! Warm start: giving each of a job's JVMs its class cache. Whatever goes wrong costs only that.

mod background;
mod command;
mod here;
mod image;
mod python;

use std::path::{Path, PathBuf};

use anyhow::Result;
use background::Order;
pub use background::TRAIN_COMMAND;
pub use command::Warmed;
use firepot_report::{causes, note};
use firepot_spark::{
    ClusterManager, Environment, Language, Master, Settings, Submission, Warming, Warmth,
};
use firepot_warm::{WARM_START_KEY, WARM_START_VARIABLE, is_warm_start_on};

use crate::{Destination, Firepot};

/// One command's dealings with class caches.
#[derive(Default)]
pub(crate) struct WarmStart {
    pub is_on: bool,
    pub warming: Warming,
    /// The project whose `firepot.lock` pins an image's cache, where no repository does.
    lock_folder: Option<PathBuf>,
    /// The minor version of the Python in the job's environment.
    pub python: Option<u64>,
    /// Each kind of JVM, and how it starts.
    pub found: Vec<(String, Warmth)>,
    /// Trainings for after the run.
    orders: Vec<Order>,
    is_submit: bool,
}

impl WarmStart {
    pub fn of(settings: &Settings, environment: &Environment) -> Result<Self> {
        Ok(Self { is_on: is_warm_start_on(settings, environment, true)?, ..Self::default() })
    }

    /// For `firepot image`.
    pub fn prepare_for(&mut self, destination: &Destination, project: &Path) {
        self.warming = Warming::Train;
        self.lock_folder =
            (!matches!(destination, Destination::Registry)).then(|| project.to_owned());
    }

    /// `submit` takes a class cache only when asked to, and never trains one.
    pub fn for_submit(settings: &Settings, environment: &Environment) -> Result<Self> {
        let is_on = is_warm_start_on(settings, environment, false)?;
        Ok(Self { warming: Warming::Use, is_submit: true, is_on, ..Self::default() })
    }

    fn record(
        &mut self,
        place: &str,
        warmth: Result<Warmth>,
        order: impl FnOnce() -> Result<Order>,
    ) {
        let warmth = warmth.unwrap_or_else(|error| Warmth::Cold(causes(&error).join(": ")));
        match &warmth {
            Warmth::Untrained if self.is_submit => {
                note(format!("there is no class cache for {place} yet; `firepot warm` trains one"))
            }
            Warmth::Untrained => self.orders.extend(order().ok()),
            Warmth::Cold(reason) if self.warming == Warming::Train => {
                note(format!("no class cache for {place}, since {reason}"))
            }
            _ => {}
        }
        self.found.push((place.to_owned(), warmth));
    }
}

impl Firepot {
    /// For the JVMs that the manager starts. Pods have their class cache in the image.
    pub(crate) fn warm_cluster(
        &self,
        manager: &dyn ClusterManager,
        submission: &mut Submission,
        warm: &mut WarmStart,
    ) {
        match submission.master {
            Master::Kubernetes if submission.settings.get(WARM_START_KEY) == Some("false") => {
                for role in ["kubernetes.driverEnv", "executorEnv"] {
                    submission
                        .settings
                        .derive(&format!("spark.{role}.{WARM_START_VARIABLE}"), "false");
                }
            }
            Master::Yarn if warm.is_on => {
                if submission.app.language == Language::Python {
                    let _ = self.ship_compiled_pyspark(submission, warm.python);
                }
                let warmth = manager.warm(submission, warm.warming);
                warm.record("YARN's containers", warmth, || self.order_for_containers(submission));
            }
            Master::Standalone if warm.is_on => self.warm_workers(submission, warm),
            _ => {}
        }
    }
}
