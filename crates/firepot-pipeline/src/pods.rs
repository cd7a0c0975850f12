//! What pods start from: an image that firepot builds, or a fixed one with the code in a store.

use anyhow::Result;
use firepot_image::{Base, Registries};
use firepot_kubernetes::{FORWARD_KEY, STORE_KEY};
use firepot_report::{causes, note, refuse, warn};
use firepot_spark::{DeployMode, Settings, Submission};

use crate::config::Config;
use crate::config_file::Delivery;
use crate::image::ImagePlan;
use crate::prepare::Prepared;
use crate::{Firepot, Request};

pub(crate) const IMAGE_KEY: &str = "spark.kubernetes.container.image";
pub(crate) const S3_ARTIFACT: &str = "hadoop-aws";

pub(crate) enum PodImage {
    Built(ImagePlan),
    Fixed {
        /// Unless Spark's settings name it already.
        reference: Option<String>,
        /// `None` if this machine cannot pull it.
        base: Option<Box<Base>>,
    },
}

impl PodImage {
    pub fn base(&self) -> Option<&Base> {
        match self {
            Self::Built(plan) => plan.bases.first(),
            Self::Fixed { base, .. } => base.as_deref(),
        }
    }
}

/// For the driver and the executors alike.
pub(crate) fn use_image(settings: &mut Settings, reference: String) {
    for role in ["driver", "executor"] {
        settings.remove(&format!("spark.kubernetes.{role}.container.image"));
    }
    settings.derive(IMAGE_KEY, reference);
}

impl Firepot {
    /// `None` if the image is a fixed one, and nothing names it.
    pub(crate) fn plan_pods(
        &self,
        request: &Request,
        config: &Config,
        settings: &Settings,
    ) -> Result<Option<PodImage>> {
        if config.delivery == Delivery::Image {
            return Ok(Some(PodImage::Built(self.plan_image(request, config, settings)?)));
        }
        let is_client = settings.get("spark.submit.deployMode") == Some("client");
        let role = if is_client { "executor" } else { "driver" };
        let of_role = settings.get(&format!("spark.kubernetes.{role}.container.image"));
        let in_settings = of_role.or(settings.get(IMAGE_KEY));
        // `image.base` comes last, since it may be what the fixed image itself is built on.
        let reference = request.image.base.clone().or(config
            .image
            .base
            .clone()
            .filter(|_| in_settings.is_none()));
        let Some(name) = reference.as_deref().or(in_settings) else { return Ok(None) };
        let platforms = request.image.platforms.iter().chain(&config.image.platforms);
        let platform = platforms.chain(&config.runtime.platform).next();
        let mut registries = Registries::default();
        if request.image.plain_http || config.image.plain_http == Some(true) {
            registries.plain_http.extend(name.split('/').next().map(String::from));
        }
        let base =
            Base::open(name, platform.map_or("linux/amd64", |text| text), &registries, &self.cache);
        let base = base.inspect_err(|error| {
            warn(format!(
                "{}; taking it that the image has this machine's Spark and can read the store",
                causes(error).join(": ")
            ))
        });
        if let Ok(base) = &base
            && base.spark(&self.cache)?.is_none()
        {
            refuse!("{name} has no Spark, and with `delivery = \"store\"` it runs as it is"; "name a Spark image, such as one from `firepot image --tier platform`");
        }
        Ok(Some(PodImage::Fixed { reference, base: base.ok().map(Box::new) }))
    }

    /// Packs the code for the store, once the image is known to be able to run it from there.
    pub(crate) fn pack_for_fixed_image(&self, prepared: &mut Prepared) -> Result<()> {
        if let Some(PodImage::Fixed { reference: Some(reference), .. }) = &prepared.image {
            use_image(&mut prepared.submission.settings, reference.clone());
        }
        check_store(&prepared.submission, prepared.base())?;
        self.pack_python(prepared)?;
        prepared.use_fixed_images_python()
    }
}

fn check_store(submission: &Submission, image: Option<&Base>) -> Result<()> {
    let Submission { settings, environment, deploy_mode, .. } = submission;
    let store = settings.get(STORE_KEY);
    if store.is_none() && *deploy_mode == DeployMode::Cluster {
        refuse!("`delivery` is \"store\", but no store is named"; "set {STORE_KEY} to an s3a: or hdfs: URL that the pods can read");
    }
    if !store.is_some_and(|store| store.starts_with("s3a:")) {
        return Ok(());
    }
    let is_set = |parts: &[&str]| {
        settings.iter().any(|(key, _)| parts.iter().any(|part| key.contains(part)))
    };
    // Either may lead to jars that firepot cannot see or recognise.
    if let Some(image) = image.filter(|image| !image.holds(S3_ARTIFACT))
        && !is_set(&[".extraClassPath", ".fs.s3a.impl"])
    {
        refuse!(
            "{} cannot read the store, since it has no {S3_ARTIFACT}", image.name;
            "set `connectors = [\"s3\"]`, and run on the image that `firepot image --tier platform --push REPOSITORY` builds"
        );
    }
    let ways = [FORWARD_KEY, ".access.key", ".credentials.provider", ".AWS_", ".podTemplateFile"];
    if environment.get("AWS_ACCESS_KEY_ID").is_some() && !is_set(&ways) {
        note(format!(
            "the pods get none of this machine's AWS_* variables; if they have no role of their own, set {FORWARD_KEY}=true"
        ));
    }
    Ok(())
}
