//! Whether nodes will get the image that the user means.

use firepot_spark::{DeployMode, Submission};

use super::answers::items;
use super::nodes::nodes;
use super::{K, Pods};
use crate::Finding;

#[derive(Default)]
pub struct Image {
    /// With its registry, and a tag or a digest.
    pub name: String,
    /// Whether its registry says that it has no such image.
    pub is_missing: bool,
    /// What the name stands for now, as `sha256:...`.
    pub digest: Option<String>,
    /// Whether it stood for another image at an earlier check.
    pub has_moved: bool,
}

/// Those that the settings name for pods, the driver's first.
pub fn image_names(Submission { settings, deploy_mode, .. }: &Submission) -> Vec<&str> {
    let roles =
        ["driver", "executor"].into_iter().skip((*deploy_mode == DeployMode::Client).into());
    let of_role = |role| {
        (settings.get(&format!("{K}.{role}.container.image")))
            .or(settings.get(&format!("{K}.container.image")))
    };
    let mut names = Vec::from_iter(roles.filter_map(of_role));
    names.dedup();
    names
}

pub(super) fn check(
    pods: &Pods,
    Image { name, is_missing, digest, has_moved }: &Image,
) -> Option<Finding> {
    let policy = pods.get("container.image.pullPolicy").unwrap_or("IfNotPresent");
    let nodes = nodes(pods).unwrap_or_default();
    // For each copy on a node, all its names.
    let copies = nodes.iter().flat_map(|node| items(&node["status"]["images"]));
    let copies =
        copies.map(|copy| Vec::from_iter(items(&copy["names"]).filter_map(|name| name.as_str())));
    let copies = Vec::from_iter(copies.filter(|names| names.contains(&&**name)));
    if policy == "Never" || policy != "Always" && *is_missing && !copies.is_empty() {
        return None;
    }
    if *is_missing {
        let finding = Finding::new(
            "missing-image",
            format!("the registry has no image {name}"),
            format!("push it, or correct {K}.container.image"),
        );
        return Some(
            finding.because("it answered 404 for the manifest").proven(policy == "Always"),
        );
    }
    let is_stale = |names: &Vec<&str>| {
        let mut digests = names.iter().filter_map(|name| Some(name.split_once('@')?.1)).peekable();
        digest
            .as_ref()
            .is_some_and(|now| digests.peek().is_some() && digests.all(|held| held != now))
    };
    let evidence = match () {
        _ if policy == "Always" || name.contains('@') => return None,
        _ if copies.iter().any(is_stale) => {
            "a node holds another image under that tag than the registry"
        }
        _ if name.ends_with(":latest") => "`latest` moves with each push",
        _ if *has_moved && copies.is_empty() => "the tag has moved since an earlier check",
        _ => return None,
    };
    let finding = Finding::new(
        "moving-tag",
        format!("a node that has pulled {name} before will run its old copy"),
        format!(
            "name the image by digest or by a new tag, or set {K}.container.image.pullPolicy=Always"
        ),
    );
    Some(finding.because(evidence).because("the pull policy is IfNotPresent"))
}
