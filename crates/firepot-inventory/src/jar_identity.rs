//! Which Maven artifacts a jar says that it is, and that it holds.

use firepot_jvm::manifest_attribute;
use firepot_spark::properties;

use crate::file::is_part_of_fat_jar;
use crate::{Kind, Package};

pub(crate) const MANIFEST: &str = "META-INF/MANIFEST.MF";

/// Shading may move the folder, as Hadoop's does.
pub(crate) fn is_pom(path: &str) -> bool {
    path.ends_with("/pom.properties") && path.contains("META-INF/maven/")
}

/// The jar itself first, then what was shaded into it.
pub(crate) fn identify(name: &str, manifest: &str, poms: &[String]) -> Vec<Package> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let mut packages = Vec::from_iter(poms.iter().filter_map(|text| of_pom(text)));
    let is_own = |package: &Package| {
        let whole = format!("{}-{}", package.name, package.version);
        let unprefixed = stem.strip_prefix(&package.group).and_then(|rest| rest.get(1..));
        [Some(stem), unprefixed]
            .iter()
            .flatten()
            .any(|stem| *stem == package.name || stem.starts_with(&whole))
    };
    let own = match packages.iter().position(is_own) {
        Some(index) => Some(Package { bundled: false, ..packages.remove(index) }),
        None => (!is_part_of_fat_jar(name)).then(|| of_name(stem, manifest)),
    };
    own.into_iter().chain(packages).collect()
}

fn of_pom(text: &str) -> Option<Package> {
    let pairs = properties::parse(text).ok()?;
    let value = |name: &str| {
        let found = pairs.iter().find(|(key, _)| key == name);
        found.map(|(_, value)| value.trim()).filter(|value| !value.is_empty())
    };
    let package = Package::maven(value("groupId")?, value("artifactId")?, value("version")?);
    Some(Package { bundled: true, ..package })
}

/// A wrong group would match another project's advisories, so none is guessed.
fn of_name(stem: &str, manifest: &str) -> Package {
    let starts_version = |at: &usize| {
        let first = stem[at + 1..].split('-').next().unwrap_or_default();
        // The `1.2` of `log4j-1.2-api-2.24.3` and the `0` of `kafka-0-10_2.13-4.1.4` are names.
        first.starts_with(|first: char| first.is_ascii_digit())
            && !stem[*at..].contains("_2.1")
            && !stem[*at..].contains("-api-")
    };
    let dash = stem.match_indices('-').map(|(at, _)| at).find(starts_version);
    let (artifact, version) = dash.map_or((stem, ""), |at| (&stem[..at], &stem[at + 1..]));
    // Spark's resolver names its jars `group_artifact-version.jar`.
    if let Some((group, artifact)) = artifact.split_once('_')
        && ["com.", "io.", "net.", "org.", "software."].iter().any(|top| group.starts_with(top))
        && artifact.starts_with(|first: char| first.is_ascii_alphabetic())
        && !version.is_empty()
    {
        return Package::maven(group, artifact, version);
    }
    // sbt writes the coordinates into these three. Other builds put anything there.
    let stated = |name| manifest_attribute(manifest, &format!("Implementation-{name}"));
    let title = artifact.rsplit_once('_').map_or(artifact, |(title, _scala)| title);
    match (stated("Vendor-Id"), stated("Title"), stated("Version")) {
        (Some(group), Some(name), Some(number))
            if name == title && number == version && !group.is_empty() && !group.contains(' ') =>
        {
            Package::maven(&group, artifact, version)
        }
        _ => Package::new(Kind::Jar, artifact, version),
    }
}
