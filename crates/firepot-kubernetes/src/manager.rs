//! One Kubernetes namespace, and submitting to it.

use std::time::Duration;

use anyhow::Result;
use firepot_content::{Cache, map_parallel, unique_name};
use firepot_hadoop::HadoopConf;
use firepot_report::{interrupt, note, refuse};
use firepot_spark::{
    ClusterManager, Environment, Location, Placement, Preview, Resource, Runs, Settings, Shipment,
    Start, Started, Submission, Upload,
};
use serde_json::json;

use crate::K;
use crate::api::{Api, path, text};
use crate::names::is_name;
use crate::spec::Spec;

pub(crate) const TAG_LABEL: &str = "firepot-tag";
const START_TIMEOUT_KEY: &str = "spark.firepot.kubernetes.startTimeout";
/// Spark 3.3's steps differ, and were never compared.
const OLDEST_COMPARED: (u64, u64) = (3, 4);
const KEYS_FOR_A_JVM: [&str; 3] = [
    "spark.jars.packages",
    "spark.kubernetes.driver.pod.featureSteps",
    "spark.kubernetes.driver.pod.excludedFeatureSteps",
];

pub struct Kubernetes<'a> {
    pub(crate) cache: &'a Cache,
    pub(crate) api: Api,
    pub(crate) namespace: String,
    /// How long a driver may wait for a node or a volume.
    pub(crate) start_timeout: Duration,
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
}

/// Why the submission needs Spark's own client, if it does.
fn needs_jvm(submission: &Submission) -> Result<Option<String>> {
    let Submission { app, settings, environment, runtime, .. } = submission;
    let is_here =
        |resource: &Resource| matches!(resource.location, Location::Client(_) | Location::Made(_));
    let has_own_tokens = settings
        .get("spark.kerberos.keytab")
        .or(settings.get(&format!("{K}.kerberos.tokenSecret.name")))
        .is_some();
    let is_remote = |role: &&str| {
        settings
            .get(&format!("{K}.{role}.podTemplateFile"))
            .is_some_and(|file| file.contains("://") && !file.starts_with("file:"))
    };
    Ok(if let Some(reason) = submission.asks_for_sparks_client()? {
        Some(reason)
    } else if !runtime.is_compared() || runtime.line < OLDEST_COMPARED {
        Some(format!("firepot was never compared with Spark {} on Kubernetes", runtime.version))
    } else if let Some(key) = KEYS_FOR_A_JVM.iter().find(|key| !settings.list(key).is_empty()) {
        Some(format!("{key} is set"))
    } else if app.jars.iter().chain(&app.py_files).chain([&app.primary]).any(is_here)
        || settings.get(&format!("{K}.file.upload.path")).is_some()
            && app.files.iter().chain(&app.archives).any(is_here)
    {
        Some(format!("files must go to {K}.file.upload.path"))
    } else if ["driver", "executor"].iter().any(is_remote) {
        Some("a pod template is not on this machine".to_owned())
    } else {
        (!has_own_tokens && HadoopConf::for_spark(settings, environment)?.uses_kerberos())
            .then(|| "Hadoop needs delegation tokens".to_owned())
    })
}

fn run_files(submission: &Submission) -> Result<Vec<Upload>> {
    let blobs = submission
        .app
        .files
        .iter()
        .chain(&submission.app.archives)
        .filter_map(|resource| resource.blob().transpose());
    blobs
        .map(|blob| {
            blob.map(|blob| Upload {
                name: blob.name,
                size: blob.size,
                placement: Placement::ToStaging,
            })
        })
        .collect()
}

impl ClusterManager for Kubernetes<'_> {
    fn preview(&self, submission: &Submission) -> Result<Preview> {
        let app = &submission.app;
        let archives = app.archives.iter().map(|archive| archive.link_name() + "/");
        Ok(Preview {
            uploads: run_files(submission)?,
            working_folder: app.files.iter().map(Resource::link_name).chain(archives).collect(),
        })
    }

    /// The image holds the code already.
    fn publish(&self, submission: &mut Submission) -> Result<Shipment> {
        submission.settings.set(
            "spark.master",
            format!("k8s://{}", self.api.url),
            firepot_spark::Origin::Flag("master"),
        );
        Ok(Shipment::default())
    }

    fn start(&self, submission: &mut Submission) -> Result<Started> {
        let mut shipment = self.publish(submission)?;
        let start = match needs_jvm(submission)? {
            Some(reason) => {
                note(format!("handing over to Spark's own client, since {reason}"));
                let tag = unique_name();
                submission.settings.derive(&format!("{K}.driver.label.{TAG_LABEL}"), &tag);
                Start::OnClient { tag: Some(tag) }
            }
            None => {
                run_files(submission)?.iter().for_each(|file| shipment.count_sent(file.size));
                Start::Accepted(self.create(&Spec::build(submission, &self.namespace)?)?)
            }
        };
        Ok(Started { start, shipment, shipping_time: Duration::ZERO })
    }

    fn runs(&self) -> Option<&dyn Runs> {
        Some(self)
    }

    fn tidy(&self) {}
}
