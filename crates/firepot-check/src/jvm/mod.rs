//! Rules on jars and classes: whether the application links against the Spark that will run it.

mod causes;
mod class;
mod class_path;
mod data_sources;
mod entries;
mod evidence;
mod fixes;
mod index;
mod layout;
mod link;
mod loaders;
mod signature;
mod usage;
mod versions;

use std::path::PathBuf;

use anyhow::Result;
use firepot_content::Digest;
use firepot_jvm::manifest_attribute;
use firepot_spark::{Library, Master};
use serde::Serialize;

use self::class::{Kind, Name};
use self::class_path::{ClassPath, Part};
use self::entries::Entries;
use self::fixes::Fixes;
use self::layout::{Layout, Role};
use self::link::{Linker, Strength, Summaries};
pub(crate) use self::usage::used_jars;
use crate::{Finding, Subject};

pub(crate) const CODES: &[&str] = &[
    "main-class",
    "class-version",
    "scala-version",
    "spark-version",
    "connector-version",
    "library-conflict",
    "hidden-version",
    "spark-displaced",
    "loader-conflict",
    "missing-class",
    "provided-missing",
    "missing-data-source",
    "merged-services",
    "broken-signature",
    "hard-coded-master",
];

/// What the submission does not say.
#[derive(Debug, Default, Serialize)]
pub struct Target {
    /// The folder with the bytes of the runtime's jars.
    pub spark_jars: PathBuf,
    /// Whether they are the very jars of the pod's image.
    pub is_exact: bool,
    /// The image has jars of its own on the class path.
    pub has_other_jars: bool,
    /// The driver's.
    pub java: Option<u32>,
    /// What the build compiled against and does not ship.
    pub provided: Vec<Library>,
    /// The libraries that the build file names, by identity.
    pub direct: Vec<String>,
    /// How many bytes of class files may be read afresh. The next check goes on from there.
    #[serde(skip)]
    pub budget: Option<u64>,
}

/// One role's view, which every rule of this family takes.
struct Scene<'a> {
    subject: &'a Subject<'a>,
    target: &'a Target,
    path: &'a ClassPath<'a>,
    fixes: Fixes<'a>,
}

impl Scene<'_> {
    /// Whether a fault on a path that must be taken is sure to end the job.
    fn proves(&self) -> bool {
        self.path.layout.role == Role::Driver && !self.path.layout.may_be_hidden
    }

    /// Whether a class that was not found could still exist.
    fn may_have_unseen_jars(&self) -> bool {
        let names_a_file = |entry| {
            let listed =
                manifest_attribute(&self.path.text(entry), "Class-Path").unwrap_or_default();
            listed
                .split(' ')
                .any(|name| self.path.jar(entry.jar).path.with_file_name(name).is_file())
        };
        let manifest = Name::of("META-INF/MANIFEST.MF");
        self.path.layout.is_open
            || self.path.copies_in(Part::Application, manifest).any(names_a_file)
    }
}

pub fn check(subject: &Subject, target: &Target) -> Result<Vec<Finding>> {
    let submission = subject.submission;
    let driver = Layout::of(submission, target, Role::Driver)?;
    let executor = Layout::of(submission, target, Role::Executor)?;
    let executor = Some(executor)
        .filter(|own| submission.master != Master::Local && own.differs_from(&driver));
    let layouts: Vec<&Layout> = [&driver].into_iter().chain(&executor).collect();
    let (named, formats) =
        (entries::named_in_settings(submission), data_sources::in_script(submission));
    if driver.users_jars().next().is_none() && named.is_empty() && formats.is_empty() {
        return Ok(Vec::new());
    }
    let job = (
        &submission.app.main_class,
        &named,
        &formats,
        submission.master == Master::Local,
        subject.tool,
    );
    let key = Digest::of_key(&("jvm findings", env!("CARGO_PKG_VERSION"), &layouts, target, job));
    if let Some(known) = subject.cache.recall(&key) {
        return Ok(known);
    }

    let (mut findings, mut is_final) = (Vec::new(), true);
    for layout in layouts {
        let Some(path) = ClassPath::new(layout, subject.cache) else { return Ok(Vec::new()) };
        let scene = Scene { subject, target, path: &path, fixes: Fixes::new(subject) };
        let (found, is_whole) = examine(&scene, &named, &formats);
        let is_new =
            |new: &Finding| !findings.iter().any(|old: &Finding| old.message == new.message);
        findings.extend(found.into_iter().filter(is_new).collect::<Vec<_>>());
        is_final &= is_whole && layout.users_jars().chain(&layout.spark).all(|jar| jar.is_settled);
    }
    if is_final {
        subject.cache.remember(&key, &findings);
    }
    Ok(findings)
}

fn link<'a>(scene: &Scene<'a>, named: &[(String, String)]) -> (Linker<'a>, Entries) {
    let Scene { subject, target, path, .. } = scene;
    let (app, layout) = (&subject.submission.app, path.layout);
    let application = format!("{:?} {:?} {}", layout.role, app.main_class, app.primary.file_name());
    let summaries = Summaries::open(&application, target.budget, subject.cache);
    let newest = Some(*subject.submission.runtime.java_versions().end());
    let mut linker = Linker::new(path, summaries, target.java.or(newest));
    let entries = Entries::follow(scene, &mut linker, named);
    linker.summaries.save();
    (linker, entries)
}

/// Also returns whether every reachable class was read.
fn examine(scene: &Scene, named: &[(String, String)], formats: &[String]) -> (Vec<Finding>, bool) {
    let ((mut linker, entries), layout) = (link(scene, named), scene.path.layout);
    let mut findings = causes::findings(scene, &linker, &entries);
    findings.extend(loaders::findings(scene, &linker));
    if layout.role == Role::Driver {
        findings.extend(entries::main_class(scene, &mut linker));
        findings.extend(entries::missing_plug_ins(scene, named));
        findings.extend(signature::findings(scene));
        findings.extend(data_sources::findings(scene, &linker, &entries, formats));
        findings.extend(hard_coded_master(scene, &linker, &entries));
        findings.extend(versions::findings(scene, &linker, &entries, &findings));
    }
    (findings, !linker.summaries.is_partial)
}

/// One under a condition is a fallback.
fn hard_coded_master(scene: &Scene, linker: &Linker, entries: &Entries) -> Option<Finding> {
    let mut sites = linker.sites_of(Kind::LocalMaster);
    let site = sites.find(|site| entries.strength(linker, *site) == Strength::Certain)?;
    let message = format!(
        "the code sets the master to {}, so the job will not use the cluster",
        linker.spell_target(site)
    );
    let finding = Finding::new(
        "hard-coded-master",
        message,
        "remove it from the code, and pass --master local[*] to run locally",
    );
    (scene.subject.submission.master != Master::Local)
        .then(|| finding.because(format!("in {}", linker.spell(site.method))))
}
