//! The inventory of a project: what its target delivers, and what the cluster is known to provide.

use anyhow::Result;
use firepot_content::{Blob, map_parallel};
use firepot_inventory::Supply::{Provided, Shipped};
use firepot_inventory::Tier::{Application, Dependencies, Runtime};
use firepot_inventory::{Inventory, Parcel, Supply, Tier};
use firepot_runtime::own_java;
use firepot_spark::{App, Language, Location, Master, Resource, Settings, Submission};
use firepot_yarn::{SparkFiles, group_libraries};

use super::advice::{self, Advice};
use super::resolved::add_resolved;
use crate::pods::PodImage;
use crate::prepare::{Prepared, Purpose};
use crate::project::Project;
use crate::{Firepot, Request};

type Planned = (Resource, Tier, Supply);

impl Firepot {
    /// Builds, but writes to no store and no registry.
    pub(super) fn project_inventory(
        &self,
        request: &Request,
        as_image: bool,
        advice: Option<&mut Vec<Advice>>,
    ) -> Result<(Inventory, Prepared)> {
        let names_image = request.image.base.is_some() || request.image.push.is_some();
        let is_submitted = !(as_image || names_image) || is_for_kubernetes(request)?;
        let purpose = if is_submitted { Purpose::Cluster } else { Purpose::Image };
        let mut prepared = self.prepare(request, purpose)?;
        let unused = advice.as_ref().map(|_| self.unused_components(&prepared)).transpose()?;
        let subject = prepared.outcome.app.as_ref().map(|app| app.main.clone()).unwrap_or_default();
        let mut inventory = Inventory { subject, ..Inventory::default() };
        let planned = if matches!(prepared.image, Some(PodImage::Built(_))) {
            let (image, _) = self.application_image(&mut prepared, is_submitted)?;
            self.add_layers(&image.stack(&self.cache)?, Shipped, &mut inventory)?;
            let mut outside = code(&prepared.submission.app, false)?;
            outside.retain(|(resource, ..)| matches!(resource.location, Location::Remote(_)));
            outside
        } else {
            self.pack_for_cluster(&mut prepared)?;
            let submission = &prepared.submission;
            let mut planned = Vec::new();
            match (&prepared.image, prepared.base()) {
                (_, Some(base)) => self.add_layers(&base.stack()?, Provided, &mut inventory)?,
                (Some(_), None) => inventory.gaps.push("the pods' image".to_owned()),
                (None, None) => {
                    planned = runtime(submission)?;
                    inventory.gaps.push(match submission.master {
                        Master::Local => "this machine's OS and Python".to_owned(),
                        _ => "the OS, JVM and Python of the cluster's nodes".to_owned(),
                    });
                }
            }
            [planned, code(&submission.app, submission.master == Master::Yarn)?].concat()
        };
        self.add_resources(&planned, &prepared.submission.app, &mut inventory)?;
        add_resolved(&prepared, &mut inventory);
        if let Some((all, unused)) = advice.zip(unused) {
            if is_submitted {
                self.look_for_class_caches(&mut prepared);
            }
            all.extend(
                advice::of_project(&prepared).into_iter().chain(advice::of_components(&unused)),
            );
        }
        Ok((inventory, prepared))
    }

    fn add_resources(
        &self,
        planned: &[Planned],
        app: &App,
        inventory: &mut Inventory,
    ) -> Result<()> {
        let here = |resource: &Resource| {
            if resource.is_folder_here() { Ok(None) } else { resource.blob() }
        };
        let lasting = map_parallel(planned, |(resource, tier, supply)| {
            here(resource)?
                .map(|blob| Parcel::of_blob(blob, *tier, *supply, &self.cache))
                .transpose()
        })?;
        let run_files = Vec::from_iter(app.files.iter().chain(&app.archives));
        let for_one_run = map_parallel(&run_files, |resource| {
            here(resource)?.map(|blob| Parcel::for_one_run(blob, &self.cache)).transpose()
        })?;
        let resources = planned.iter().map(|(resource, ..)| resource).chain(run_files);
        for (resource, parcel) in resources.zip(lasting.into_iter().chain(for_one_run)) {
            match parcel {
                Some(parcel) => inventory.pieces.push(parcel),
                // Only by name, since a URL may hold a login or a signature.
                None => inventory
                    .gaps
                    .push(format!("{}, which is not a file on this machine", resource.file_name())),
            }
        }
        Ok(())
    }
}

/// There `delivery` decides between an image and a store, and `--base` may name a fixed image.
fn is_for_kubernetes(request: &Request) -> Result<bool> {
    let project = Project::find(&request.path, request.main.as_deref())?;
    let config = project.config(request.target.as_deref())?;
    Ok(Master::of(&Settings::given(&config.settings, &request.options))? == Master::Kubernetes)
}

/// YARN gets Spark from the client. Elsewhere it is installed, and this machine's stands for it.
fn runtime(submission: &Submission) -> Result<Vec<Planned>> {
    let Submission { runtime, master, app, environment, .. } = submission;
    if *master == Master::Yarn {
        return Ok(SparkFiles::of(submission)?
            .all()
            .map(|file| (file.clone(), Runtime, Shipped))
            .collect());
    }
    let jars = runtime.jars.iter().map(|name| (name.clone(), runtime.jar_path(name)));
    let mut files =
        vec![Location::Made(Blob::tar(format!("spark-{}-jars.tar", runtime.version), jars)?)];
    if app.language == Language::Python {
        files.extend(runtime.python_archives().into_iter().map(Location::Client));
    }
    let java = own_java(environment).filter(|_| *master == Master::Local);
    files.extend(
        java.map(|home| home.join("release")).filter(|path| path.is_file()).map(Location::Client),
    );
    Ok(files.into_iter().map(|location| (location.into(), Runtime, Provided)).collect())
}

/// The pieces that a store gets.
fn code(app: &App, groups_libraries: bool) -> Result<Vec<Planned>> {
    let mut packed = App { jars: Vec::new(), ..app.clone() };
    if groups_libraries { group_libraries(&mut packed) } else { packed.list_libraries() }?;
    // These point into the archives.
    packed.jars.retain(|jar| !matches!(jar.location, Location::Node(_)));
    let is_library = |file: &&Resource| {
        [".jar", ".whl", ".egg"].iter().any(|suffix| file.file_name().ends_with(suffix))
    };
    let (python_libraries, scripts): (Vec<_>, Vec<_>) = app.py_files.iter().partition(is_library);
    // A package with Python code is among the jars too.
    let python_libraries = python_libraries
        .into_iter()
        .filter(|file| !app.jars.iter().any(|jar| jar.file_name() == file.file_name()));
    let dependencies = (packed.jars.iter().chain(&packed.library_archives).chain(&app.jars))
        .chain(python_libraries)
        .chain(&app.environment_archive);
    let own = [&app.primary].into_iter().chain(&app.project_archive).chain(scripts);
    let all =
        dependencies.map(|file| (file, Dependencies)).chain(own.map(|file| (file, Application)));
    Ok(all.map(|(file, tier)| (file.clone(), tier, Shipped)).collect())
}
