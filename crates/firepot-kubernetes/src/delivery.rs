//! Getting this machine's files to the pods: code through the store, and the rest through the
//! upload path. What is left travels in Secrets, or from a driver on this machine.

use anyhow::Result;
use firepot_content::map_parallel;
use firepot_hadoop::{HadoopConf, open_file_system};
use firepot_report::{causes, refuse, warn};
use firepot_spark::{
    App, DeployMode, Language, Location, Placement, Resource, Shipment, Submission, Upload, Url,
};
use firepot_store::{Holder, STORE_KEY, Store};

use crate::upload::{RunFolder, UPLOAD_KEY};
use crate::{K, Kubernetes};

pub(crate) const UPLOAD_ANNOTATION: &str = "firepot-upload";
const USER_KEY: &str = "spark.kubernetes.driverEnv.HADOOP_USER_NAME";

pub(crate) fn is_here(resource: &Resource) -> bool {
    matches!(resource.location, Location::Client(_) | Location::Made(_))
}

pub(crate) fn has_code_here(app: &mut App) -> bool {
    !app.libraries.is_empty() || app.code().any(|resource| is_here(resource))
}

/// The code that pods fetch. A script for a driver on this machine is not among it.
fn code_for_pods(submission: &mut Submission) -> Result<Vec<&mut Resource>> {
    let Submission { app, deploy_mode, .. } = submission;
    app.list_libraries()?;
    let keeps_script = *deploy_mode == DeployMode::Client && app.language == Language::Python;
    Ok(app.code().skip(keeps_script.into()).collect())
}

/// What firepot writes to HDFS is private, and without Kerberos a driver's pod is to HDFS whoever
/// its image says. So the driver must take this user's name, which its executors have already.
fn let_driver_read(url: &Url, submission: &mut Submission, conf: &HadoopConf) -> Result<()> {
    let is_hdfs = matches!(&*url.scheme, "hdfs" | "viewfs");
    if !is_hdfs || conf.uses_kerberos() || submission.deploy_mode == DeployMode::Client {
        return Ok(());
    }
    let user = conf.user()?;
    let named = submission.proxy_user.as_deref().or(submission.settings.get(USER_KEY));
    if let Some(other) = named.filter(|named| *named != user) {
        refuse!("the driver runs as {other}, who cannot read {user}'s private files on HDFS"; "submit with HADOOP_USER_NAME={other}");
    }
    submission.settings.derive(USER_KEY, user);
    Ok(())
}

fn open_store(submission: &mut Submission, conf: &HadoopConf) -> Result<Store> {
    let root = Store::named(&submission.settings, conf)?.filter(|root| root.scheme != "file");
    let Some(root) = root else {
        refuse!("{STORE_KEY} names no store that pods can read"; "set it to an s3a: or hdfs: URL");
    };
    let files = open_file_system(&root, conf)?;
    let_driver_read(&root, submission, conf)?;
    Ok(Store::new(files, root))
}

impl Kubernetes<'_> {
    /// For a driver in a pod. Sets `hand_over` if only Spark's client can reach the upload path.
    pub(crate) fn deliver(
        &self,
        submission: &mut Submission,
        tag: &str,
        hand_over: &mut Option<String>,
        conf: &HadoopConf,
    ) -> Result<Shipment> {
        let upload_path = RunFolder::upload_path(&submission.settings)?;
        let mut shipment = Shipment::default();
        // Spark's client looks at each URL before it has the file systems that packages bring.
        let is_blind = hand_over.is_some()
            && upload_path.is_some()
            && !submission.settings.list("spark.jars.packages").is_empty();
        if !is_blind {
            shipment +=
                self.offer_code(submission, &self.holder(tag), conf, upload_path.is_some())?;
        }
        let app = &mut submission.app;
        let has_rest = has_code_here(app) || app.files.iter().chain(&app.archives).any(is_here);
        match upload_path.filter(|_| has_rest) {
            Some(upload_path) if is_blind && upload_path.scheme == "s3a" => {}
            Some(upload_path) => match self.claim_folder(&upload_path, tag, submission, conf) {
                // On S3, Spark's own upload leaves folder markers that firepot cannot delete.
                Ok(folder) if hand_over.is_none() || upload_path.scheme == "s3a" => {
                    shipment += folder.send(&mut submission.app)?
                }
                Ok(folder) => submission.settings.derive(UPLOAD_KEY, folder.url.to_string()),
                Err(error) => drop(hand_over.get_or_insert(causes(&error).join(": "))),
            },
            None if hand_over.is_some() => {}
            None => {
                if let Some(code) = app.code().find(|resource| is_here(resource)) {
                    refuse!(
                        "{} is on this machine, where pods cannot read it", code.file_name();
                        "set {STORE_KEY} or {UPLOAD_KEY} to an s3a: or hdfs: URL, or write local:///PATH for a file in the image"
                    );
                }
                secret_files(app)?.iter().for_each(|file| shipment.count_sent(file.size));
            }
        }
        Ok(shipment)
    }

    /// If a store is named. Its failure is only a warning where the code `has_other_way`.
    pub(crate) fn offer_code(
        &self,
        submission: &mut Submission,
        holder: &Holder,
        conf: &HadoopConf,
        has_other_way: bool,
    ) -> Result<Shipment> {
        if submission.settings.get(STORE_KEY).is_none() || !has_code_here(&mut submission.app) {
            return Ok(Shipment::default());
        }
        let stored = open_store(submission, conf).and_then(|store| {
            self.store.get_or_init(|| store).deliver(code_for_pods(submission)?, holder, self.cache)
        });
        match stored {
            Err(error) if has_other_way => {
                warn(format!("sending the code for this run only: {}", causes(&error).join(": ")));
                Ok(Shipment::default())
            }
            stored => stored,
        }
    }

    pub(crate) fn publish_code(
        &self,
        submission: &mut Submission,
        holder: &Holder,
        conf: &HadoopConf,
    ) -> Result<Shipment> {
        let store = open_store(submission, conf)?;
        submission.app.list_libraries()?;
        self.store.get_or_init(|| store).deliver(
            submission.app.code().collect(),
            holder,
            self.cache,
        )
    }

    pub(crate) fn run_folder(
        &self,
        upload_path: &Url,
        tag: &str,
        conf: &HadoopConf,
    ) -> Result<RunFolder> {
        RunFolder::new(upload_path, &format!("{} {}", self.api.cluster, self.namespace), tag, conf)
    }

    /// Chooses the run's folder under the upload path, and records it on the driver's pod.
    fn claim_folder(
        &self,
        upload_path: &Url,
        tag: &str,
        submission: &mut Submission,
        conf: &HadoopConf,
    ) -> Result<&RunFolder> {
        let app = &mut submission.app;
        let has_folder = app.files.iter().chain(&app.archives).any(Resource::is_folder_here)
            || app.code().any(|code| code.is_folder_here());
        anyhow::ensure!(!has_folder, "a whole folder must be uploaded");
        let folder = self.run_folder(upload_path, tag, conf)?;
        let_driver_read(&folder.url, submission, conf)?;
        let key = format!("{K}.driver.annotation.{UPLOAD_ANNOTATION}");
        submission.settings.derive(&key, folder.url.to_string());
        Ok(self.folder.get_or_init(|| folder))
    }

    pub(crate) fn preview_uploads(&self, submission: &Submission) -> Result<Vec<Upload>> {
        let (mut submission, mut uploads) = (submission.clone(), Vec::new());
        if submission.settings.get(STORE_KEY).is_some() && has_code_here(&mut submission.app) {
            let conf = HadoopConf::for_spark(&submission.settings, &submission.environment)?;
            let store = open_store(&mut submission, &conf)?;
            let pieces = map_parallel(&code_for_pods(&mut submission)?, |resource| {
                resource.blob()?.map(|blob| self.cache.piece(blob)).transpose()
            })?;
            uploads = store.survey(pieces.into_iter().flatten().collect())??.uploads();
        }
        Ok(uploads.into_iter().chain(secret_files(&submission.app)?).collect())
    }
}

/// The files on this machine that may hold secrets, and so are sent for each run.
fn secret_files(app: &App) -> Result<Vec<Upload>> {
    let blobs = app.files.iter().chain(&app.archives).filter_map(|file| file.blob().transpose());
    blobs
        .map(|blob| {
            let blob = blob?;
            Ok(Upload { name: blob.name, size: blob.size, placement: Placement::ToStaging })
        })
        .collect()
}
