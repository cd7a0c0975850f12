//! Packages that a project's build knows of, but that its files do not declare.

use std::collections::HashMap;

use firepot_inventory::{File, Inventory, Kind, Package, Tier};
use firepot_jvm::Dependency;
use firepot_spark::safe_file_name;

use crate::prepare::Prepared;

pub(super) fn add_resolved(prepared: &Prepared, inventory: &mut Inventory) {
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
    let primary = prepared.submission.app.primary.file_name();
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
            }
        }
    }
}

fn package_of(found: &Dependency) -> Package {
    Package::maven(&found.group, &found.artifact, &found.version)
        .with("classifier", &found.classifier)
}

fn add_missing(file: &mut File, mut packages: Vec<Package>) {
    packages.retain(|package| !file.packages.contains(package));
    file.packages.extend(packages);
}
