//! Unpacking an image's JVM and Spark on this machine, to train its class cache with no container.

use std::fs;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::symlink;
use std::path::{Component, Path};
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use firepot_warm::{Seeds, Site, jars_in_order};

use crate::arrival::tar_in;
use crate::assemble::AddedLayer;
use crate::class_cache::{ImageJvm, jar_folder};
use crate::facts::path_in_image;
use crate::oci::LAYER;

/// The JVM records the jars' paths as it is given them. This many steps up lead from a folder of the
/// unpacked image to its root here, and in a pod from any likely working folder to the real one.
const DEPTH: usize = 8;

impl ImageJvm<'_> {
    /// Fails if this machine's system or processor is another. Its libraries may still not do.
    pub fn runs_here(&self) -> Result<()> {
        let own = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
        let fits = cfg!(target_os = "linux") && self.draft.architecture() == own;
        ensure!(fits, "this machine cannot run a JVM for {}", self.platform());
        Ok(())
    }

    pub fn lay_out(&self, root: &Path) -> Result<Site> {
        let (draft, cache) = (self.draft, self.cache);
        for layer in &draft.base.layers {
            unpack(draft.base.source.open_layer(layer, cache)?, root)?;
        }
        for layer in &draft.layers[..draft.jvm_layers] {
            let packed = AddedLayer::make(layer, cache)?.part.piece(cache)?.blob;
            packed.read_with(|bytes| unpack(tar_in(LAYER, bytes)?, root))?;
        }
        let here = |path: &str| root.join(draft.facts.resolve(path).trim_start_matches('/'));
        let jars = jar_folder(draft)?;
        let mut names = self.spark.jars.clone();
        names.retain(|name| here(&format!("{jars}/{name}")).is_file());
        let folder = root.join(["firepot"; DEPTH].join("/"));
        fs::create_dir_all(&folder)?;
        Ok(Site {
            java_home: here(&self.java_home()?),
            folder,
            class_path: jars_in_order(&([".."; DEPTH].join("/") + &jars), &names),
            module_options: self.spark.module_options.clone(),
            seeds: Seeds::Kubernetes,
        })
    }
}

/// Files and links only. `unpack_in` writes nothing outside `root`.
fn unpack(layer: impl Read, root: &Path) -> Result<()> {
    let root = root.canonicalize()?;
    for entry in tar::Archive::new(layer).entries()? {
        let mut entry = entry?;
        let (path, kind) = (root.join(&path_in_image(&entry)[1..]), entry.header().entry_type());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_inside = || {
            let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
            folder.is_some_and(|folder| folder.starts_with(&root))
                && !path.components().any(|part| part == Component::ParentDir)
        };
        if let Some(hidden) = name.strip_prefix(".wh.") {
            // An opaque folder is left as it is: at worst the cache then does not fit.
            if !hidden.starts_with('.') && !hidden.is_empty() && is_inside() {
                remove(&path.with_file_name(hidden))?;
            }
        } else if kind.is_file() || kind.is_hard_link() || kind.is_symlink() {
            if is_inside() {
                remove(&path)?;
            }
            let target =
                entry.link_name()?.filter(|_| kind.is_symlink()).map(|target| target.into_owned());
            if !entry.unpack_in(&root)? {
                continue;
            } else if kind.is_file() && entry.header().mtime()? == 0 && name.ends_with(".jar") {
                // The tar crate makes that 1, and the JVM records it.
                fs::File::open(&path)?.set_modified(UNIX_EPOCH)?;
            } else if let Some(target) =
                target.as_deref().and_then(|target| target.strip_prefix("/").ok())
            {
                fs::remove_file(&path)?;
                symlink(root.join(target), &path)?;
            }
        }
    }
    Ok(())
}

fn remove(path: &Path) -> std::io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

#[test]
fn a_layer_stays_inside_its_root() {
    use firepot_content::{Blob, Member};
    let folder = tempfile::tempdir().unwrap();
    let (root, outside) = (folder.path().join("root"), folder.path().join("outside"));
    [&root, &outside].into_iter().try_for_each(fs::create_dir).unwrap();
    fs::write(outside.join("kept"), "").unwrap();
    let add = |members: &[(&str, Member)]| {
        let (members, mut tar) =
            (members.iter().map(|(name, member)| (name.to_string(), member.clone())), Vec::new());
        Blob::tar_of("", members.collect()).write_to(&mut tar).unwrap();
        unpack(&tar[..], &root)
    };
    let file = || crate::draft::text_file("text", 0o644);
    let link = |target: &str| Member::Link(target.to_owned());
    add(&[
        ("etc/a", file()),
        ("etc/b", file()),
        ("java", link("/etc/a")),
        ("out", link("../outside")),
    ])
    .unwrap();
    add(&[("etc/.wh.b", file()), ("out/.wh.kept", file())]).unwrap();
    assert!(add(&[("out/kept", file())]).is_err());
    assert_eq!(fs::read(root.join("java")).unwrap(), b"text");
    assert!(!root.join("etc/b").exists());
    assert_eq!(fs::read(outside.join("kept")).unwrap(), b"");
}
