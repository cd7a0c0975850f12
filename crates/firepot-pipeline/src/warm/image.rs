//! The class cache of an image: the one that is pinned, else this machine's, which is pinned then.

use std::cell::RefCell;
use std::path::Path;

use anyhow::Result;
use firepot_content::Cache;
use firepot_environment::{LOCK_NAME, lock_class_cache, locked_class_cache};
use firepot_image::{ClassCacheLayer, Contents, Image, ImageJvm};
use firepot_report::{note, warn};
use firepot_spark::{Shipment, Warming, Warmth};
use firepot_warm::Slot;

use super::WarmStart;
use super::background::Order;
use crate::Firepot;
use crate::image::ImagePlan;

impl Firepot {
    /// With a class cache, if `warm` is on. Pinning one counts towards `shipment`.
    pub(crate) fn build_image(
        &self,
        plan: &ImagePlan,
        contents: &Contents,
        warm: &mut WarmStart,
        shipment: &mut Shipment,
    ) -> Result<Image> {
        let (cache, is_on) = (&self.cache, warm.is_on);
        let search = RefCell::new(Search { cache, plan, warm, shipment });
        let class_cache = |jvm: &ImageJvm| search.borrow_mut().layer_for(jvm, contents);
        Image::build(&plan.bases, contents, is_on.then_some(&class_cache), cache)
    }
}

struct Search<'a> {
    cache: &'a Cache,
    plan: &'a ImagePlan,
    warm: &'a mut WarmStart,
    shipment: &'a mut Shipment,
}

impl Search<'_> {
    /// Only a failure to read or write a pin is an error, since that could change the digest.
    fn layer_for(
        &mut self,
        jvm: &ImageJvm,
        contents: &Contents,
    ) -> Result<Option<ClassCacheLayer>> {
        let (plan, warming) = (self.plan, self.warm.warming);
        let repository = match self.warm.lock_folder {
            Some(_) => None,
            None if warming == Warming::Look => plan.target.as_ref(),
            None => Some(plan.target()?),
        };
        let (mut layer, mut warmth) = (None, jvm.name().map(Warmth::InUse));
        if warmth.is_ok() && !jvm.inherits() {
            layer = repository.map_or(Ok(None), |to| jvm.pinned_in(to, &plan.registries))?;
        }
        if warmth.is_ok() && !jvm.inherits() && layer.is_none() {
            let slot = Slot::new(jvm.key.clone(), self.cache);
            let own = slot.find().and_then(|found| match found {
                Some(path) => Ok(Some(path)),
                None => {
                    jvm.runs_here().and_then(|()| slot.obtain(warming, |root| jvm.lay_out(root)))
                }
            });
            match own {
                Ok(Some(path)) => layer = Some(self.pin(jvm, &path)?),
                Ok(None) => warmth = Ok(Warmth::Untrained),
                Err(error) => warmth = Err(error),
            }
        }
        let place = format!("the image for {}", jvm.platform());
        self.warm.record(&place, warmth, || Order::image(jvm, plan, &contents.runtime));
        Ok(layer)
    }

    fn pin(&mut self, jvm: &ImageJvm, class_cache: &Path) -> Result<ClassCacheLayer> {
        let (layer, cache) = (ClassCacheLayer::of(class_cache, self.cache)?, self.cache);
        if self.warm.warming == Warming::Look {
            return Ok(layer);
        } else if let Some(folder) = &self.warm.lock_folder {
            let (own, locked) = (layer.digest(cache)?, locked_class_cache(folder, &jvm.key)?);
            if locked.as_ref() != Some(&own) {
                lock_class_cache(folder, &jvm.key, &own, cache)?;
                match locked {
                    None => note(format!("pinned the class cache in {LOCK_NAME}")),
                    Some(_) => warn(format!(
                        "the class cache that {LOCK_NAME} pinned is not on this machine, so the image has \
                         another, and a new digest; with --push, machines share one"
                    )),
                }
            }
            return Ok(layer);
        }
        let (layer, shipment) = jvm.pin_in(layer, self.plan.target()?, &self.plan.registries)?;
        *self.shipment += shipment;
        Ok(layer)
    }
}
