//! Packages that a project's build knows of, but that its files do not declare.

use std::collections::HashMap;

use anyhow::Result;
use firepot_content::read_toml;
use firepot_environment::LOCK_NAME;
use firepot_inventory::{File, Inventory, Kind, Package, Tier};
use firepot_jvm::Dependency;
use firepot_spark::safe_file_name;

use crate::prepare::Prepared;

pub(super) fn add_resolved(prepared: &Prepared, inventory: &mut Inventory) -> Result<()> {
    let named =
        prepared.dependencies.0.iter().filter(|found| !found.is_loose && !found.group.is_empty());
    let (mut by_name, mut shaded) = (HashMap::new(), Vec::new());
    for found in named {
        let name = found.file_name();
        // Of two with one name, both ship under their group's.
        by_name.insert(safe_file_name(&format!("{}.{name}", found.group)), found);
        by_name.insert(safe_file_name(&name), found);
        if found.is_needed && found.has_no_jar && found.path.extension() == Some("jar".as_ref()) {
            shaded.push(Package { bundled: true, ..package_of(found) });
        }
    }
    let (mut conda, primary) =
        (locked_conda_packages(prepared)?, prepared.submission.app.primary.file_name());
    for piece in &mut inventory.pieces {
        for file in piece.files.iter_mut().filter(|file| !file.hidden) {
            let resolved = by_name.get(file.name());
            let ungrouped = file.packages.first_mut().filter(|own| own.kind == Kind::Jar);
            if let Some((own, found)) = ungrouped.zip(resolved) {
                *own = package_of(found);
            }
            if piece.tier == Tier::Application
                && safe_file_name(file.name()) == safe_file_name(&primary)
            {
                add_missing(file, std::mem::take(&mut shaded));
            } else if file.path == "opt/firepot/env/bin/python" {
                add_missing(file, std::mem::take(&mut conda));
            }
        }
    }
    Ok(())
}

fn package_of(found: &Dependency) -> Package {
    Package::maven(&found.group, &found.artifact, &found.version)
        .with("classifier", &found.classifier)
}

fn add_missing(file: &mut File, mut packages: Vec<Package>) {
    packages.retain(|package| !file.packages.contains(package));
    file.packages.extend(packages);
}

/// Those that `firepot.lock` holds for the environment that was built.
fn locked_conda_packages(prepared: &Prepared) -> Result<Vec<Package>> {
    let (Some(project), Some(requirements), Some(built)) =
        (&prepared.python, &prepared.requirements, &prepared.environment)
    else {
        return Ok(Vec::new());
    };
    let Some(lock) = read_toml(&project.root.join(LOCK_NAME))? else { return Ok(Vec::new()) };
    let text = |table: &toml::Value, key: &str| {
        table.get(key).and_then(toml::Value::as_str).unwrap_or_default().to_owned()
    };
    let list = |table: &toml::Value, key: &str| {
        table.get(key).and_then(toml::Value::as_array).cloned().unwrap_or_default()
    };
    let subject = [
        requirements.source().to_string(),
        built.system.to_string(),
        format!("3.{}", built.python),
    ];
    let mut chosen = list(&lock, "environment");
    chosen.retain(|other| {
        built.has_interpreter()
            && ["source", "system", "python"].map(|key| text(other, key)) == subject
    });
    let package = |locked: toml::Value| {
        let file = text(&locked, "file");
        let (subdir, stem) = file.split_once('/').unwrap_or_default();
        let build = stem.trim_end_matches(".conda").trim_end_matches(".tar.bz2").rsplit('-').next();
        let package = Package::new(Kind::Conda, &text(&locked, "name"), &text(&locked, "version"));
        package.with("build", build.unwrap_or_default()).with("subdir", subdir)
    };
    let packages = chosen.iter().flat_map(|environment| list(environment, "conda")).map(package);
    Ok(packages.filter(|package| requirements.ships(&package.name)).collect())
}
