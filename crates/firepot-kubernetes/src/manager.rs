//! One Kubernetes namespace, and submitting to it.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use firepot_content::{Cache, Chore, Cleaned, map_parallel, unique_name};
use firepot_hadoop::HadoopConf;
use firepot_report::{causes, interrupt, note, refuse, warn};
use firepot_spark::{
    ClusterManager, DeployMode, Environment, Language, Origin, Preview, Resource, Runs, Settings,
    Shipment, Start, Started, Submission,
};
use firepot_store::{Holder, Store};
use serde_json::json;

use crate::K;
use crate::api::{Api, path, text};
use crate::clean_up::warn_of_leftovers;
use crate::credentials;
use crate::delivery::{has_code_here, is_here};
use crate::hand_over::needs_jvm;
use crate::names::is_name;
use crate::spec::Spec;
use crate::upload::RunFolder;

pub(crate) const TAG_LABEL: &str = "firepot-tag";
const START_TIMEOUT_KEY: &str = "spark.firepot.kubernetes.startTimeout";

pub struct Kubernetes<'a> {
    pub(crate) cache: &'a Cache,
    pub(crate) api: Api,
    pub(crate) namespace: String,
    /// How long a driver may wait for a node or a volume.
    pub(crate) start_timeout: Duration,
    /// For reaching the upload path of a run that another process submitted.
    pub(crate) settings: Settings,
    pub(crate) environment: Environment,
    /// Each once a submission has used it.
    pub(crate) store: OnceLock<Store>,
    pub(crate) folder: OnceLock<RunFolder>,
    /// The tag of a run that was left to Spark's own client.
    pub(crate) handed_over: OnceLock<String>,
}

impl<'a> Kubernetes<'a> {
    pub fn new(settings: &Settings, environment: &Environment, cache: &'a Cache) -> Result<Self> {
        let namespace = settings.get(&format!("{K}.namespace")).unwrap_or("default");
        if !is_name(namespace) {
            refuse!("`{namespace}` is not a namespace's name"; "correct {K}.namespace");
        }
        // Long enough for an autoscaler to add a node.
        let start_timeout = Duration::from_millis(
            settings.milliseconds(START_TIMEOUT_KEY)?.unwrap_or(300_000) as u64,
        );
        Ok(Self {
            cache,
            api: Api::connect(settings, environment)?,
            namespace: namespace.to_owned(),
            start_timeout,
            settings: settings.clone(),
            environment: environment.clone(),
            store: OnceLock::new(),
            folder: OnceLock::new(),
            handed_over: OnceLock::new(),
        })
    }

    /// The pod first, so that it owns the rest from their first moment and nothing can be orphaned.
    /// They follow all at once, well before a kubelet asks for them.
    fn create(&self, spec: &Spec) -> Result<String> {
        interrupt::check()?;
        let pod = self.api.create(&self.namespace, &spec.pod)?;
        let name = text(&pod["metadata"]["name"]);
        let owner = json!([{ "apiVersion": "v1", "kind": "Pod", "name": name, "uid": pod["metadata"]["uid"], "controller": true }]);
        let created = map_parallel(&spec.objects, |object| {
            let mut object = object.clone();
            object["metadata"]["ownerReferences"] = owner.clone();
            self.api.create(&self.namespace, &object)
        });
        created.inspect_err(|_| {
            drop(self.api.delete(&path(&self.namespace, &format!("pods/{name}"))))
        })?;
        Ok(format!("{}:{name}", self.namespace))
    }

    fn start_in_cluster(&self, submission: &mut Submission, conf: &HadoopConf) -> Result<Started> {
        let (began, tag, app) = (Instant::now(), unique_name(), &submission.app);
        // Spark lists a jar that it uploads after `--jars`, but a build's jar precedes its libraries.
        let is_only_listed =
            app.language == Language::Jvm && is_here(&app.primary) && app.libraries.is_empty();
        let mut hand_over = needs_jvm(submission, conf)?;
        let shipment = self.deliver(submission, &tag, &mut hand_over, conf)?;
        let has_shipped = self.store.get().is_some() || self.folder.get().is_some();
        let shipping_time = if has_shipped { began.elapsed() } else { Duration::ZERO };
        if has_shipped || hand_over.is_some() {
            submission.settings.derive(&format!("{K}.driver.label.{TAG_LABEL}"), &tag);
        }
        let Some(reason) = hand_over else {
            let id = self.create(&Spec::build(submission, &self.namespace, is_only_listed)?)?;
            self.folder.get().iter().for_each(|folder| folder.mark_submitted());
            return Ok(Started { start: Start::Accepted(id), shipment, shipping_time });
        };
        note(format!("handing over to Spark's own client, since {reason}"));
        credentials::warn_if_asked_for(&submission.settings)?;
        self.handed_over.get_or_init(|| tag.clone());
        Ok(Started { start: Start::OnClient { tag: Some(tag) }, shipment, shipping_time })
    }

    /// With its address, which the user may have left to the kubeconfig.
    fn name_master(&self, settings: &mut Settings) {
        settings.set("spark.master", format!("k8s://{}", self.api.url), Origin::Flag("master"));
    }
}

impl ClusterManager for Kubernetes<'_> {
    fn preview(&self, submission: &Submission) -> Result<Preview> {
        let app = &submission.app;
        let archives = app.all_archives().into_iter().map(|archive| archive.link_name() + "/");
        Ok(Preview {
            uploads: self.preview_uploads(submission)?,
            working_folder: app.files.iter().map(Resource::link_name).chain(archives).collect(),
        })
    }

    fn publish(&self, submission: &mut Submission) -> Result<Shipment> {
        self.name_master(&mut submission.settings);
        credentials::warn_if_asked_for(&submission.settings)?;
        if !has_code_here(&mut submission.app) {
            return Ok(Shipment::default());
        }
        let conf = HadoopConf::for_spark(&submission.settings, &submission.environment)?;
        self.publish_code(submission, &Holder::published(submission.name()), &conf)
    }

    fn start(&self, submission: &mut Submission) -> Result<Started> {
        self.name_master(&mut submission.settings);
        let conf = HadoopConf::for_spark(&submission.settings, &submission.environment)?;
        if submission.deploy_mode == DeployMode::Client {
            let began = Instant::now();
            let shipment = self.ready_for_driver_here(submission, &conf)?;
            let shipping_time = self.store.get().map(|_| began.elapsed()).unwrap_or_default();
            return Ok(Started { start: Start::OnClient { tag: None }, shipment, shipping_time });
        }
        self.start_in_cluster(submission, &conf).inspect_err(|_| {
            warn_of_leftovers(self.folder.get().into_iter().try_for_each(RunFolder::delete))
        })
    }

    fn runs(&self) -> Option<&dyn Runs> {
        Some(self)
    }

    fn tidy(&self) {
        self.store.get().iter().for_each(|store| store.tidy(self));
        if let Some(Err(error)) = self.folder.get().map(|folder| self.sweep_uploads(folder, false))
        {
            warn(format!("the upload path was not swept: {}", causes(&error).join(": ")));
        }
    }

    fn clean(&self, chore: &Chore) -> Result<Option<Cleaned>> {
        self.clean_store_and_uploads(chore)
    }
}
