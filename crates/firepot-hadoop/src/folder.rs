//! This machine's own files as a [`FileSystem`], for `file:` URLs.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use firepot_content::Blob;
use firepot_report::Transfer;
use firepot_spark::Url;

use crate::filesystem::{FileSystem, ReadSeek, Stat};

pub(crate) struct Folder {
    user: String,
}

impl Folder {
    pub fn new() -> Self {
        Self { user: owner_name(rustix::process::geteuid().as_raw()) }
    }
}

fn owner_name(uid: u32) -> String {
    format!("uid {uid}")
}

fn stat(path: &Path) -> io::Result<Option<Stat>> {
    let Some(metadata) = unless_missing(fs::metadata(path))? else { return Ok(None) };
    Ok(Some(Stat {
        path: path.to_string_lossy().into_owned(),
        size: metadata.len(),
        is_folder: metadata.is_dir(),
        mode: metadata.mode() & 0o7777,
        owner: owner_name(metadata.uid()),
        modified: metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
            as u64,
    }))
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl FileSystem for Folder {
    fn user(&self) -> &str {
        &self.user
    }

    fn stat_all(&self, paths: &[String]) -> Vec<io::Result<Option<Stat>>> {
        paths.iter().map(|path| stat(path.as_ref())).collect()
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Stat>> {
        let entries = unless_missing(fs::read_dir(folder))?.into_iter().flatten();
        entries
            .filter_map(|entry| entry.and_then(|entry| stat(&entry.path())).transpose())
            .collect()
    }

    fn glob(&self, pattern: &str) -> io::Result<Vec<Stat>> {
        Url::glob_here(pattern)?.iter().filter_map(|path| stat(path).transpose()).collect()
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn ReadSeek>> {
        Ok(Box::new(File::open(path)?))
    }

    fn create_folder(&self, path: &str) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    fn write(&self, path: &str, blob: &Blob, progress: &dyn Transfer) -> io::Result<()> {
        self.create_folder(path.rsplit_once('/').map_or("/", |(parent, _)| parent))?;
        let mut out =
            BufWriter::new(File::options().write(true).create_new(true).mode(0o600).open(path)?);
        blob.write_to(&mut out)?;
        out.flush()?;
        progress.advance(blob.size);
        // A crash must not leave an empty file under a digest's name.
        out.get_ref().sync_data()
    }

    fn set_mode(&self, path: &str, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))
    }

    fn set_modified(&self, path: &str, milliseconds: u64) -> io::Result<()> {
        File::open(path)?.set_modified(UNIX_EPOCH + Duration::from_millis(milliseconds))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        if Path::new(from).is_dir() {
            return fs::rename(from, to);
        }
        // Unlike a rename, a link never replaces a file, on NFS too.
        fs::hard_link(from, to)?;
        fs::remove_file(from)
    }

    fn delete(&self, path: &str) -> io::Result<()> {
        let remove = if Path::new(path).is_dir() { fs::remove_dir_all } else { fs::remove_file };
        loop {
            match unless_missing(remove(path)) {
                // Another process moved something in meanwhile.
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
                other => return other.map(drop),
            }
        }
    }
}
