//! Having uv install one pinned package, from a wheel or from source.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use firepot_content::{Blob, Cache, Digest, list_folder};
use firepot_fetch::with_login;
use firepot_report::{Hint, refuse, step};
use ignore::WalkBuilder;

use crate::package::Package;
use crate::pin::Pin;
use crate::record::is_as_recorded;
use crate::uv::{file_url, find_uv, output_of, platform_options};
use crate::workshop::Workshop;
use crate::{Requirements, pylock, site_packages};

impl Requirements {
    /// It has no files if its marker rules out the target.
    pub(crate) fn install(&self, pin: &Pin, workshop: &Workshop) -> Result<Package> {
        let local = pin.path.as_ref().map(|path| self.root.join(path));
        let content = local.as_ref().map(|path| digest_of_source(path, workshop.cache));
        let content =
            content.transpose().with_context(|| format!("cannot install {}", pin.label()))?;
        // Without hashes, the same version from elsewhere may be other bytes.
        let origin = (pin.hashes.is_empty() && local.is_none())
            .then(|| {
                anyhow::Ok((&self.options, &pin.entry, self.wheel_folder_digests(workshop.cache)?))
            })
            .transpose()?;
        let build_options =
            Vec::from_iter(self.options.iter().filter(|option| option.contains("-binary")));
        let identity = (Pin { path: None, ..pin.clone() }, content, origin, build_options);
        Package::make(&pin.name, &identity, workshop, |folder| {
            if pin.marker.is_none() {
                step(format!("installing {}", pin.label()));
            }
            self.run_install(pin, local.as_deref(), folder, workshop)
                .map_err(|error| explain(error, pin, workshop))
        })
    }

    pub(crate) fn wheel_folder_digests(&self, cache: &Cache) -> Result<Vec<Digest>> {
        let files = self.wheel_folders.iter().flat_map(|folder| list_folder(folder));
        files.filter(|path| path.is_file()).map(|path| digest_of_source(&path, cache)).collect()
    }

    fn run_install(
        &self,
        pin: &Pin,
        local: Option<&Path>,
        folder: &Path,
        workshop: &Workshop,
    ) -> Result<()> {
        let (scratch, uv, python) =
            (workshop.cache.scratch()?, find_uv(workshop.cache)?, workshop.interpreter()?);
        let mut list = scratch.path().join("package.txt");
        if let Some(entry) = &pin.entry {
            let mut entry = entry.clone();
            entry.extend(pin.marker.clone().map(|marker| ("marker".to_owned(), marker.into())));
            list.set_file_name("pylock.toml");
            fs::write(&list, pylock::write(vec![entry]))?;
        } else {
            let source = match (local, &pin.url) {
                (Some(path), _) => format!(" @ {}", file_url(path)?),
                (None, Some(url)) => format!(" @ {}", with_login(url, &self.all_text())),
                (None, None) => {
                    format!("=={}", pin.version.as_deref().context("it has no version")?)
                }
            };
            let indexes = self.indexes_of.get(&pin.name).cloned().unwrap_or_default();
            self.write_list(
                &list,
                &[format!("{}{source}{}", pin.name, pin.conditions())],
                &indexes,
            )?;
        }
        let mut install = self.uv_command(
            &uv,
            &["pip", "install", "--no-deps", "--verify-hashes", "--link-mode=copy"],
        );
        install.args(platform_options(workshop.system)).arg("--python").arg(python);
        if local.is_some_and(Path::is_dir) {
            build_elsewhere(&mut install, &pin.name, scratch.path())?;
        }
        output_of(install.arg("--prefix").arg(folder).arg("--requirements").arg(list))?;
        // uv links its cache into virtual environments, so an edit in one of those changes it.
        if !is_as_recorded(&folder.join(site_packages(workshop.python))) {
            fs::remove_dir_all(folder)?;
            output_of(install.arg("--no-cache"))?;
        }
        Ok(())
    }

    /// Where the user may have written a login.
    pub(crate) fn all_text(&self) -> Vec<String> {
        [&self.lines[..], &self.constraints, &self.options, &self.inputs].concat()
    }
}

/// setuptools would build in the package's own folder, and keep modules there that were deleted.
fn build_elsewhere(install: &mut Command, name: &str, scratch: &Path) -> Result<()> {
    let (settings, place) =
        (scratch.join("setup.cfg"), scratch.display().to_string().replace('%', "%%"));
    fs::write(
        &settings,
        format!("[build]\nbuild_base = {place}/build\n[egg_info]\negg_base = {place}\n"),
    )?;
    install.env("DIST_EXTRA_CONFIG", settings).arg(format!("--reinstall-package={name}"));
    Ok(())
}

fn explain(error: anyhow::Error, pin: &Pin, workshop: &Workshop) -> anyhow::Error {
    let (said, name, Workshop { system, python, .. }) = (error.to_string(), &pin.name, workshop);
    let skip = format!(
        "if the job never imports it, add `skip = [\"{name}\"]` under [python] in firepot.toml"
    );
    let other_version = format!(
        "pin a version that has a wheel for Python 3.{python} on {system}, or set another `python` or `glibc` under [runtime]"
    );
    let hint = if said.contains("Hash mismatch") {
        "the file is not the one that was pinned; if you trust it, correct the hash, or delete firepot.lock if it came from there".to_owned()
    } else if said.contains("is not compatible with the target") {
        format!(
            "this machine cannot compile for {system}, so build on one that can, or {other_version}\n{skip}"
        )
    } else if said.contains("Failed to build") || said.contains("Failed to download and build") {
        format!("install what its build needs, or {other_version}\n{skip}")
    } else {
        format!("check the package index, or {other_version}\n{skip}")
    };
    error.context(format!("cannot install {}", pin.label())).hint(hint)
}

/// Of a file, or of the files in a folder that are not a build's leavings.
pub(crate) fn digest_of_source(path: &Path, cache: &Cache) -> Result<Digest> {
    if path.is_file() {
        return Ok(cache.piece(Blob::from_file("", path)?)?.digest);
    } else if !path.is_dir() {
        refuse!("there is no {}", path.display(); "correct that path in the project's requirements");
    }
    let is_source = |entry: &ignore::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !(name == "__pycache__"
            || name.ends_with(".egg-info")
            || entry.depth() == 1 && ["build", "dist", "target"].contains(&&*name)
            || entry.path().join("pyvenv.cfg").exists())
    };
    let mut files = Vec::new();
    // A build may pack what git ignores, such as generated modules.
    for entry in WalkBuilder::new(path)
        .standard_filters(false)
        .hidden(true)
        .follow_links(true)
        .filter_entry(is_source)
        .build()
    {
        let file = entry?.into_path();
        if file.is_file() {
            files.push((file.strip_prefix(path)?.to_string_lossy().into_owned(), file));
        }
    }
    Ok(cache.piece(Blob::tar("", files)?)?.digest)
}
