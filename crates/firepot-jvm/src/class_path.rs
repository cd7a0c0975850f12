//! One class path entry that stands for many.

use std::io::Cursor;

use anyhow::Result;
use firepot_content::{Blob, ZipBuilder};
use firepot_spark::{LONGEST_LIST, Url};

/// A jar whose manifest brings in `paths`, in that order. Relative ones start at its own folder.
pub fn class_path_jar(name: &str, paths: &[impl AsRef<str>]) -> Result<Blob> {
    let urls = Vec::from_iter(paths.iter().map(|path| Url::encode(path.as_ref())));
    let entry = format!("Class-Path: {}", urls.join(" "));
    // A manifest's lines hold 72 bytes, and go on after a blank.
    let lines = Vec::from_iter(entry.as_bytes().chunks(70)).join(&b"\r\n "[..]);
    let mut zip = ZipBuilder::new(Cursor::new(Vec::new()));
    zip.add_bytes(
        "META-INF/MANIFEST.MF",
        &[b"Manifest-Version: 1.0\r\n", &lines[..], b"\r\n"].concat(),
    )?;
    Ok(Blob::from_bytes(name, zip.finish()?.into_inner()))
}

/// Such a jar, if these absolute paths are too many for a variable or an argument.
pub fn jar_for_long_class_path(paths: &[String]) -> Result<Option<Blob>> {
    let is_long = paths.iter().map(|path| path.len() + 1).sum::<usize>() > LONGEST_LIST;
    is_long.then(|| class_path_jar("class-path.zip", paths)).transpose()
}
