//! A folder of the user's choosing that firepot fills whole or not at all.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_report::refuse;

use crate::{Blob, list_folder};

pub struct OutputFolder;

impl OutputFolder {
    /// Lists the files that firepot wrote, which are the only ones that it will replace.
    pub const MARKER: &str = ".firepot-output";

    /// Makes `folder` hold `files`, each at its relative path, in place of an earlier output.
    pub fn write(folder: &Path, files: &[(String, Blob)]) -> Result<()> {
        let marker = folder.join(Self::MARKER);
        let listing = fs::read_to_string(&marker).unwrap_or_default();
        let earlier: Vec<PathBuf> = serde_json::from_str(&listing).unwrap_or_default();
        let names: Vec<PathBuf> = files.iter().map(|(name, _)| name.into()).collect();
        let is_foreign = |name: &&PathBuf| !earlier.contains(name) && folder.join(name).exists();
        if let Some(name) = names.iter().find(is_foreign) {
            refuse!(
                "{} exists and firepot did not write it", folder.join(name).display();
                "choose an empty folder, or delete that file"
            );
        }
        let replace = || -> Result<()> {
            fs::create_dir_all(folder)?;
            let scratch = tempfile::Builder::new().prefix(".firepot-").tempdir_in(folder)?;
            let draft = |index: usize| scratch.path().join(index.to_string());
            for (index, (_, blob)) in files.iter().enumerate() {
                blob.save_as(&draft(index))?;
            }
            fs::write(&marker, serde_json::to_vec(&[&earlier[..], &names[..]].concat())?)?;
            for (index, name) in names.iter().enumerate() {
                let path = folder.join(name);
                fs::create_dir_all(path.parent().unwrap_or(folder))?;
                fs::rename(draft(index), path)?;
            }
            for name in earlier.iter().filter(|name| is_inside(name) && !names.contains(name)) {
                let _ = fs::remove_file(folder.join(name));
            }
            Ok(fs::write(&marker, serde_json::to_vec(&names)?)?)
        };
        replace()
            .inspect_err(|_| {
                if list_folder(folder).is_empty() {
                    let _ = fs::remove_dir(folder);
                }
            })
            .with_context(|| format!("cannot write to {}", folder.display()))
    }
}

fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, std::path::Component::Normal(_)))
}
