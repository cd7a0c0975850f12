//! With `userClassPathFirst` a class can exist twice. The JVM then refuses any call to Spark whose
//! signature names it.

use std::collections::BTreeMap;

use super::Scene;
use super::class::{Name, classes_in};
use super::class_path::Part;
use super::link::{Link, Linker};
use crate::Finding;

pub(super) fn findings(scene: &Scene, linker: &Linker) -> Vec<Finding> {
    let (path, mut found) = (scene.path, BTreeMap::new());
    let Some(key) = &path.layout.user_first else { return Vec::new() };
    let twice = |name: Name| {
        let own =
            path.copies(name, true).next().filter(|entry| entry.jar.part.is_in_user_loader())?;
        path.copies_in(Part::Spark, name).next().map(|_| own.jar)
    };
    for (id, class) in linker
        .classes
        .iter()
        .enumerate()
        .filter(|(_, class)| class.entry.jar.part.is_in_user_loader())
    {
        let crosses = |link: &Option<Link>| matches!(link, Some(Link::Member(node)) if linker.jar_of(node.class).part.is_the_targets());
        let crossing = class
            .class
            .references
            .iter()
            .zip(&class.links)
            .filter(|(reference, link)| crosses(link) && !reference.member.may_be_in_jdk());
        let crossing: Vec<u16> = crossing.map(|(reference, _)| reference.constant).collect();
        if crossing.is_empty() {
            continue;
        }
        for target in linker.words(id).constants(&crossing) {
            for name in classes_in(target.descriptor.as_bytes()) {
                if let Some(jar) = twice(Name::of(name)) {
                    let shared = String::from_utf8_lossy(name).replace('/', ".");
                    found.entry(jar).or_insert_with(|| {
                        (
                            format!(
                                "{} passes a {shared} to or from {target}",
                                linker.spell_class(id)
                            ),
                            shared,
                        )
                    });
                }
            }
        }
    }
    let finding = |(jar, (evidence, shared)): (_, (String, String))| {
        let message = format!(
            "with {key}, Spark and the job each get their own copy of the classes in {}",
            path.jar(jar).name
        );
        let fix = format!("leave {shared} and its library out of the job, or unset {key}");
        Finding::new("loader-conflict", message, fix).because(evidence)
    };
    found.into_iter().map(finding).collect()
}
