//! `firepot build` and `firepot ship`: an application in a form that stock spark-submit runs.

use std::path::Path;

use anyhow::Result;
use firepot_content::OutputFolder;
use firepot_kubernetes::operator_manifest;
use firepot_report::{refuse, warn};
use firepot_spark::{
    DeployMode, Location, Master, Origin, Resource, Setting, Submission, SubmitLine, Warming,
    is_secret,
};
use serde::Serialize;

use crate::outcome::{Outcome, Phase};
use crate::pods::PodImage;
use crate::prepare::Purpose;
use crate::{Firepot, Request};

#[derive(Debug, Serialize)]
pub struct Exported {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// spark-submit's arguments; empty if nothing was written or stored.
    pub args: Vec<String>,
    /// The same as one line for a shell.
    #[serde(skip)]
    pub command: String,
    /// The same as `spark-defaults.conf` lines, with the rest of the command in a comment.
    #[serde(skip)]
    pub defaults: String,
    /// The same as a SparkApplication, on Kubernetes.
    #[serde(skip)]
    pub operator: Option<String>,
}

impl Firepot {
    pub fn build(&self, request: &Request, output: Option<&Path>) -> Result<Exported> {
        let mut prepared = self.prepare(request, Purpose::Files)?;
        if output.is_some() || prepared.submission.master != Master::Local {
            self.pack_python(&mut prepared)?;
        }
        self.unpack_environment(&mut prepared, output.is_some())?;
        self.cache.sweep_if_due();
        let Some(folder) = output.map(std::path::absolute).transpose()? else {
            return Ok(Exported {
                outcome: prepared.outcome,
                args: Vec::new(),
                command: String::new(),
                defaults: String::new(),
                operator: None,
            });
        };
        let app = &mut prepared.submission.app;
        app.list_libraries()?;
        let own = [&mut app.primary]
            .into_iter()
            .chain(&mut app.project_archive)
            .chain(&mut app.environment_archive)
            .map(|resource| ("", resource));
        let mut files = Vec::new();
        for (place, resource) in own
            .chain(app.jars.iter_mut().chain(&mut app.py_files).map(|resource| ("lib/", resource)))
        {
            if let Some(blob) = resource.blob()? {
                let name = format!("{place}{}", blob.name);
                resource.location = Location::Client(folder.join(&name));
                files.push((name, blob));
            }
        }
        OutputFolder::write(&folder, &files)?;
        prepared.outcome.end_phase(Phase::Build);
        exported(&prepared.submission, prepared.outcome)
    }

    pub fn ship(&self, request: &Request) -> Result<Exported> {
        let mut prepared = self.prepare(request, Purpose::Cluster)?;
        if matches!(prepared.image, Some(PodImage::Built(_)))
            && prepared.submission.deploy_mode == DeployMode::Client
        {
            refuse!("a driver in client mode cannot read the code in an image"; "pass --deploy-mode cluster, or set `delivery = \"store\"`");
        }
        let manager =
            self.manager(&prepared.submission.settings, &prepared.submission.environment)?;
        prepared.warm.warming = Warming::Train;
        self.pack_for_cluster(&mut prepared)?;
        // A printed command outlives whatever is in this machine's cache.
        if prepared.submission.master != Master::Standalone {
            self.warm_cluster(manager.as_ref(), &mut prepared.submission, &mut prepared.warm);
        }
        self.unpack_environment(&mut prepared, true)?;
        let submission = &mut prepared.submission;
        prepared.outcome.shipment += manager.publish(submission)?;
        if let Some(archive) = submission
            .app
            .project_archive
            .as_ref()
            .filter(|_| submission.deploy_mode == DeployMode::Client)
        {
            // Spark fetches py-files for a driver on the client, but unpacks no archive in time.
            submission.app.py_files.push(Resource::from(archive.location.clone()));
        }
        prepared.outcome.end_phase(Phase::Ship);
        self.tidy(manager.as_ref());
        exported(&prepared.submission, prepared.outcome)
    }
}

fn exported(submission: &Submission, outcome: Outcome) -> Result<Exported> {
    let is_given = |key: &str, setting: &Setting| match setting.origin {
        // spark-submit reads these again by itself.
        Origin::Defaults(_) | Origin::Variable(_) => false,
        Origin::Default => {
            !["local[*]", "client"].contains(&&*setting.value)
                || !matches!(key, "spark.master" | "spark.submit.deployMode")
        }
        _ => true,
    };
    for (key, _) in submission
        .settings
        .iter()
        .filter(|(key, setting)| is_given(key, setting) && is_secret(key, &setting.value))
    {
        warn(format!("{key} looks secret and is left out of the command; pass it yourself"));
    }
    let keep =
        |key: &str, setting: &Setting| is_given(key, setting) && !is_secret(key, &setting.value);
    // The operator runs elsewhere, so it needs this machine's defaults too.
    let for_operator = |key: &str, setting: &Setting| !is_secret(key, &setting.value);
    let operator = (submission.master == Master::Kubernetes)
        .then(|| operator_manifest(submission, for_operator))
        .transpose()?;
    let line = SubmitLine::new(submission, keep);
    let command = |args: &[String]| {
        shlex::try_join(["spark-submit"].into_iter().chain(args.iter().map(String::as_str)))
    };
    let rest = command(&line.application())?.replace('\r', "\n").replace('\n', "\n# ");
    let args = line.args();
    Ok(Exported {
        outcome,
        command: command(&args)?,
        defaults: format!("{}# {rest}\n", line.defaults()),
        operator,
        args,
    })
}
