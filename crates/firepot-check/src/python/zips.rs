//! What Python cannot do with the files of `--py-files`.

use std::collections::BTreeMap;

use firepot_python::is_standard_module;
use firepot_spark::{Master, Resource, Submission};

use super::interpreter::SHIP_ONE;
use super::roots::{Zip, is_extension};
use super::trace::{SPARKS_PACKAGES, Trace};
use crate::Finding;

/// A package with more extension modules than this is not merely sped up by them.
const MOST_SPEED_UPS: usize = 5;
const MOST_NEIGHBOURS: usize = 500;
const READS_ZIPS: [&str; 4] = ["pkgutil", "resources", "zipfile", "__loader__"];
const OPENS_PATHS: [&str; 5] = ["open(", "read_", ".read(", "load(", "fileConfig("];

pub(super) fn check(trace: &Trace) -> Vec<Finding> {
    let compiled = |file: &String| {
        let message = format!("Python cannot load {file} from a zip");
        let fix = format!("put compiled packages in an environment: {SHIP_ONE}");
        Finding::new("python-zip-extension", message, fix)
    };
    let certain = trace.blocked_by.as_ref().map(|(file, site)| {
        compiled(file).because(format!("{site} imports it")).proven(!trace.is_partial)
    });
    let likely = trace
        .compiled_packages
        .first()
        .map(|file| compiled(file).because("its package has no pure Python to fall back on"));
    let data = trace.opens_data.as_ref().map(|(module, data)| {
        Finding::new(
            "python-zip-data",
            format!("{module} seems to open {data} by a path, which leads into a zip"),
            "read it with importlib.resources.files(__package__) or pkgutil.get_data",
        )
        .because("it uses __file__, and has that file's name in a string")
    });
    certain.or(likely).into_iter().chain(data).collect()
}

pub(super) fn not_importable(submission: &Submission) -> impl Iterator<Item = Finding> {
    let judge = |file: &Resource| {
        let name = file.file_name();
        let (who, why, fix) = match name.rsplit_once('.')?.1 {
            "gz" | "tgz" | "tar" | "bz2" | "xz" | "zst" => (
                "Python",
                "it imports from zips, but from no other kind of archive",
                "zip the package from the folder that holds it",
            ),
            // YARN's client puts every one of them on the containers' PYTHONPATH.
            "whl" if submission.master != Master::Yarn => (
                "the executors",
                "pyspark adds only .zip, .egg and .jar files to their import path",
                "copy it to a name that ends in .zip",
            ),
            _ => return None,
        };
        let message = format!("{who} cannot import from {name}");
        Some(Finding::new("python-file-not-importable", message, fix).because(why))
    };
    submission.app.py_files.iter().filter_map(judge)
}

/// The zip's name and its file for a module that it has below a top folder, or without its own.
pub(super) fn misplaced(zip: &Zip, module: &str) -> Option<(String, String)> {
    if is_standard_module(module) {
        return None;
    }
    let stem = module.replace('.', "/");
    let endings = [format!("/{stem}/__init__.py"), format!("/{stem}.py")];
    let is_module = |file: &&String| {
        let folder = endings.iter().find_map(|ending| file.strip_suffix(ending));
        folder.is_some_and(|folder| !zip.entries.contains_key(&format!("{folder}/__init__.py")))
    };
    let deeper = zip.entries.keys().filter(is_module).min_by_key(|file| file.len());
    let is_its_inside = zip.name.split('.').next() == Some(module);
    let bare = zip.entries.get_key_value("__init__.py").filter(|_| is_its_inside);
    Some((zip.name.clone(), deeper.or(bare.map(|(file, _)| file))?.clone()))
}

/// One extension module of each package that needs them. `is_blocked` tries importing a package.
pub(super) fn compiled_packages(
    zip: &Zip,
    mut is_blocked: impl FnMut(&str) -> bool,
) -> Vec<String> {
    let mut packages = BTreeMap::<_, Vec<_>>::new();
    for file in zip.entries.keys().filter(|file| is_extension(file)) {
        let stem = file.split('.').next().unwrap_or_default();
        if let Some((package, _)) = stem.split_once('/')
            && !zip.entries.contains_key(&format!("{stem}.py"))
        {
            packages.entry(package).or_default().push(file);
        }
    }
    packages.retain(|package, files| {
        zip.entries.contains_key(&format!("{package}/__init__.py"))
            && (files.len() > MOST_SPEED_UPS || is_blocked(package))
    });
    packages.values().map(|files| format!("{}/{}", zip.name, files[0])).collect()
}

/// `text` is that of `module`, a file of the zip.
pub(super) fn data_opened_by_path(zip: &Zip, module: &str, text: &str) -> Option<String> {
    let has_any = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    if !text.contains("__file__") || !has_any(&OPENS_PATHS) || has_any(&READS_ZIPS) {
        return None;
    }
    let is_named = |file: &&String| {
        let name = file.rsplit('/').next().unwrap_or_default();
        let is_data = name.contains('.') && !name.contains(".py") && !is_extension(name);
        is_data && ['"', '\''].iter().any(|quote| text.contains(&format!("{name}{quote}")))
    };
    let package = module.find('/').map_or("", |slash| &module[..=slash]);
    zip.starting_with(package).take(MOST_NEIGHBOURS).find(is_named).cloned()
}

pub(super) fn sparks_packages(zip: &Zip) -> impl Iterator<Item = (String, String, String)> {
    SPARKS_PACKAGES.iter().filter_map(|package| {
        let text = zip.read(&format!("{package}/version.py"))?;
        let line = text.lines().find(|line| line.starts_with("__version__"))?;
        Some((package.to_string(), line.split(['"', '\'']).nth(1)?.to_owned(), zip.name.clone()))
    })
}
