//! A cluster-mode submission: plan the working folder, send what is missing, submit.

use std::io;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use firepot_content::{Blob, Piece, both, map_parallel, unix_time};
use firepot_hadoop::explain_failure;
use firepot_report::{Hint, interrupt, transfer};
use firepot_spark::{
    Location, Placement, Preview, Resource, Shipment, Submission, Upload, Url, safe_file_name,
};
use firepot_store::Survey;

use crate::container::Container;
use crate::context::{local_resource, submission_context};
use crate::delivery::SparkFiles;
use crate::grouping::group_libraries;
use crate::links::{Link, Links, Placed, Role};
use crate::protocol::{NewApplication, SubmissionContext, state};
use crate::resource_manager::explain;
use crate::session::PRESERVED_MARK;
use crate::{Yarn, conf_archive, in_place};

/// Where the file for one link comes from.
enum Source {
    InPlace(Placed),
    Stored(Piece),
    Staged(Blob),
}

pub(crate) struct Plan {
    spark: SparkFiles,
    links: Links,
    /// One per link.
    sources: Vec<Source>,
    /// `None` if the store is not to be trusted, and everything is staged.
    survey: Option<Survey>,
}

impl Yarn<'_> {
    /// Only reads the cluster.
    pub(crate) fn plan(&self, submission: &mut Submission, spark: SparkFiles) -> Result<Plan> {
        self.keep_shared_libraries_apart(&mut submission.app)?;
        group_libraries(&mut submission.app)?;
        let (files, app) = (self.staging_files()?, &mut submission.app);
        let mut links = Links::of(app, &spark)?;
        self.conf.keytab().into_iter().for_each(|keytab| links.add_keytab(keytab));
        let in_place = in_place::look_up(&links.links, files, &self.conf)?;
        let source = |(link, placed): &(&Link, Option<Placed>)| {
            anyhow::Ok(
                match (placed, Resource::from(link.source.clone()).blob()?.map(with_plain_name)) {
                    (_, Some(blob)) if !link.role.may_be_stored() => Source::Staged(blob),
                    (_, Some(blob)) => Source::Stored(self.cache.piece(blob)?),
                    (placed, None) => {
                        Source::InPlace(placed.clone().expect("what is not here was looked up"))
                    }
                },
            )
        };
        let mut sources =
            map_parallel(&links.links.iter().zip(in_place).collect::<Vec<_>>(), source)?;
        let pieces = sources.iter().filter_map(|source| {
            if let Source::Stored(piece) = source { Some(piece.clone()) } else { None }
        });
        let survey = self.survey(pieces.collect())?;
        for source in sources.iter_mut().filter(|_| survey.is_none()) {
            if let Source::Stored(piece) = source {
                *source = Source::Staged(piece.blob.clone());
            }
        }
        Ok(Plan { spark, links, sources, survey })
    }

    /// Returns the application's id, what was sent, and how long sending took.
    pub(crate) fn submit(
        &self,
        submission: &mut Submission,
        spark: SparkFiles,
    ) -> Result<(String, Shipment, Duration)> {
        let started = Instant::now();
        self.add_store_to_accessed(&mut submission.settings)?;
        let (plan, application) =
            both(|| self.plan(submission, spark), || self.manager.new_application());
        let (application, plan) = (application.map_err(explain)?, plan?);
        let id = application.id.to_string();
        let outcome = self.send(submission, &plan, &application).and_then(|(context, shipment)| {
            let shipping_time = started.elapsed();
            interrupt::check()?;
            let report = self.manager.submit(context).map_err(|error| {
                // The request may have arrived although its answer did not.
                let _ = self.manager.kill(&application.id);
                explain(error)
            })?;
            if report.state == state::FAILED {
                let error = anyhow!("{}", report.diagnostics.lines().next().unwrap_or_default())
                    .context(format!("YARN rejected {id}"));
                return Err(error.hint("check --queue, and that you may submit to it"));
            }
            Ok((id.clone(), shipment, shipping_time))
        });
        outcome.inspect_err(|_| self.delete_staging(&id))
    }

    fn send(
        &self,
        submission: &Submission,
        plan: &Plan,
        application: &NewApplication,
    ) -> Result<(SubmissionContext, Shipment)> {
        let id = application.id.to_string();
        let staging = self.staging_folder(&id);
        let container = Container {
            submission,
            spark: &plan.spark,
            links: &plan.links,
            id: &id,
            user: &self.user,
            staging: &staging,
        };
        let mut context = submission_context(&container, application)?;

        let provide = || match &plan.survey {
            Some(survey) => self.store()?.provide(survey, &self.holder(crate::manager::BY_ID, &id)),
            None => Ok(Shipment::default()),
        };
        // An object store gives a piece its time only when the piece arrives.
        let provided = (!self.store()?.has_fixed_times()).then(provide).transpose()?;
        // Times are set rather than read back, so that the archive that lists them need not wait.
        let now = unix_time() * 1000;
        let (mut placed, mut staged) = (Vec::new(), Vec::new());
        for (index, (link, source)) in plan.links.links.iter().zip(&plan.sources).enumerate() {
            let private = |url, size, modified| Placed {
                link: link.clone(),
                url,
                size,
                modified,
                is_public: false,
            };
            placed.push(match source {
                Source::InPlace(placed) => placed.clone(),
                Source::Stored(piece) => {
                    let store = self.store()?;
                    let placed = private(store.url(piece), piece.blob.size, store.modified(piece));
                    Placed { is_public: store.shares(piece), ..placed }
                }
                Source::Staged(blob) => {
                    let url = staging.join(&format!("{index}-{}", blob.name));
                    staged.push((url.clone(), blob.clone()));
                    private(url, blob.size, now)
                }
            });
        }
        placed.iter_mut().for_each(|placed| self.resolve_mounts(placed));
        let url = staging.join(conf_archive::FILE_NAME);
        let real_url = self.conf.behind_mounts(&url).unwrap_or_else(|| url.clone());
        let archive = conf_archive::build(
            &container.settings(),
            &submission.environment,
            &self.conf,
            &placed,
            &real_url,
        )?;
        let link = Link {
            name: conf_archive::LINK.into(),
            source: Location::Remote(url.clone()),
            role: Role::RunFile,
            is_archive: true,
        };
        placed.push(Placed {
            link,
            url: real_url,
            size: archive.size,
            modified: now,
            is_public: false,
        });
        staged.push((url, archive));
        if self.keeps_staging {
            staged.push((staging.join(PRESERVED_MARK), Blob::from_bytes(PRESERVED_MARK, "yes")));
        }

        let ((sent, tokens), shipment) = both(
            || both(|| self.stage(&staging, &staged, now), || self.tokens(&submission.settings)),
            || provided.map_or_else(provide, Ok),
        );
        let mut shipment = sent.and(shipment)?;
        staged.iter().for_each(|(_, blob)| shipment.count_sent(blob.size));
        context.master.tokens = tokens?.to_bytes();
        context.master.resources = placed.iter().map(local_resource).collect();
        Ok((context, shipment))
    }

    /// A node may have no mount table. Nor is it known who may pass the folders above a mount.
    fn resolve_mounts(&self, placed: &mut Placed) {
        if placed.url.scheme == "viewfs"
            && let Some(url) = self.conf.behind_mounts(&placed.url)
        {
            (placed.url, placed.is_public) = (url, false);
        }
    }

    fn stage(&self, staging: &Url, staged: &[(Url, Blob)], modified: u64) -> Result<()> {
        let files = self.staging_files()?;
        let progress = transfer("staging", staged.iter().map(|(_, blob)| blob.size).sum());
        let write = |(url, blob): &(Url, Blob)| -> io::Result<()> {
            files.write(&url.path, blob, progress.as_ref())?;
            files.set_modified(&url.path, modified)
        };
        let written = files.create_folder(&staging.path).and_then(|()| map_parallel(staged, write));
        written.map(drop).map_err(|error| explain_failure(error, "write to", staging))
    }
}

/// The job sees only the link's name, and a NodeManager without a UTF-8 locale cannot fetch a file
/// whose own is outside ASCII.
pub(crate) fn with_plain_name(mut blob: Blob) -> Blob {
    blob.name = safe_file_name(&blob.name);
    blob
}

impl Plan {
    pub fn preview(&self) -> Preview {
        let mut uploads = self.survey.as_ref().map(Survey::uploads).unwrap_or_default();
        for source in &self.sources {
            if let Source::Staged(blob) = source {
                uploads.push(Upload {
                    name: blob.name.clone(),
                    size: blob.size,
                    placement: Placement::ToStaging,
                });
            }
        }
        let entry =
            |link: &Link| format!("{}{}", link.name, if link.is_archive { "/" } else { "" });
        let mut working_folder: Vec<String> = self
            .links
            .links
            .iter()
            .map(entry)
            .chain([format!("{}/", conf_archive::LINK)])
            .collect();
        working_folder.sort();
        Preview { uploads, working_folder }
    }
}
