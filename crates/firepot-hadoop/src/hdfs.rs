//! HDFS as a [`FileSystem`].

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use anyhow::{Context, Result};
use firepot_content::Blob;
use firepot_report::Transfer;
use firepot_spark::Url;
use futures::future::join_all;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileReader;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use crate::filesystem::{FileSystem, ReadSeek, Stat};
use crate::rpc::{CONNECT_TIMEOUT, NO_CONF_FOLDER};
use crate::{HadoopConf, first_line, hdfs_writer, io_runtime};

pub(crate) struct Hdfs {
    client: Client,
    user: String,
    replication: Option<u32>,
}

impl Hdfs {
    pub fn new(url: &Url, conf: &HadoopConf) -> Result<Self> {
        let is_name_service = conf.get(&format!("dfs.ha.namenodes.{}", url.authority)).is_some();
        let port = if is_name_service || url.authority.contains(':') { "" } else { ":8020" };
        // Hadoop's default of 15 attempts takes minutes to report a cluster that is down.
        let defaults = [CONNECT_TIMEOUT, ("dfs.client.failover.max.attempts", "4")];
        let user = conf.user()?;
        let client = ClientBuilder::new()
            .with_url(format!("hdfs://{}{port}", url.authority))
            .with_config_dir(NO_CONF_FOLDER)
            .with_config(conf.resolved(&defaults))
            .with_user(&user)
            .with_io_runtime(io_runtime().clone())
            .build()
            .with_context(|| format!("cannot use {url}"))?;
        Ok(Self { client, user, replication: conf.replication })
    }
}

pub(crate) fn wait<T>(operation: impl Future<Output = Result<T, HdfsError>>) -> io::Result<T> {
    io_runtime().block_on(operation).map_err(to_io_error)
}

fn to_io_error(error: HdfsError) -> io::Error {
    let (kind, text) = match error {
        HdfsError::FileNotFound(text) => (ErrorKind::NotFound, text),
        HdfsError::AlreadyExists(text) => (ErrorKind::AlreadyExists, text),
        HdfsError::PermissionDenied(text) => (ErrorKind::PermissionDenied, text),
        HdfsError::IOError(error) => (ErrorKind::NotConnected, error.to_string()),
        HdfsError::RPCError(class, text) if class.ends_with("QuotaExceededException") => {
            (ErrorKind::QuotaExceeded, text)
        }
        HdfsError::RPCError(_, text) | HdfsError::FatalRPCError(_, text) => {
            (ErrorKind::Other, text)
        }
        other => (ErrorKind::Other, other.to_string()),
    };
    io::Error::new(kind, first_line(&text))
}

fn to_stat(status: FileStatus) -> Stat {
    Stat {
        path: status.path,
        size: status.length as u64,
        is_folder: status.isdir,
        mode: status.permission.into(),
        owner: status.owner,
        modified: status.modification_time,
    }
}

fn to_stats(result: io::Result<Vec<FileStatus>>) -> io::Result<Vec<Stat>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        other => Ok(other?.into_iter().map(to_stat).collect()),
    }
}

impl FileSystem for Hdfs {
    fn user(&self) -> &str {
        &self.user
    }

    fn stat_all(&self, paths: &[String]) -> Vec<io::Result<Option<Stat>>> {
        let ask = async |path: &String| match self.client.get_file_info(path).await {
            Ok(status) => Ok(Some(to_stat(status))),
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            Err(error) => Err(to_io_error(error)),
        };
        io_runtime().block_on(async {
            // Calls take turns to connect, so a dead NameNode would time out once for each.
            let Some((first, rest)) = paths.split_first() else { return Vec::new() };
            let mut answers = vec![ask(first).await];
            match &answers[0] {
                Err(error) if error.kind() == ErrorKind::NotConnected => {
                    answers.extend(rest.iter().map(|_| Err(ErrorKind::NotConnected.into())));
                }
                _ => answers.extend(join_all(rest.iter().map(&ask)).await),
            }
            answers
        })
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Stat>> {
        to_stats(wait(self.client.list_status(folder, false)))
    }

    fn glob(&self, pattern: &str) -> io::Result<Vec<Stat>> {
        to_stats(wait(self.client.glob_status(pattern)))
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn ReadSeek>> {
        Ok(Box::new(Reader(wait(self.client.read(path))?)))
    }

    fn create_folder(&self, path: &str) -> io::Result<()> {
        wait(self.client.mkdirs(path, 0o700, true))
    }

    fn write(&self, path: &str, blob: &Blob, progress: &dyn Transfer) -> io::Result<()> {
        let options = WriteOptions {
            permission: 0o600,
            replication: self.replication,
            ..WriteOptions::default()
        };
        hdfs_writer::write(&self.client, path, &options, blob, progress)
    }

    fn set_modified(&self, path: &str, milliseconds: u64) -> io::Result<()> {
        wait(self.client.set_times(path, milliseconds, milliseconds))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        wait(self.client.rename(from, to, false))
    }

    fn delete(&self, path: &str) -> io::Result<()> {
        wait(self.client.delete(path, true)).map(drop)
    }
}

struct Reader(FileReader);

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        wait(self.0.read_into(buffer))
    }
}

impl Seek for Reader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let length = self.0.file_length() as u64;
        let position = match target {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => length.checked_add_signed(offset),
            SeekFrom::Current(offset) => (self.0.tell() as u64).checked_add_signed(offset),
        };
        let position =
            position.filter(|position| *position <= length).ok_or(ErrorKind::UnexpectedEof)?;
        self.0.set_position(position as usize);
        Ok(position)
    }
}
