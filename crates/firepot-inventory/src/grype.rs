//! Running grype on an inventory's SBOM.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use firepot_content::Cache;
use firepot_report::{WithHint, refuse, step};
use serde::Deserialize;
use serde_json::Value;

use crate::findings::group;
use crate::{Finding, Inventory, Scan, Severity};

/// With `fail-on-severity` in the user's own settings, grype reports and then exits with this.
const FOUND_SOME: i32 = 2;

pub struct Grype(PathBuf);

/// No field that decides the result has a default: a report that lacks one is not a clean one.
#[derive(Deserialize)]
struct Report {
    matches: Vec<Match>,
    descriptor: Value,
}

#[derive(Deserialize)]
struct Match {
    vulnerability: Vulnerability,
    artifact: Artifact,
}

#[derive(Deserialize)]
struct Vulnerability {
    id: String,
    severity: Option<String>,
    #[serde(default)]
    fix: Value,
}

#[derive(Deserialize)]
struct Artifact {
    id: String,
    name: String,
}

impl Grype {
    pub fn find() -> Result<Self> {
        let Ok(program) = which::which("grype") else {
            refuse!("there is no grype on PATH, so nothing was scanned"; "install it, as with `conda install -c conda-forge grype` or `brew install grype`");
        };
        Ok(Self(program))
    }

    pub fn scan(&self, inventory: &Inventory, cache: &Cache) -> Result<Scan> {
        let components = inventory.components();
        if components.is_empty() {
            refuse!("{} has no package that firepot can identify", inventory.subject; "scan it with grype itself");
        }
        let Report { matches, descriptor } = self.run(&inventory.sbom(), cache)?;
        let by_id: HashMap<_, _> = components.iter().map(|found| (found.id(), found)).collect();
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for Match { vulnerability: Vulnerability { id, severity, mut fix }, artifact } in matches {
            let Some(component) = by_id.get(&artifact.id) else {
                refuse!("grype reports {id} in {}, but not which component that is", artifact.name; "upgrade grype; firepot is tested with 0.110");
            };
            found.entry((component.tier, component.supply)).or_default().push(Finding {
                id,
                severity: severity.and_then(|text| text.parse().ok()).unwrap_or(Severity::Unknown),
                package: component.package.name.clone(),
                version: component.package.version.clone(),
                purl: component.package.url(),
                fixed_in: fix
                    .get_mut("versions")
                    .and_then(|list| serde_json::from_value(list.take()).ok())
                    .unwrap_or_default(),
                files: component.files.iter().map(|file| file.path.clone()).collect(),
            });
        }
        Ok(Scan {
            scanner: format!("grype {}", descriptor["version"].as_str().unwrap_or_default()),
            database_built: descriptor["db"]["status"]["built"].as_str().map(String::from),
            packages: components.len(),
            tiers: group(found, inventory.image.is_some()),
            gaps: inventory.sbom_gaps(),
        })
    }

    fn run(&self, sbom: &str, cache: &Cache) -> Result<Report> {
        let scratch = cache.scratch()?;
        let input = scratch.path().join("sbom.cdx.json");
        fs::write(&input, sbom)?;
        step("scanning with grype, which may first update its database");
        let output = Command::new(&self.0)
            .arg(format!("sbom:{}", input.display()))
            // Conda packages and jars with no group can be matched only by a CPE.
            .args(["--output", "json", "--add-cpes-if-none"])
            .env("GRYPE_CHECK_FOR_APP_UPDATE", "false")
            .stdin(Stdio::null())
            .output()
            .with_context(|| format!("cannot start {}", self.0.display()))?;
        if !matches!(output.status.code(), Some(0 | FOUND_SOME)) {
            let words = String::from_utf8_lossy(&output.stderr);
            refuse!(
                "grype failed, so nothing was scanned\n{}", words.trim();
                "if it lacks a current database, run `grype db update`, or offline `grype db import FILE`"
            );
        }
        serde_json::from_slice(&output.stdout)
            .context("cannot read grype's report")
            .with_hint("remove `file` and `output` from grype's settings, or upgrade it")
    }
}
