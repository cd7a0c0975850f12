//! Unpacking a distribution while it downloads.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use firepot_fetch::{Checksum, Url, download};
use flate2::read::GzDecoder;

/// `place` maps each file's path below the archive's top folder to its path in `folder`.
pub(crate) fn fetch_distribution(
    url: &Url,
    checksum: &Checksum,
    folder: &Path,
    place: impl Fn(&Path) -> Option<PathBuf>,
) -> Result<()> {
    download(url, checksum, |bytes| {
        for entry in tar::Archive::new(GzDecoder::new(bytes)).entries()? {
            let mut entry = entry?;
            let path: PathBuf = entry.path()?.components().skip(1).collect();
            // The checksum is known only at the end, so no link or `..` may lead out before then.
            let is_plain = entry.header().entry_type().is_file()
                && path.components().all(|part| matches!(part, Component::Normal(_)));
            if let Some(target) =
                place(&path).filter(|_| is_plain).map(|inside| folder.join(inside))
            {
                fs::create_dir_all(target.parent().unwrap_or(folder))?;
                entry.unpack(target)?;
            }
        }
        Ok(())
    })
}
