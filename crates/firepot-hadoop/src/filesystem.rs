//! The few file operations that stores, staging and logs need, on any file system.

use std::io::{self, ErrorKind, Read, Seek};
use std::sync::Arc;

use anyhow::Result;
use firepot_content::Blob;
use firepot_report::{Hint, Transfer, refuse};
use firepot_spark::Url;

use crate::HadoopConf;
use crate::folder::Folder;
use crate::hdfs::Hdfs;
use crate::s3::S3;

#[derive(Clone, Debug)]
pub struct Stat {
    pub path: String,
    pub size: u64,
    pub is_folder: bool,
    pub mode: u32,
    pub owner: String,
    /// Milliseconds since 1970.
    pub modified: u64,
}

impl Stat {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

pub trait ReadSeek: Read + Seek {}
impl<T: Read + Seek> ReadSeek for T {}

/// Paths are absolute. Whatever is created is private to its owner.
pub trait FileSystem: Send + Sync {
    /// The [`Stat::owner`] of what this process creates.
    fn user(&self) -> &str;

    /// If so it has no folders, owners, renames or times to set, and a file appears only whole.
    fn is_object_store(&self) -> bool {
        false
    }

    /// One answer per path, asked all at once; `None` where nothing is there.
    fn stat_all(&self, paths: &[String]) -> Vec<io::Result<Option<Stat>>>;

    fn stat(&self, path: &str) -> io::Result<Option<Stat>> {
        self.stat_all(&[path.to_owned()]).remove(0)
    }

    /// Differs whenever the file's bytes do. `None` if there is no such file, or no telling.
    fn version(&self, path: &str) -> io::Result<Option<String>> {
        let file = self.stat(path)?.filter(|stat| !stat.is_folder);
        Ok(file.map(|file| format!("{} {}", file.size, file.modified)))
    }

    /// Empty if the folder does not exist.
    fn list(&self, folder: &str) -> io::Result<Vec<Stat>>;

    /// The bytes in a file, or in all the files under a folder.
    fn measure(&self, entry: &Stat) -> io::Result<u64> {
        if !entry.is_folder {
            return Ok(entry.size);
        }
        self.list(&entry.path)?.iter().map(|inner| self.measure(inner)).sum()
    }

    fn glob(&self, pattern: &str) -> io::Result<Vec<Stat>>;

    fn open(&self, path: &str) -> io::Result<Box<dyn ReadSeek>>;

    /// With its parents.
    fn create_folder(&self, path: &str) -> io::Result<()>;

    /// Creates a new file and its parents.
    fn write(&self, path: &str, blob: &Blob, progress: &dyn Transfer) -> io::Result<()>;

    /// As [`FileSystem::write`]. If that can leave parts which no listing shows, a note of them
    /// lies at `draft` meanwhile.
    fn write_with_draft(
        &self,
        path: &str,
        blob: &Blob,
        _draft: &str,
        progress: &dyn Transfer,
    ) -> io::Result<()> {
        self.write(path, blob, progress)
    }

    /// Deletes an unfinished file, or such a note together with its parts.
    fn discard_draft(&self, draft: &str) -> io::Result<()> {
        self.delete(draft)
    }

    fn set_mode(&self, path: &str, mode: u32) -> io::Result<()>;

    fn set_modified(&self, path: &str, milliseconds: u64) -> io::Result<()>;

    /// Atomic. Fails if `to` exists or its parent does not.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    /// With everything inside. Succeeds if nothing is there.
    fn delete(&self, path: &str) -> io::Result<()>;
}

/// Whether firepot has a client of its own for the URL's file system.
pub fn is_supported(url: &Url) -> bool {
    matches!(url.scheme.as_str(), "file" | "hdfs" | "viewfs" | "s3a")
}

/// The file system of a qualified URL. Nothing connects until the first operation.
pub fn open_file_system(url: &Url, conf: &HadoopConf) -> Result<Arc<dyn FileSystem>> {
    Ok(match url.scheme.as_str() {
        "file" => Arc::new(Folder::new()),
        "hdfs" | "viewfs" => Arc::new(Hdfs::new(url, conf)?),
        "s3a" => Arc::new(S3::new(url, conf)?),
        scheme => {
            refuse!("firepot has no client for `{scheme}:` URLs"; "use an hdfs: or s3a: URL, or a folder")
        }
    })
}

/// Turns the failure of an operation under `url` into a message with its fix.
pub fn explain_failure(error: io::Error, action: &str, url: &Url) -> anyhow::Error {
    let hint = match error.kind() {
        ErrorKind::PermissionDenied if url.scheme == "s3a" => {
            Some("check the credentials, and that they may list, read, write and delete there")
        }
        ErrorKind::NotConnected if url.scheme == "s3a" => {
            Some("check fs.s3a.endpoint, fs.s3a.path.style.access and SSL_CERT_FILE")
        }
        ErrorKind::QuotaExceeded => Some(
            "free some space there or have the quota raised; HDFS reserves a whole block for each file being written",
        ),
        ErrorKind::PermissionDenied => Some(
            "check who you are to the cluster (HADOOP_USER_NAME), or set spark.yarn.stagingDir or spark.firepot.store to a folder that you may write",
        ),
        ErrorKind::NotConnected => {
            Some("check that HDFS is up, and fs.defaultFS in HADOOP_CONF_DIR's core-site.xml")
        }
        _ => None,
    };
    let error = anyhow::Error::new(error).context(format!("cannot {action} {url}"));
    match hint {
        Some(hint) => error.hint(hint),
        None => error,
    }
}
