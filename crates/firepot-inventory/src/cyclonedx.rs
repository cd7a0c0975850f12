//! An inventory as a CycloneDX 1.6 document. It has no serial number and no time, so the same
//! build gives the same bytes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::components::Component;
use crate::{Inventory, Kind, Package};

pub const SBOM_MEDIA_TYPE: &str = "application/vnd.cyclonedx+json";

impl Inventory {
    pub fn sbom(&self) -> String {
        let kind = if self.image.is_some() { "container" } else { "application" };
        let mut subject = json!({ "type": kind, "bom-ref": "subject", "name": self.subject });
        if let Some(digest) = &self.image {
            subject["version"] = json!(digest);
        }
        let gaps = self.sbom_gaps();
        let firepot = json!({ "type": "application", "name": "firepot", "version": env!("CARGO_PKG_VERSION") });
        let mut document = json!({
            "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "version": 1,
            "metadata": {
                "component": subject,
                "tools": { "components": [firepot] },
                "properties": Vec::from_iter(gaps.iter().map(|gap| property("missing", json!(gap)))),
            },
            "compositions": [{ "aggregate": if gaps.is_empty() { "unknown" } else { "incomplete" }, "assemblies": ["subject"] }],
        });
        document["components"] = self.components().iter().map(Component::describe).collect();
        document.sort_all_objects();
        format!("{document:#}\n")
    }
}

impl Component<'_> {
    /// Its `bom-ref`, by which a scanner's findings lead back to it.
    pub fn id(&self) -> String {
        let name = self.package.url().unwrap_or_else(|| self.package.name.clone());
        let supply = format!("{:?}", self.supply).to_lowercase();
        format!("{}:{supply}:{name}", self.tier)
    }

    fn describe(&self) -> Value {
        let package = &self.package;
        let kind = match package.kind {
            Kind::Os => "operating-system",
            Kind::Jvm | Kind::Python => "application",
            _ => "library",
        };
        let places = self.files.iter().map(|file| json!({ "location": file.path }));
        let mut described = json!({
            "bom-ref": self.id(),
            "type": kind,
            "name": package.name,
            "properties": [property("tier", json!(self.tier)), property("supply", json!(self.supply))],
            "evidence": { "occurrences": Vec::from_iter(places) },
        });
        let group = (package.kind == Kind::Maven).then(|| package.group.clone());
        // The schema's limit.
        let version = Some(package.version.chars().take(1024).collect());
        for (key, text) in
            [("group", group), ("version", version), ("purl", package.url()), ("cpe", cpe(package))]
        {
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                described[key] = json!(text);
            }
        }
        let whole_jars = self.files.iter().filter(|file| {
            matches!(package.kind, Kind::Maven | Kind::Jar)
                && file.packages.first() == Some(package)
        });
        let digests =
            BTreeSet::from_iter(whole_jars.filter_map(|file| file.digest.strip_prefix("sha256:")));
        if let [digest] = Vec::from_iter(digests)[..] {
            described["hashes"] = json!([{ "alg": "SHA-256", "content": digest }]);
        }
        described
    }
}

fn property(name: &str, value: Value) -> Value {
    json!({ "name": format!("firepot:{name}"), "value": value })
}

/// Advisories know the JVM and Python by no package URL.
fn cpe(package: &Package) -> Option<String> {
    let product = match package.kind {
        Kind::Jvm => "oracle:openjdk",
        Kind::Python => "python:python",
        _ => return None,
    };
    let is_plain = |found: char| found.is_ascii_alphanumeric() || "._".contains(found);
    let number = package.version.split(|found| !is_plain(found)).next()?;
    // Java 8 is `1.8.0_392`.
    let (version, update) = match number.split_once('_') {
        Some((version, update)) => (version, format!("update{update}")),
        None => (number, "*".to_owned()),
    };
    Some(format!("cpe:2.3:a:{product}:{version}:{update}:*:*:*:*:*:*"))
}
