//! What jars' names say of their versions, where every link holds and the job may still fail.

use std::collections::BTreeMap;

use firepot_spark::Runtime;

use super::Scene;
use super::class_path::{JarId, Part};
use super::entries::Entries;
use super::link::{Link, Linker};
use crate::{BuildTool, Finding};

const HADOOP_CONNECTORS: [&str; 4] = ["hadoop-aws", "hadoop-azure", "hadoop-gcp", "hadoop-aliyun"];

/// The artifact and the version in a file name, which Ivy starts with the group and `_`.
pub(super) fn split_name(name: &str) -> Option<(&str, &str)> {
    let stem = name.strip_suffix(".jar")?;
    let (end, _) = stem.match_indices('-').find(|(at, _)| {
        let number = stem[at + 1..].trim_start_matches(|digit: char| digit.is_ascii_digit());
        number.len() < stem.len() - at - 1 && number.starts_with('.') && !number.contains("_2.1")
    })?;
    let artifact = stem[..end]
        .split_once('_')
        .filter(|(group, _)| group.contains('.') && !group.contains('-'));
    Some((artifact.map_or(&stem[..end], |(_, artifact)| artifact), &stem[end + 1..]))
}

pub(super) fn scala_in_name(name: &str) -> Option<&'static str> {
    ["2.11", "2.12", "2.13"].into_iter().find(|scala| name.contains(&format!("_{scala}")))
}

pub(super) fn is_hadoops(name: &str) -> bool {
    split_name(name).is_some_and(|(artifact, _)| HADOOP_CONNECTORS.contains(&artifact))
}

/// Major and minor.
fn line(version: &str) -> Vec<u32> {
    version.split(['.', '-']).take(2).map_while(|part| part.parse().ok()).collect()
}

pub(super) fn hadoop_mismatch(scene: &Scene, jar: &str) -> Finding {
    let hadoop = scene.subject.submission.runtime.hadoop.as_deref().unwrap_or("VERSION");
    let artifact = split_name(jar).map_or("hadoop-aws", |(artifact, _)| artifact);
    let fix = scene.fixes.depend_on(&format!("org.apache.hadoop:{artifact}:{hadoop}"));
    Finding::new(
        "connector-version",
        format!("{jar} does not match the target's Hadoop {hadoop}"),
        fix + ", with the SDK that it brings",
    )
}

pub(super) fn findings(
    scene: &Scene,
    linker: &Linker,
    entries: &Entries,
    known: &[Finding],
) -> Vec<Finding> {
    let Runtime { hadoop, .. } = &scene.subject.submission.runtime;
    let is_known = |name: &str| known.iter().any(|finding| finding.message.contains(name));
    let other_hadoop = scene
        .path
        .layout
        .users_jars()
        .filter(|jar| is_hadoops(&jar.name) && !is_known(&jar.name))
        .filter_map(|jar| {
            let (artifact, version) = split_name(&jar.name)?;
            let is_hidden = scene.subject.submission.runtime.holds(artifact);
            (!is_hidden && line(version) != line(hadoop.as_ref()?)).then(|| {
                hadoop_mismatch(scene, &jar.name)
                    .because("a connector reads its defaults from Hadoop's own jar")
            })
        });
    let hidden = hidden_choices(scene, linker, entries)
        .into_iter()
        .filter(|(own, _)| !is_known(&scene.path.jar(*own).name));
    let hidden = hidden.map(|(own, (sparks, class))| {
        let (own, sparks) = (&scene.path.jar(own).name, &scene.path.jar(sparks).name);
        Finding::new(
            "hidden-version",
            format!("the job will run with Spark's {sparks}, not with {own}"),
            scene.fixes.relocate(&class, sparks),
        )
        .because(format!("the application calls {class}, and Spark's copy comes first"))
    });
    other_hadoop.chain(hidden).collect()
}

/// The newer libraries that the user chose and calls, with Spark's jar and a class that it hides.
fn hidden_choices(
    scene: &Scene,
    linker: &Linker,
    entries: &Entries,
) -> BTreeMap<JarId, (JarId, String)> {
    let (path, app) = (scene.path, &scene.subject.submission.app);
    let is_chosen = |name: &String| {
        let built = app.libraries.iter().find(|library| library.name == *name);
        scene.subject.tool == BuildTool::None
            || built.is_none_or(|library| scene.target.direct.contains(&library.identity))
    };
    let mut hidden = BTreeMap::new();
    let own = linker.classes.iter().enumerate().filter(|(id, _)| entries.is_own(linker, *id));
    for link in own.flat_map(|(_, class)| &class.links) {
        let Some(Link::Member(node)) = link else { continue };
        let used = &linker.classes[node.class];
        let Some(copy) = path.copies_in(Part::Libraries, used.name).next() else { continue };
        let [ours, sparks] = [copy.jar, used.entry.jar].map(|jar| split_name(&path.jar(jar).name));
        let is_newer = ours
            .zip(sparks)
            .is_some_and(|(ours, sparks)| ours.0 == sparks.0 && line(ours.1) > line(sparks.1));
        if used.entry.jar.part == Part::Spark
            && is_newer
            && copy.place.crc != used.entry.place.crc
            && is_chosen(&path.jar(copy.jar).name)
        {
            hidden
                .entry(copy.jar)
                .or_insert_with(|| (used.entry.jar, linker.spell_class(node.class)));
        }
    }
    hidden
}

#[test]
fn names_split_at_the_version() {
    for (name, parts) in [
        ("guava-33.4.0-jre.jar", Some(("guava", "33.4.0-jre"))),
        ("org.apache.hadoop_hadoop-aws-3.3.4.jar", Some(("hadoop-aws", "3.3.4"))),
        ("spark-sql-kafka-0-10_2.13-4.1.4.jar", Some(("spark-sql-kafka-0-10_2.13", "4.1.4"))),
        (
            "iceberg-spark-runtime-3.5_2.12-1.9.2.jar",
            Some(("iceberg-spark-runtime-3.5_2.12", "1.9.2")),
        ),
        ("job.jar", None),
    ] {
        assert_eq!(split_name(name), parts);
    }
}
