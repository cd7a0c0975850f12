//! Which of Spark's jars the application's classes use.

use anyhow::Result;
use firepot_content::Digest;

use super::class_path::{ClassPath, Part};
use super::fixes::Fixes;
use super::layout::{Layout, Role};
use super::link::{Link, Site};
use super::{Scene, Target, entries, link};
use crate::Subject;
use crate::components::{Reached, signs_in};

pub(crate) fn used_jars(subject: &Subject, target: &Target) -> Result<Reached> {
    let submission = subject.submission;
    let layout = Layout::of(submission, target, Role::Driver)?;
    let named = entries::named_in_settings(submission);
    let job = (&submission.app.main_class, &named);
    let key = Digest::of_key(&("used jars 1", env!("CARGO_PKG_VERSION"), &layout, target, job));
    if layout.users_jars().next().is_none() && named.is_empty() {
        return Ok(Reached::new());
    } else if let Some(known) = subject.cache.recall(&key) {
        return Ok(known);
    }
    let Some(path) = ClassPath::new(&layout, subject.cache) else {
        anyhow::bail!("a jar is damaged, so what it needs of Spark cannot be told");
    };
    let scene = Scene { subject, target, path: &path, fixes: Fixes::new(subject) };
    let (linker, entries) = link(&scene, &named);
    let mut reached = Reached::new();
    let mut note = |class, evidence: &dyn Fn() -> String| {
        let jar = linker.jar_of(class);
        if jar.part == Part::Spark && !reached.contains_key(&path.jar(jar).name) {
            reached.insert(path.jar(jar).name.clone(), evidence());
        }
    };
    for &method in &linker.reached {
        for used in linker.uses(method) {
            let site = Site { method, reference: used.reference };
            let class = match linker.link_at(site) {
                Some(Link::Class(class)) => class,
                Some(Link::Member(member)) => member.class,
                _ => continue,
            };
            note(class, &|| format!("{} uses {}", linker.spell(method), linker.spell_target(site)));
        }
    }
    // Supertypes, and classes that the settings name.
    let classes = 0..linker.classes.len();
    for class in classes.clone() {
        note(class, &|| format!("the job loads {}", linker.spell_class(class)));
    }
    // Libraries mention settings that they only read.
    for class in classes.filter(|class| entries.is_own(&linker, *class)) {
        for (jar, sign) in signs_in(&linker.words(class).0) {
            reached
                .entry(jar)
                .or_insert_with(|| format!("{} has `{sign}`", linker.spell_class(class)));
        }
    }
    let is_settled = layout.users_jars().chain(&layout.spark).all(|jar| jar.is_settled);
    if is_settled && !linker.summaries.is_partial {
        subject.cache.remember(&key, &reached);
    }
    Ok(reached)
}
