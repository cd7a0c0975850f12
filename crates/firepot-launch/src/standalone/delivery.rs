//! Getting what is on this machine to a worker, to which Spark itself uploads nothing.

use anyhow::Result;
use firepot_report::scheduler::defuse;
use firepot_report::{causes, hints, warn};
use firepot_spark::{
    App, Location, Placement, Preview, Resource, Shipment, Submission, Upload, Url,
};
use firepot_store::Holder;

use super::Standalone;
use super::request::SUPERVISE_KEY;
use crate::named_store::NamedStore;

/// Kinds of lease holder. A supervised driver whose worker is lost lives on under another id.
pub(super) const DRIVER: &str = "standalone-driver";
pub(super) const SUPERVISED_DRIVER: &str = "standalone-supervised-driver";

#[derive(Default)]
pub(super) struct Delivered {
    pub shipment: Shipment,
    /// The stored code, as it was on this machine.
    code: Vec<Resource>,
    staging: Option<Url>,
}

/// A path that is not on this machine is meant for the workers'.
fn is_here(resource: &Resource) -> bool {
    match &resource.location {
        Location::Client(path) => path.is_file(),
        location => matches!(location, Location::Made(_)),
    }
}

fn code_here(app: &mut App) -> Vec<&mut Resource> {
    app.code().filter(|resource| is_here(resource)).collect()
}

fn files_here(app: &mut App) -> Vec<&mut Resource> {
    app.files.iter_mut().chain(&mut app.archives).filter(|resource| is_here(resource)).collect()
}

fn warn_of_paths(resources: Vec<&mut Resource>, reason: &str) {
    let names = Vec::from_iter(resources.iter().map(|resource| resource.file_name())).join(", ");
    if !names.is_empty() {
        warn(defuse(
            &format!("every worker needs {names} at the path that it has here: {reason}"),
            "",
        ));
    }
}

impl Standalone<'_> {
    pub(super) fn store(&self) -> Result<&NamedStore> {
        match self.store.get() {
            Some(store) => Ok(store),
            None => NamedStore::open(&self.settings, &self.environment)
                .map(|store| self.store.get_or_init(|| store)),
        }
    }

    /// Without `is_native`, firepot may never learn of the driver's end.
    pub(super) fn deliver(
        &self,
        submission: &mut Submission,
        is_native: bool,
    ) -> Result<Delivered> {
        let holder =
            if is_native { Holder::this_process() } else { Holder::published(submission.name()) };
        let app = &mut submission.app;
        app.list_libraries()?;
        let mut delivered = Delivered::default();
        match self.send(app, &holder, is_native, &mut delivered) {
            Ok(()) => warn_of_paths(
                files_here(app),
                "without the master's REST server, firepot cannot tell when to delete a copy",
            ),
            // The paths may be shared, as they must be for spark-submit.
            Err(error) if self.is_drop_in => {
                let reason = [causes(&error).join(": "), hints(&error).join("; ")].join("; ");
                warn_of_paths(code_here(app), reason.trim_end_matches("; "));
                warn_of_paths(files_here(app), reason.trim_end_matches("; "));
            }
            Err(error) => {
                return Err(error.context("a worker cannot fetch files from this machine"));
            }
        }
        Ok(delivered)
    }

    fn send(
        &self,
        app: &mut App,
        holder: &Holder,
        may_stage: bool,
        delivered: &mut Delivered,
    ) -> Result<()> {
        let stages = may_stage && !files_here(app).is_empty();
        let code = Vec::from_iter(code_here(app).into_iter().map(|resource| resource.clone()));
        if stages || !code.is_empty() {
            // Even with no code, this makes sure that the folder is private.
            delivered.shipment = self.store()?.store.deliver(code_here(app), holder, self.cache)?;
            delivered.code = code;
        }
        if stages {
            delivered.staging =
                Some(self.store()?.stage(files_here(app), &mut delivered.shipment)?);
        }
        Ok(())
    }

    /// From now on the driver, and no longer this process, keeps what was delivered.
    pub(super) fn hold_for_driver(
        &self,
        id: &str,
        submission: &Submission,
        mut delivered: Delivered,
    ) {
        let Some(store) = self.store.get() else { return };
        let is_supervised = matches!(submission.settings.boolean(SUPERVISE_KEY), Ok(Some(true)));
        let kind = if is_supervised { SUPERVISED_DRIVER } else { DRIVER }.to_owned();
        let driver = Holder { kind, cluster: self.masters.cluster(), id: id.to_owned() };
        let mut hold = || {
            delivered.staging.iter().try_for_each(|folder| store.record_driver(folder, &driver))?;
            if !delivered.code.is_empty() {
                store.store.deliver(delivered.code.iter_mut().collect(), &driver, self.cache)?;
            }
            anyhow::Ok(())
        };
        if let Err(error) = hold() {
            warn(format!(
                "the store may delete files that {id} needs: {}",
                causes(&error).join(": ")
            ));
        }
    }

    /// After a submission that failed.
    pub(super) fn withdraw(&self, delivered: &Delivered) {
        if let Some((store, folder)) = self.store.get().zip(delivered.staging.as_ref()) {
            store.unstage(&folder.path);
        }
    }

    pub(super) fn preview_delivery(&self, mut app: App) -> Result<Preview> {
        app.list_libraries()?;
        let blobs = |resources: Vec<&mut Resource>| {
            resources
                .iter()
                .filter_map(|resource| resource.blob().transpose())
                .collect::<Result<Vec<_>>>()
        };
        let pieces = blobs(code_here(&mut app))?.into_iter().map(|blob| self.cache.piece(blob));
        let mut uploads = self.store()?.store.survey(pieces.collect::<Result<_>>()?)??.uploads();
        for blob in blobs(files_here(&mut app))?.into_iter().filter(|_| self.masters.names_rest) {
            uploads.push(Upload {
                name: blob.name,
                size: blob.size,
                placement: Placement::ToStaging,
            });
        }
        Ok(Preview { uploads, working_folder: Vec::new() })
    }
}
