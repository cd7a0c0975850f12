//! The facts for firepot-check's rule on components that the image leaves out.

use anyhow::Result;
use firepot_check::components::{self, Reached};
use firepot_check::{Finding, Subject};
use firepot_content::Cache;
use firepot_image::{Component, Selection};

use super::{Candidate, Occasion, jvm};
use crate::prepare::Prepared;

pub(super) fn check(Candidate { subject, project, .. }: &Candidate) -> Result<Vec<Finding>> {
    let Some((prepared, base)) = project.and_then(|own| Some((own, own.base()?))) else {
        return Ok(Vec::new());
    };
    let without = if base.has_spark() { base.without() } else { prepared.config.without.clone() };
    if without.is_empty() {
        return Ok(Vec::new());
    }
    let selection = Selection::new(&subject.submission.runtime.jars, &without);
    let dropped = |jar: &str| selection.drops(jar).map(|Component { name, .. }| *name);
    let reached = reached_jars(prepared, subject.cache)?;
    Ok(components::check(&reached, dropped, base.has_spark().then_some(&base.name)))
}

pub(crate) fn reached_jars(prepared: &Prepared, cache: &Cache) -> Result<Reached> {
    let subject = Subject { submission: &prepared.submission, tool: prepared.tool, cache };
    let candidate = Candidate { subject, project: Some(prepared), occasion: Occasion::Check };
    components::reached(&subject, &jvm::target(&candidate)?, prepared.python.as_ref())
}
