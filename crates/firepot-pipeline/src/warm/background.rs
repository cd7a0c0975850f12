//! Training after a run has ended, in a process of its own, so that no run waits for it.

use std::ops::RangeInclusive;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use firepot_content::Digest;
use firepot_image::{
    Base, ClassCacheLayer, Component, Contents, Image, ImageJvm, Registries, RuntimeTier,
};
use firepot_report::{interrupt, note};
use firepot_runtime::probe;
use firepot_spark::{Runtime, Submission, Warming};
use firepot_warm::{Jvm, Site, Slot};
use firepot_yarn::container_slot;
use serde::{Deserialize, Serialize};

use super::WarmStart;
use crate::Firepot;
use crate::image::ImagePlan;

/// The hidden command that passes its argument to [`Firepot::train`].
pub const TRAIN_COMMAND: &str = "train-class-caches";

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Order {
    spark_home: PathBuf,
    place: Place,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Place {
    Here {
        java_home: PathBuf,
    },
    Container {
        java_home: PathBuf,
        key: Digest,
    },
    Image {
        base: String,
        platform: String,
        plain_http: Vec<String>,
        java: RangeInclusive<u32>,
        without: Vec<String>,
    },
}

impl Order {
    pub fn here(java_home: &Path, spark: &Runtime) -> Result<Self> {
        Ok(Self {
            spark_home: spark.home.clone(),
            place: Place::Here { java_home: java_home.to_owned() },
        })
    }

    pub fn image(jvm: &ImageJvm, plan: &ImagePlan, tier: &RuntimeTier) -> Result<Self> {
        let place = Place::Image {
            base: plan.bases[0].name.clone(),
            platform: jvm.platform().to_owned(),
            plain_http: plan.registries.plain_http.clone(),
            java: tier.java.clone(),
            without: tier.without.iter().map(|component| component.name.to_owned()).collect(),
        };
        Ok(Self { spark_home: tier.spark.home.clone(), place })
    }
}

impl Firepot {
    pub(super) fn order_for_containers(&self, submission: &Submission) -> Result<Order> {
        let (slot, jvm) = container_slot(submission, &self.cache)?;
        let place = Place::Container { java_home: jvm.home, key: slot.key };
        Ok(Order { spark_home: submission.runtime.home.clone(), place })
    }

    /// Returns at once.
    pub(crate) fn train_later(&self, warm: &WarmStart) {
        let start = || {
            let mut command = Command::new("nice");
            command
                .arg(std::env::current_exe()?)
                .arg(TRAIN_COMMAND)
                .arg(serde_json::to_string(&warm.orders)?);
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            anyhow::Ok(command.process_group(0).spawn()?)
        };
        let is_wanted = !warm.orders.is_empty() && !interrupt::requested();
        if is_wanted
            && !self.cache.is_locked(TRAIN_COMMAND)
            && let Ok(child) = start()
        {
            note(format!(
                "training a class cache in the background (process {}), so that later runs start sooner",
                child.id()
            ));
        }
    }

    pub fn train(&self, orders: &str) -> Result<()> {
        let _alone = self.cache.lock(TRAIN_COMMAND)?;
        let orders: Vec<Order> = serde_json::from_str(orders)?;
        // One that fails keeps none of the others from being trained.
        Vec::from_iter(orders.into_iter().map(|order| self.carry_out(order))).into_iter().collect()
    }

    fn carry_out(&self, Order { spark_home, place }: Order) -> Result<()> {
        let (spark, cache) = (probe(&spark_home)?, &self.cache);
        match place {
            Place::Here { java_home } => {
                let jvm = Jvm::at(&java_home)?;
                let slot = Slot::for_this_machine(&jvm, &spark, cache)?;
                slot.obtain(Warming::Train, |_| Ok(Site::on_this_machine(&jvm, &spark)))?;
            }
            Place::Container { java_home, key } => {
                let lay_out =
                    |folder: &Path| Site::as_a_container(&Jvm::at(&java_home)?, &spark, folder);
                Slot::new(key, cache).obtain(Warming::Train, lay_out)?;
            }
            Place::Image { base, platform, plain_http, java, without } => {
                let mut registries = Registries::default();
                registries.plain_http = plain_http;
                let bases = [Base::open(&base, &platform, &registries, cache)?];
                let without = without
                    .iter()
                    .map(|name| Component::named(name))
                    .collect::<Result<Vec<_>>>()?;
                let tier =
                    RuntimeTier { spark: &spark, without: &without, java, python: Vec::new() };
                let train = |jvm: &ImageJvm| {
                    let trained = Slot::new(jvm.key.clone(), cache)
                        .obtain(Warming::Train, |root| jvm.lay_out(root))?;
                    trained.map(|path| ClassCacheLayer::of(&path, cache)).transpose()
                };
                // This also compresses its layer, which the next run then has only to push.
                Image::build(&bases, &Contents::of_runtime(tier), Some(&train), cache)?;
            }
        }
        Ok(())
    }
}
