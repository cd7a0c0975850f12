//! The facts for firepot-check's `archives` rules.

use std::env::consts::{ARCH, OS};

use anyhow::Result;
use firepot_check::Finding;
use firepot_check::archives::{Architecture, Facts, Machine};
use firepot_content::{Digest, SourceFile};
use firepot_environment::System;
use firepot_spark::Master;

use super::{Candidate, Occasion};
use crate::pods::PodImage;

/// From this version on, an image's files say only that its glibc is at least so new.
const FIRST_UNNAMED_GLIBC: u64 = 34;

pub(super) fn check(candidate: &Candidate) -> Result<Vec<Finding>> {
    let facts = Facts {
        project: candidate.project.and_then(|prepared| prepared.python.as_ref()),
        machines: &machines(candidate),
        is_hurried: candidate.occasion == Occasion::Submit,
    };
    firepot_check::archives::check(&candidate.subject, &facts)
}

fn machines<'a>(candidate: &'a Candidate) -> Vec<Machine<'a>> {
    let config = candidate.project.map(|prepared| &prepared.config);
    let stated_glibc = move || {
        let config = config.filter(|config| config.runtime.glibc.is_some())?;
        match config.node_system(None, None).ok()? {
            System::Linux { glibc, .. } => Some(glibc),
            System::ThisMachine => None,
        }
    };
    let bases = match candidate.project.and_then(|prepared| prepared.image.as_ref()) {
        Some(PodImage::Built(plan)) => Vec::from_iter(&plan.bases),
        image => Vec::from_iter(image.and_then(PodImage::base)),
    };
    if !bases.is_empty() {
        let machines = bases.into_iter().map(|base| Machine {
            name: format!("the image {}", base.name),
            architecture: Architecture::named(&base.platform),
            glibc: Box::new(move || {
                base.glibc().ok().filter(|minor| *minor < FIRST_UNNAMED_GLIBC).or_else(stated_glibc)
            }),
        });
        machines.collect()
    } else if candidate.subject.submission.master == Master::Local {
        Vec::from_iter((OS == "linux").then(|| Machine {
            name: "this machine".to_owned(),
            architecture: Architecture::named(ARCH),
            glibc: Box::new(|| own_glibc(candidate)),
        }))
    } else {
        let platform = config.and_then(|config| config.runtime.platform.as_deref());
        vec![Machine {
            name: "the cluster".to_owned(),
            architecture: platform.and_then(Architecture::named),
            glibc: Box::new(stated_glibc),
        }]
    }
}

/// Remembered until the system's libraries change, since finding it may start `ldd`.
fn own_glibc(candidate: &Candidate) -> Option<u64> {
    let cache = candidate.subject.cache;
    let key = Digest::of_key(&("glibc", SourceFile::at("/etc/ld.so.cache").ok()?.fingerprint));
    cache.recall(&key).or_else(|| {
        let (_, minor) = (candidate.occasion != Occasion::Submit).then(System::own_linux)??;
        cache.remember(&key, &minor);
        Some(minor)
    })
}
