//! One YARN cluster, and the choice between submitting natively and through Spark's client.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use anyhow::Result;
use firepot_content::{Cache, Piece, unique_name};
use firepot_hadoop::{FileSystem, HadoopConf, open_file_system};
use firepot_report::{note, refuse, warn};
use firepot_spark::{
    ClusterManager, DeployMode, Environment, Language, Placement, Preview, Resource, Runs,
    Settings, Shipment, Start, Started, Submission, Upload, Url,
};
use firepot_store::{Holder, Store, Survey, Untrusted};

use crate::delivery::{SparkFiles, split_for_client_driver};
use crate::grouping::group_libraries;
use crate::hand_over::{is_same_file_system, needs_jvm, no_file_access};
use crate::links::APP_JAR;
use crate::resource_manager::ResourceManager;

/// Kinds of lease holder. Where Spark's client submits, the id is not known beforehand.
pub(crate) const BY_ID: &str = "yarn-application";
pub(crate) const BY_TAG: &str = "yarn-tag";

pub struct Yarn<'a> {
    pub(crate) conf: HadoopConf,
    pub(crate) manager: ResourceManager,
    pub(crate) cache: &'a Cache,
    pub(crate) user: String,
    /// The user's folder, which holds `.sparkStaging` and the default store.
    home: Url,
    store_root: Url,
    keeps_staging: bool,
    files: OnceLock<Arc<dyn FileSystem>>,
    store: OnceLock<Store>,
}

impl<'a> Yarn<'a> {
    pub fn new(settings: &Settings, environment: &Environment, cache: &'a Cache) -> Result<Self> {
        let folders = environment.hadoop_conf_folders();
        if !folders.iter().any(|folder| folder.is_dir()) {
            let problem =
                folders.first().map_or("HADOOP_CONF_DIR is not set".to_owned(), |folder| {
                    format!("{} is not a folder", folder.display())
                });
            refuse!("cannot find the YARN cluster: {problem}"; "set HADOOP_CONF_DIR to the folder with its core-site.xml and yarn-site.xml");
        }
        let mut conf = HadoopConf::for_spark(settings, environment)?;
        conf.replication = settings.number("spark.yarn.submit.file.replication")?;
        let user = conf.user()?;
        let home = match settings.get("spark.yarn.stagingDir") {
            Some(folder) => conf.resolve(folder)?.join(&user),
            None => conf.home_folder()?,
        };
        Ok(Self {
            manager: ResourceManager::new(&conf)?,
            store_root: Store::named(settings, &conf)?.unwrap_or_else(|| home.join(".firepot")),
            keeps_staging: settings.boolean("spark.yarn.preserve.staging.files")? == Some(true),
            files: OnceLock::new(),
            store: OnceLock::new(),
            conf,
            cache,
            user,
            home,
        })
    }

    pub(crate) fn staging_files(&self) -> Result<&dyn FileSystem> {
        Ok(self.shared_files()?.as_ref())
    }

    fn shared_files(&self) -> Result<&Arc<dyn FileSystem>> {
        match self.files.get() {
            Some(files) => Ok(files),
            None => open_file_system(&self.home, &self.conf)
                .map(|files| self.files.get_or_init(|| files)),
        }
    }

    pub(crate) fn files_at(&self, url: &Url) -> Result<Arc<dyn FileSystem>> {
        if is_same_file_system(url, &self.home) {
            self.shared_files().cloned()
        } else {
            open_file_system(url, &self.conf)
        }
    }

    pub(crate) fn store(&self) -> Result<&Store> {
        match self.store.get() {
            Some(store) => Ok(store),
            None => self
                .files_at(&self.store_root)
                .map(|files| self.store.get_or_init(|| Store::new(files, self.store_root.clone()))),
        }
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

    pub(crate) fn staging_folder(&self, id: &str) -> Url {
        self.home.join(".sparkStaging").join(id)
    }

    pub(crate) fn delete_staging(&self, id: &str) {
        let folder = self.staging_folder(id);
        if !self.keeps_staging
            && let Err(error) =
                self.staging_files().and_then(|files| Ok(files.delete(&folder.path)?))
        {
            warn(format!("cannot delete {folder}: {error}"));
        }
    }

    /// Sends the code to the store and leaves the rest to Spark's client, as far as it can.
    fn ship_for_client(&self, submission: &mut Submission) -> Result<(Start, Shipment)> {
        // This also reports a ResourceManager that is down, for which Spark would wait 15 minutes.
        self.list(Some("firepot"))?;
        let tag = format!("firepot-{}", unique_name());
        let tags = [submission.settings.list("spark.yarn.tags"), vec![&tag]].concat().join(",");
        submission.settings.derive("spark.yarn.tags", tags);
        let start = Start::OnClient { tag: Some(tag.clone()) };
        if self.survey(Vec::new())?.is_none() {
            return Ok((start, Shipment::default()));
        }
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
        let reason = no_file_access(submission, &self.conf, &self.home);
        if let Some(reason) = reason.or(needs_jvm(submission, &self.conf, &self.home, &mut spark)?)
        {
            note(format!("Spark's own client would submit this, since {reason}"));
            return Ok(Preview::default());
        }
        let mut preview = self.plan(&mut submission.clone(), spark)?.preview();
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
        if let Some(reason) = no_file_access(submission, &self.conf, &self.home) {
            refuse!("firepot cannot write to this cluster's store, since {reason}"; "use `firepot build -o DIR` and stock spark-submit");
        }
        let (store, holder) = (self.store()?, Holder::published(submission.name()));
        deliver_all(submission, |resources| store.deliver(resources, &holder, self.cache))
    }

    fn start(&self, submission: &mut Submission) -> Result<Started> {
        let began = Instant::now();
        let on_client =
            |(start, shipment)| Started { start, shipment, shipping_time: began.elapsed() };
        if let Some(reason) = no_file_access(submission, &self.conf, &self.home) {
            note(format!("handing over to Spark's own client, since {reason}"));
            return Ok(on_client((Start::OnClient { tag: None }, Shipment::default())));
        }
        if submission.deploy_mode == DeployMode::Cluster {
            let mut spark = SparkFiles::of(submission)?;
            let Some(reason) = needs_jvm(submission, &self.conf, &self.home, &mut spark)? else {
                let (id, shipment, shipping_time) = self.submit(submission, spark)?;
                return Ok(Started { start: Start::Accepted(id), shipment, shipping_time });
            };
            note(format!("handing over to Spark's own client, since {reason}"));
        }
        self.ship_for_client(submission).map(on_client)
    }

    fn runs(&self) -> Option<&dyn Runs> {
        Some(self)
    }

    fn tidy(&self) {
        self.store.get().iter().for_each(|store| store.tidy(&|holder| self.end_of(holder)));
    }
}
