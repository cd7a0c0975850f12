//! Files and folders of the user's choosing, which firepot writes whole or not at all.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_report::refuse;
use tempfile::TempDir;

use crate::{Blob, SWEEP_INTERVAL, draft_name, is_abandoned, list_folder};

const DRAFT_PREFIX: &str = ".firepot-";

impl Blob {
    /// Puts the bytes in place of the file at `path`, in one step.
    pub fn replace(&self, path: &Path) -> Result<()> {
        let replace = || -> Result<()> {
            let path = std::path::absolute(path)?;
            let drafts = drafts_in(path.parent().unwrap_or(&path))?;
            let draft = drafts.path().join("file");
            self.save_as(&draft)?;
            Ok(fs::rename(draft, path)?)
        };
        replace().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// A hidden folder that is deleted when dropped, and otherwise by the next to write there.
fn drafts_in(folder: &Path) -> Result<TempDir> {
    for path in list_folder(folder) {
        let name = path.file_name().and_then(|name| name.to_str()?.strip_prefix(DRAFT_PREFIX));
        let is_draft = |name: &&str| name.split('-').count() == 4;
        if name.filter(is_draft).is_some_and(|name| is_abandoned(name, SWEEP_INTERVAL)) {
            let _ = fs::remove_dir_all(path);
        }
    }
    let name = format!("{DRAFT_PREFIX}{}", draft_name());
    Ok(tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(folder)?)
}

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
        // Without a whole marker, the next run would take firepot's files for the user's.
        let mark =
            |names: &[PathBuf]| Blob::from_bytes("", serde_json::to_vec(names)?).replace(&marker);
        let replace = || -> Result<()> {
            fs::create_dir_all(folder)?;
            let scratch = drafts_in(folder)?;
            let draft = |index: usize| scratch.path().join(index.to_string());
            for (index, (_, blob)) in files.iter().enumerate() {
                blob.save_as(&draft(index))?;
            }
            mark(&[&earlier[..], &names[..]].concat())?;
            for (index, name) in names.iter().enumerate() {
                let path = folder.join(name);
                fs::create_dir_all(path.parent().unwrap_or(folder))?;
                fs::rename(draft(index), path)?;
            }
            for name in earlier.iter().filter(|name| is_inside(name) && !names.contains(name)) {
                let _ = fs::remove_file(folder.join(name));
            }
            mark(&names)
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
