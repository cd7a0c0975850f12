//! An installed wheel's `RECORD`: its files, each with its hash.

use std::fs::File;
use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use firepot_content::{Digest, list_folder, read_text};

/// Each file's path from `site-packages`, and its SHA-256 if one is given.
pub(crate) fn recorded_files(dist_info: &Path) -> Vec<(String, Option<String>)> {
    let row = |line: &str| {
        let (rest, _size) = line.rsplit_once(',')?;
        let (file, hash) = rest.rsplit_once(',')?;
        let hash = hash.strip_prefix("sha256=").and_then(|hash| URL_SAFE_NO_PAD.decode(hash).ok());
        Some((file.trim_matches('"').to_owned(), hash.map(hex::encode)))
    };
    read_text(&dist_info.join("RECORD")).unwrap_or_default().lines().filter_map(row).collect()
}

/// Whether the files in this `site-packages` are those of the wheels.
pub(crate) fn is_as_recorded(site: &Path) -> bool {
    let is_intact = |(file, hash): (String, Option<String>)| {
        let read =
            |out: &mut dyn io::Write| io::copy(&mut File::open(site.join(&file))?, out).map(drop);
        hash.is_none_or(|hash| Digest::of_stream(read).is_ok_and(|digest| digest.as_str() == hash))
    };
    let folders =
        list_folder(site).into_iter().filter(|path| path.extension() == Some("dist-info".as_ref()));
    folders.flat_map(|folder| recorded_files(&folder)).all(is_intact)
}
