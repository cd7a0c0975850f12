//! One YARN cluster, and the choice between submitting natively and through Spark's client.

use std::ops::Deref;
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::Result;
use firepot_content::{Cache, Chore, Cleaned, Piece, unique_name};
use firepot_hadoop::PROXY_VARIABLE;
use firepot_report::{causes, note, refuse, warn};
use firepot_spark::{
    ClusterManager, DeployMode, Environment, Language, Placement, Preview, Resource, Runs,
    Settings, Shipment, Start, Started, Submission, Upload, Warming, Warmth,
};
use firepot_store::{Holder, Survey, Untrusted};

use crate::delivery::{SparkFiles, split_for_client_driver};
use crate::grouping::group_libraries;
use crate::hand_over::{needs_jvm, no_file_access};
use crate::links::APP_JAR;
use crate::session::Session;
use crate::warm_start;

/// Kinds of lease holder. Where Spark's client submits, the id is not known beforehand.
pub(crate) const BY_ID: &str = "yarn-application";
pub(crate) const BY_TAG: &str = "yarn-tag";

pub struct Yarn<'a> {
    pub(crate) cache: &'a Cache,
    own: Session,
    /// Takes the place of `own` once a submission names a proxy user.
    proxied: OnceLock<Session>,
}

impl Deref for Yarn<'_> {
    type Target = Session;

    fn deref(&self) -> &Session {
        self.proxied.get().unwrap_or(&self.own)
    }
}

impl<'a> Yarn<'a> {
    pub fn new(settings: &Settings, environment: &Environment, cache: &'a Cache) -> Result<Self> {
        Ok(Self { cache, own: Session::new(settings, environment)?, proxied: OnceLock::new() })
    }

    /// Becomes the submission's user, and says why firepot cannot work as them, if it cannot.
    pub(crate) fn act_for(&self, submission: &Submission) -> Result<Option<String>> {
        if let Some(user) = &submission.proxy_user {
            let mut environment = submission.environment.clone();
            environment.set(PROXY_VARIABLE, user);
            let session = Session::new(&submission.settings, &environment)?;
            self.proxied.get_or_init(|| session);
        }
        Ok(no_file_access(submission, &self.conf, &self.home))
    }

    pub(crate) fn prepare_to_publish(&self, submission: &Submission) -> Result<()> {
        if let Some(reason) = self.act_for(submission)? {
            refuse!("firepot cannot write to this cluster's store, since {reason}"; "use `firepot build -o DIR` and stock spark-submit");
        }
        self.conf.proxy_user().map_or_else(|| self.check_access(), |_| self.check_answers())
    }

    /// `None`, with a warning, if the store is not to be trusted.
    pub(crate) fn survey(&self, pieces: Vec<Piece>) -> Result<Option<Survey>> {
        let distrust = |fault: &Untrusted| {
            warn(format!("{fault}, so everything is sent for this run only; {}", Untrusted::FIX))
        };
        Ok(self.store()?.survey(pieces)?.inspect_err(distrust).ok())
    }

    pub(crate) fn holder(&self, kind: &str, id: &str) -> Holder {
        Holder { kind: kind.to_owned(), cluster: self.manager.address.clone(), id: id.to_owned() }
    }

    /// Sends the code to the store and leaves the rest to Spark's client, as far as it can.
    fn ship_for_client(&self, submission: &mut Submission) -> Result<(Start, Shipment)> {
        // This also reports a ResourceManager that is down, for which Spark would wait 15 minutes.
        self.check_answers()?;
        let tag = format!("firepot-{}", unique_name());
        let tags = [submission.settings.list("spark.yarn.tags"), vec![&tag]].concat().join(",");
        submission.settings.derive("spark.yarn.tags", tags);
        let start = Start::OnClient { tag: Some(tag.clone()) };
        if self.survey(Vec::new())?.is_none() {
            return Ok((start, Shipment::default()));
        }
        self.keep_shared_libraries_apart(&mut submission.app)?;
        let (store, holder) = (self.store()?, self.holder(BY_TAG, &tag));
        let deliver = |resources: Vec<&mut Resource>| store.deliver(resources, &holder, self.cache);
        let shipment = match submission.deploy_mode {
            DeployMode::Client => split_for_client_driver(submission, deliver)?,
            DeployMode::Cluster => deliver_all(submission, deliver)?,
        };
        Ok((start, shipment))
    }
}

/// Stores all the code, the application's own included, and points the submission at it.
fn deliver_all(
    submission: &mut Submission,
    store: impl FnOnce(Vec<&mut Resource>) -> Result<Shipment>,
) -> Result<Shipment> {
    let mut spark = SparkFiles::of(submission)?;
    match submission.deploy_mode {
        DeployMode::Cluster => group_libraries(&mut submission.app)?,
        // Spark's client fetches the driver's jars one by one, and unpacks no archive for it.
        DeployMode::Client => submission.app.list_libraries()?,
    }
    let shipment = store(submission.app.code().chain(spark.all()).collect())?;
    spark.apply_to(submission);
    Ok(shipment)
}

impl ClusterManager for Yarn<'_> {
    fn preview(&self, submission: &Submission) -> Result<Preview> {
        let mut spark = SparkFiles::of(submission)?;
        let reason = self.act_for(submission)?;
        if let Some(reason) = reason.or(needs_jvm(submission, &self.conf, &mut spark)?) {
            note(format!("Spark's own client would submit this, since {reason}"));
            return Ok(Preview::default());
        }
        self.check_access()?;
        let mut planned = submission.clone();
        self.gather(&mut planned, &mut spark)?;
        let mut preview = self.plan(&mut planned, spark)?.preview();
        if submission.deploy_mode == DeployMode::Client {
            // The driver is here: it serves the application itself, and Spark stages py-files.
            let app = &submission.app;
            preview.uploads.retain(|upload| {
                !app.libraries.is_empty() && app.language == Language::Jvm
                    || upload.name != app.primary.file_name()
            });
            let is_py_file = |upload: &&mut Upload| {
                app.py_files.iter().any(|file| file.file_name() == upload.name)
            };
            preview
                .uploads
                .iter_mut()
                .filter(is_py_file)
                .for_each(|upload| upload.placement = Placement::ToStaging);
            preview
                .working_folder
                .retain(|entry| entry != APP_JAR && *entry != app.primary.link_name());
        }
        Ok(preview)
    }

    fn publish(&self, submission: &mut Submission) -> Result<Shipment> {
        self.prepare_to_publish(submission)?;
        let (store, holder) = (self.store()?, Holder::published(submission.name()));
        deliver_all(submission, |resources| store.deliver(resources, &holder, self.cache))
    }

    fn warm(&self, submission: &mut Submission, warming: Warming) -> Result<Warmth> {
        let warmth = self.add_class_cache(submission, warming);
        warm_start::tune(submission);
        warmth
    }

    fn start(&self, submission: &mut Submission) -> Result<Started> {
        let began = Instant::now();
        let on_client =
            |(start, shipment)| Started { start, shipment, shipping_time: began.elapsed() };
        let without_store = || on_client((Start::OnClient { tag: None }, Shipment::default()));
        if let Some(reason) = self.act_for(submission)? {
            note(format!("handing over to Spark's own client, since {reason}"));
            return Ok(without_store());
        }
        if submission.deploy_mode == DeployMode::Cluster {
            let mut spark = SparkFiles::of(submission)?;
            let mut reason = needs_jvm(submission, &self.conf, &mut spark)?;
            if reason.is_some() {
                self.gather_code_if_possible(submission);
            } else {
                self.check_access()?;
                reason = self.gather_or_step_back(submission, &mut spark)?;
            }
            let Some(reason) = reason else {
                let (id, shipment, shipping_time) = self.submit(submission, spark)?;
                return Ok(Started { start: Start::Accepted(id), shipment, shipping_time });
            };
            note(format!("handing over to Spark's own client, since {reason}"));
        }
        let as_given = submission.clone();
        match self.ship_for_client(submission) {
            // The way out where Java's Kerberos works and the system's does not.
            Err(error)
                if self.conf.uses_kerberos() && as_given.asks_for_sparks_client()?.is_some() =>
            {
                warn(format!("going on without the store: {}", causes(&error).join(": ")));
                *submission = as_given;
                Ok(without_store())
            }
            shipped => shipped.map(on_client),
        }
    }

    fn runs(&self) -> Option<&dyn Runs> {
        Some(self)
    }

    fn tidy(&self) {
        self.store.get().iter().for_each(|store| store.tidy(self));
    }

    fn clean(&self, chore: &Chore) -> Result<Option<Cleaned>> {
        self.clean_store(chore).map(Some)
    }
}
