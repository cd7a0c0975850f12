//! `firepot image`, and the image of a run on Kubernetes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_environment::{Choices, Requirements};
use firepot_image::{ApplicationTier, Base, Contents, DEFAULT_BASE, Image, Reference, Registries};
use firepot_kubernetes::STORE_KEY;
use firepot_packages::Connector;
use firepot_python::ROOT_VARIABLE;
use firepot_report::WithHint;
use firepot_runtime::fitting_pythons;
use firepot_spark::{App, DeployMode, Language, Settings, Submission, Wanted, safe_file_name};
use serde::Serialize;

use crate::config::Config;
use crate::image_contents::{created, labels, platform_tier, runtime_tier};
use crate::outcome::{Outcome, Phase};
use crate::pods::{IMAGE_KEY, PodImage, use_image};
use crate::prepare::{Prepared, Purpose};
use crate::warm::WarmStart;
use crate::{Firepot, Request};

/// From the command line; each beats `image` in `firepot.toml`.
#[derive(Clone, Debug, Default)]
pub struct ImageOptions {
    pub base: Option<String>,
    pub push: Option<String>,
    pub platforms: Vec<String>,
    /// Move an existing tag, or use `latest`.
    pub force: bool,
    pub plain_http: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Base,
    Platform,
    Application,
}

pub enum Destination {
    Registry,
    Path(PathBuf),
    Daemon,
}

impl Destination {
    /// From `--output` and `--load`.
    pub fn of(output: Option<PathBuf>, load: bool) -> Self {
        output.map_or(if load { Self::Daemon } else { Self::Registry }, Self::Path)
    }
}

#[derive(Debug, Serialize)]
pub struct BuiltImage {
    /// With its digest.
    pub reference: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// Where an image comes from and goes to.
pub(crate) struct ImagePlan {
    pub bases: Vec<Base>,
    pub target: Option<Reference>,
    pub registries: Registries,
    pub force: bool,
}

impl Firepot {
    pub fn image(
        &self,
        request: &Request,
        tier: Tier,
        destination: &Destination,
    ) -> Result<BuiltImage> {
        let (image, plan, name, outcome) = if tier == Tier::Application {
            let mut prepared = self.prepare(request, Purpose::Image)?;
            prepared.warm.prepare_for(destination, &prepared.folder);
            let (image, plan) = self.application_image(&mut prepared, false)?;
            (image, plan, prepared.folder, prepared.outcome)
        } else {
            self.shared_image(request, tier, destination)?
        };
        self.deliver_image(&image, &plan, &name, destination, outcome)
    }

    /// `name` is what it is called if it has no repository.
    pub(crate) fn deliver_image(
        &self,
        image: &Image,
        plan: &ImagePlan,
        name: &Path,
        destination: &Destination,
        mut outcome: Outcome,
    ) -> Result<BuiltImage> {
        let own =
            safe_file_name(&name.file_name().unwrap_or_default().to_string_lossy()).to_lowercase();
        let named = plan.target.clone().or_else(|| format!("localhost/{own}").parse().ok());
        let mut reference = named.map_or_else(|| "localhost/spark-application".parse(), Ok)?;
        reference.tag.get_or_insert(image.default_tag());
        match destination {
            Destination::Registry => reference = self.push(image, plan, &mut outcome)?,
            Destination::Path(path) => image.write(path, &reference, &self.cache)?,
            Destination::Daemon => image.load(&reference, &self.cache)?,
        }
        let reference = Reference { digest: Some(image.digest().clone()), ..reference }.to_string();
        outcome.end_phase(Phase::Ship);
        self.cache.sweep_if_due();
        Ok(BuiltImage { reference, outcome })
    }

    /// An image with no application, and the folder that it is named after.
    fn shared_image(
        &self,
        request: &Request,
        tier: Tier,
        destination: &Destination,
    ) -> Result<(Image, ImagePlan, PathBuf, Outcome)> {
        let mut outcome = Outcome::begin();
        let folder = request.path.canonicalize().context("cannot find the folder")?;
        let config = Config::load(&[&folder], request.target.as_deref())?;
        let (plan, mut wanted) =
            (self.plan_image(request, &config, &config.settings)?, Wanted::default());
        let spark = self.choose_spark(&mut wanted, &config, &folder, plan.bases.first())?;
        let settings = Settings::given(&config.settings, &request.options);
        // Other projects build on it, so it has a Python only if one is asked for.
        let runtime = runtime_tier(&spark, &wanted, &config, config.runtime.python.is_some())?;
        let mut contents = Contents {
            labels: labels(&folder, None),
            created: created(&config.environment)?,
            ..Contents::of_runtime(runtime)
        };
        if tier == Tier::Platform {
            contents.platform = platform_tier(&config)?;
            let (base, mut connectors) = (&plan.bases[0], Vec::new());
            for name in &config.connectors {
                if !base.loads(&Connector::named(name, &spark)?.artifact) {
                    connectors.push(name.clone());
                }
            }
            contents.platform.jars.extend(self.connector_jars(
                &connectors,
                &settings,
                &config.environment,
                &spark,
                Some((base, &config)),
            )?);
            let choices = Choices { files: Some(Vec::new()), ..config.python_choices() };
            let shared = Requirements::read(&folder, None, &choices)?;
            if !shared.is_empty() {
                let pythons = fitting_pythons(&wanted, &spark)?;
                contents.environments =
                    self.image_environments(&shared, pythons, &plan.bases, &config)?;
            }
        }
        let mut warm = WarmStart::of(&settings, &config.environment)?;
        warm.prepare_for(destination, &folder);
        let image = self.build_image(&plan, &contents, &mut warm, &mut outcome.shipment)?;
        outcome.end_phase(Phase::Build);
        Ok((image, plan, folder, outcome))
    }

    pub(crate) fn plan_image(
        &self,
        request: &Request,
        config: &Config,
        settings: &Settings,
    ) -> Result<ImagePlan> {
        let (options, table) = (&request.image, &config.image);
        let base = options
            .base
            .as_deref()
            .or(table.base.as_deref())
            .or(settings.get(IMAGE_KEY))
            .unwrap_or(DEFAULT_BASE);
        let target = options
            .push
            .as_ref()
            .or(table.repository.as_ref())
            .map(|text| text.parse::<Reference>())
            .transpose()?;
        let mut registries = Registries::default();
        if options.plain_http || table.plain_http == Some(true) {
            registries.plain_http.extend(target.iter().map(|target| target.registry.clone()));
        }
        let usual = ["linux/amd64".to_owned()];
        let platforms = [&options.platforms[..], &table.platforms, &usual]
            .into_iter()
            .find(|list| !list.is_empty())
            .unwrap_or_default();
        let bases = platforms
            .iter()
            .map(|platform| Base::open(base, platform, &registries, &self.cache))
            .collect::<Result<_>>()?;
        Ok(ImagePlan { bases, target, registries, force: options.force })
    }

    /// Moves the application's code into an image, and points the submission into it.
    pub(crate) fn application_image(
        &self,
        prepared: &mut Prepared,
        is_submitted: bool,
    ) -> Result<(Image, ImagePlan)> {
        let Some(PodImage::Built(plan)) = prepared.image.take() else {
            anyhow::bail!("no image was planned");
        };
        let environments = self.application_environments(prepared, &plan.bases)?;
        let submission = &mut prepared.submission;
        let project = prepared.python.as_ref().map(|project| {
            (
                project.files.iter().map(|name| (name.clone(), project.root.join(name))).collect(),
                ROOT_VARIABLE,
            )
        });
        let as_built = submission.app.clone();
        let mut application = ApplicationTier::take_from(&mut submission.app, project)?;
        let is_left_to_spark = is_submitted && needs_sparks_class_loader(submission);
        if is_left_to_spark {
            submission.app.jars.splice(..0, application.leave_to_spark());
        }
        let contents = Contents {
            runtime: runtime_tier(
                &submission.runtime,
                &prepared.wanted,
                &prepared.config,
                prepared.python.is_some(),
            )?,
            platform: platform_tier(&prepared.config)?,
            environments,
            application: Some(application),
            labels: labels(&prepared.folder, prepared.outcome.app.as_ref().map(|app| &*app.main)),
            created: created(&submission.environment)?,
        };
        let image =
            self.build_image(&plan, &contents, &mut prepared.warm, &mut prepared.outcome.shipment)?;
        if is_submitted && submission.deploy_mode == DeployMode::Client {
            let python = match contents.environments.values().next() {
                Some(environment) => Some(environment.python),
                None => contents.runtime.python_on(&plan.bases[0]),
            };
            let platform_jars = contents.platform.jars;
            python.into_iter().for_each(|minor| prepared.match_python(minor));
            self.keep_for_driver(prepared, as_built, is_left_to_spark)?;
            prepared.driver_class_path.extend(platform_jars);
        }
        prepared.outcome.end_phase(Phase::Build);
        Ok((image, plan))
    }

    /// Gives a driver on this machine the code that its executors have in the image. On its class
    /// path the libraries stay out of what it serves them.
    fn keep_for_driver(
        &self,
        prepared: &mut Prepared,
        mut app: App,
        is_left_to_spark: bool,
    ) -> Result<()> {
        if !is_left_to_spark {
            app.list_libraries()?;
            let own = (app.language == Language::Jvm).then(|| app.primary.clone());
            for jar in own.into_iter().chain(app.jars.drain(..)) {
                let Some(blob) = jar.blob()? else { continue };
                let path = blob.path().map(PathBuf::from);
                prepared.driver_class_path.push(path.map_or_else(|| self.cache.keep(blob), Ok)?);
            }
        }
        prepared.submission.app = app;
        // It may be one for another cluster, and this image was never checked against it.
        prepared.submission.settings.remove(STORE_KEY);
        self.pack_project(prepared)
    }

    /// Builds and pushes the image of a submission to Kubernetes, which then runs it by digest.
    pub(crate) fn push_application(&self, prepared: &mut Prepared) -> Result<()> {
        let (image, plan) = self.application_image(prepared, true)?;
        let reference = self.push(&image, &plan, &mut prepared.outcome)?;
        prepared.outcome.end_phase(Phase::Ship);
        use_image(
            &mut prepared.submission.settings,
            Reference { tag: None, ..reference }.to_string(),
        );
        Ok(())
    }

    fn push(&self, image: &Image, plan: &ImagePlan, outcome: &mut Outcome) -> Result<Reference> {
        let (reference, shipment) =
            image.push(plan.target()?, plan.force, &plan.registries, &self.cache)?;
        outcome.shipment += shipment;
        Ok(reference)
    }
}

impl ImagePlan {
    pub fn target(&self) -> Result<&Reference> {
        let hint = "pass --push REGISTRY/REPOSITORY, or set `image = { repository = \"...\" }` in firepot.toml";
        self.target.as_ref().context("there is nowhere to push the image").with_hint(hint)
    }
}

/// Code on the image's class path can neither precede Spark's nor see the jars that Spark fetches.
fn needs_sparks_class_loader(Submission { app, settings, .. }: &Submission) -> bool {
    let comes_first =
        |role| settings.get(&format!("spark.{role}.userClassPathFirst")) == Some("true");
    comes_first("driver") || comes_first("executor") || !app.jars.is_empty()
}
