//! The module that does for an environment what `conda activate` would, as Spark runs nothing first.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use serde_json::json;

use crate::package::Package;
use crate::site_packages;
use crate::workshop::Workshop;

const MODULE: &str = "_firepot_environment";

pub(crate) fn startup_package(
    packages: &[Package],
    variables: &BTreeMap<String, String>,
    workshop: &Workshop,
) -> Result<Package> {
    let mut scripts = Vec::new();
    for package in packages {
        let own = package
            .files
            .iter()
            .filter(|file| file.starts_with("etc/conda/activate.d/") && file.ends_with(".sh"));
        // Each worker would start a shell for them, and those that set no variable do nothing for it.
        scripts.extend(own.filter(|file| {
            fs::read_to_string(package.folder.join(file)).is_ok_and(|text| text.contains("export "))
        }));
    }
    scripts.sort();
    // JSON strings, and lists and objects of them, are Python literals too.
    let module = format!(
        "{}\n\nactivate({}, {})\n",
        include_str!("startup.py"),
        json!(variables),
        json!(scripts)
    );
    let package = Package::make("start-up", &module, workshop, |folder| {
        let site = folder.join(site_packages(workshop.python));
        fs::create_dir_all(&site)?;
        fs::write(site.join(format!("{MODULE}.py")), &module)?;
        Ok(fs::write(site.join(format!("{MODULE}.pth")), format!("import {MODULE}\n"))?)
    })?;
    Ok(Package { is_interpreter: true, ..package })
}
