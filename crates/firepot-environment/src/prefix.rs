//! An environment made from one that is installed: conda's, a virtual one, or conda's after pip.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::{Cache, list_folder, map_parallel, read_text};
use firepot_fetch::{System, Url};
use firepot_report::{WithHint, note, refuse};
use serde_json::Value;

use crate::interpreter::plain_interpreter;
use crate::package::{Package, list_files};
use crate::pin::{Pin, normalize};
use crate::record::recorded_files;
use crate::startup::startup_package;
use crate::workshop::Workshop;
use crate::{CondaRecord, PythonEnvironment, Requirements, site_packages};

/// The files are taken as they lie, whatever installed them. `project` says what to skip, and
/// which editable install is the application.
pub fn pack_prefix(
    prefix: &Path,
    project: &Requirements,
    cache: &Cache,
) -> Result<PythonEnvironment> {
    const WHAT_TO_PASS: &str =
        "pass the folder of a conda or virtual environment, which has bin/python";
    let prefix = &prefix
        .canonicalize()
        .with_context(|| format!("cannot find {}", prefix.display()))
        .with_hint(WHAT_TO_PASS)?;
    let venv = read_text(&prefix.join("pyvenv.cfg")).ok();
    let has = |python: &u64| prefix.join(site_packages(*python)).is_dir();
    // conda links python3.1 to python3.10.
    let Some(python) =
        (7..100).find(has).filter(|_| venv.is_some() || prefix.join("conda-meta").is_dir())
    else {
        refuse!("{} is neither a conda nor a virtual environment", prefix.display(); "{WHAT_TO_PASS}");
    };
    if venv.as_ref().is_some_and(|settings| {
        settings.replace(' ', "").contains("include-system-site-packages=true")
    }) {
        refuse!("{} also uses the packages of the Python that it was made from", prefix.display(); "make it again without --system-site-packages");
    }
    let system = System::like_this_machine(u64::MAX);
    let mut workshop = Workshop::new(system, python, cache);
    let mut packages = Vec::new();
    if venv.is_some() {
        // Its own interpreter is a link to this machine's.
        let portable = System::like_this_machine(System::USUAL_GLIBC);
        let workshop = Workshop::new(portable, python, cache);
        packages = map_parallel(&plain_interpreter(portable, python, cache)?, |package| {
            Package::of_conda(package, &[], &workshop)
        })?;
    } else {
        workshop = workshop.with_interpreter(prefix.join("bin/python"));
    }

    let (left_out, editables) = survey(prefix, python, project)?;
    let site = format!("{}/", site_packages(python));
    let mut groups: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    let files = list_files(prefix)?;
    for file in
        files.iter().filter(|file| !left_out.contains(*file) && !file.contains("__pycache__/"))
    {
        let is_of_venv = ["pyvenv.cfg", ".gitignore", "lib64"].contains(&&**file)
            || ["bin/python", "bin/activate", "bin/Activate", "bin/deactivate"]
                .iter()
                .any(|start| file.starts_with(start))
            || file.contains("/_virtualenv.");
        if !(venv.is_some() && is_of_venv || file.starts_with("conda-meta/")) {
            let inside = file.strip_prefix(&site).unwrap_or(file);
            let end = file.len() - inside.len() + inside.find('/').unwrap_or(0);
            groups.entry(&file[..end]).or_default().push(file);
        }
    }
    let copied = map_parallel(&Vec::from_iter(groups), |(name, files)| {
        copy_group(name, files, prefix, &workshop)
    })?;
    let has_own = |name: &str| copied.iter().any(|package| package.name == format!("{site}{name}"));
    packages.retain(|package| package.name != "setuptools" || !has_own("setuptools"));
    packages.extend(copied);
    packages.push(conda_records(prefix, project, &workshop)?);
    packages.extend(map_parallel(&editables, |pin| project.install(pin, &workshop))?);
    packages.push(startup_package(&packages, &conda_variables(prefix), &workshop)?);
    Ok(PythonEnvironment::new(packages, system, python))
}

/// The files of packages that stay behind or are editable, and the editable ones to build instead.
fn survey(
    prefix: &Path,
    python: u64,
    project: &Requirements,
) -> Result<(HashSet<String>, Vec<Pin>)> {
    let site = site_packages(python);
    let (mut left_out, mut editables) = (HashSet::new(), Vec::new());
    for path in list_folder(&prefix.join(&site)) {
        let entry = path.file_name().unwrap_or_default().to_string_lossy();
        if entry.ends_with(".egg-link") {
            refuse!("{} points outside the environment", path.display(); "install that package again with a current pip");
        }
        let Some(stem) = entry.strip_suffix(".dist-info").or(entry.strip_suffix(".egg-info"))
        else {
            continue;
        };
        let name = normalize(stem.split('-').next().unwrap_or(stem));
        let source = editable_source(&path);
        if source.is_none() && project.ships(&name) {
            continue;
        }
        let record = recorded_files(&path);
        for (file, _) in &record {
            left_out.insert(
                file.strip_prefix("../../../")
                    .map_or_else(|| format!("{site}/{file}"), String::from),
            );
        }
        // What conda installed may have no RECORD.
        for folder in [&*entry, &name]
            .into_iter()
            .filter(|folder| record.is_empty() && prefix.join(&site).join(folder).is_dir())
        {
            let inside = list_files(&prefix.join(&site).join(folder))?;
            left_out.extend(inside.iter().map(|file| format!("{site}/{folder}/{file}")));
        }
        match source.filter(|_| project.ships(&name)) {
            Some(source) if source == project.root => {
                note(format!("leaving out {name}, which is the application itself"))
            }
            Some(source) => editables.push(Pin {
                name,
                path: Some(source.display().to_string()),
                ..Pin::default()
            }),
            None => {}
        }
    }
    Ok((left_out, editables))
}

fn editable_source(dist_info: &Path) -> Option<PathBuf> {
    let origin: Value =
        serde_json::from_str(&read_text(&dist_info.join("direct_url.json")).ok()?).ok()?;
    let url: Url =
        origin["url"].as_str().filter(|_| origin["dir_info"]["editable"] == true)?.parse().ok()?;
    url.to_file_path().ok().map(|path| path.canonicalize().unwrap_or(path))
}

fn conda_records(prefix: &Path, project: &Requirements, workshop: &Workshop) -> Result<Package> {
    let mut records = CondaRecord::all_in(prefix)?;
    records.retain(|record| project.ships(&normalize(&record.name)));
    Package::make("conda-meta", &("conda records", &records), workshop, |folder| {
        records.iter().try_for_each(|record| record.write_in(folder))
    })
}

/// Those of `conda env config vars`.
fn conda_variables(prefix: &Path) -> BTreeMap<String, String> {
    let state = read_text(&prefix.join("conda-meta/state")).unwrap_or_default();
    let variables = serde_json::from_str::<Value>(&state).map(|mut state| state["env_vars"].take());
    variables.and_then(serde_json::from_value).unwrap_or_default()
}

fn copy_group(
    name: &str,
    files: &[&String],
    prefix: &Path,
    workshop: &Workshop,
) -> Result<Package> {
    let stamp = |file: &&String| {
        let path = prefix.join(file);
        let about = path.metadata().or_else(|_| path.symlink_metadata())?;
        anyhow::Ok((file.to_string(), about.len(), about.ino(), about.ctime(), about.ctime_nsec()))
    };
    let identity = (prefix, files.iter().map(stamp).collect::<Result<Vec<_>>>()?);
    Package::make(name, &identity, workshop, |folder| {
        files.iter().try_for_each(|file| {
            copy(prefix, file, folder)
                .with_context(|| format!("cannot copy {}", prefix.join(file).display()))
        })
    })
}

/// A link stays one only if it leads to somewhere in the environment.
fn copy(prefix: &Path, file: &str, folder: &Path) -> Result<()> {
    let (source, place) = (prefix.join(file), folder.join(file));
    fs::create_dir_all(place.parent().unwrap_or(folder))?;
    if source.is_symlink() {
        let Ok(real) = source.canonicalize() else { return Ok(()) };
        if let Ok(inside) = real.strip_prefix(prefix) {
            return Ok(symlink(
                Path::new(&"../".repeat(file.matches('/').count())).join(inside),
                place,
            )?);
        } else if real.is_dir() {
            return list_files(&real)?.iter().try_for_each(|inner| copy(&real, inner, &place));
        }
    }
    Ok(fs::copy(source, place).map(drop)?)
}
