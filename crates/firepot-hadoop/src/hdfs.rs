//! HDFS as a [`FileSystem`], directly or through `viewfs:`.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use anyhow::Result;
use firepot_content::Blob;
use firepot_report::Transfer;
use firepot_spark::Url;
use futures::future::join_all;
use hdfs_native::WriteOptions;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileReader;

use crate::filesystem::{FileSystem, ReadSeek, Stat};
use crate::mounts::{MountTable, Route};
use crate::name_service::{NameService, to_io_error, wait};
use crate::{HadoopConf, hdfs_writer, io_runtime};

pub(crate) struct Hdfs {
    table: MountTable,
    /// By authority.
    services: BTreeMap<String, NameService>,
    user: String,
    replication: Option<u32>,
}

impl Hdfs {
    pub fn new(url: &Url, conf: &HadoopConf) -> Result<Self> {
        let (table, mut services) = (MountTable::of(url, conf), BTreeMap::new());
        for target in table.targets().filter(|target| target.scheme == "hdfs") {
            if !services.contains_key(&target.authority) {
                services.insert(target.authority.clone(), NameService::new(target, conf)?);
            }
        }
        Ok(Self { table, services, user: conf.user()?, replication: conf.replication })
    }

    fn route(&self, path: &str) -> io::Result<(&NameService, Route<'_>)> {
        let route = self.table.route(path).filter(|route| route.target.scheme == "hdfs");
        let route = route.ok_or_else(|| {
            io::Error::other(format!("no link in fs.viewfs.mounttable leads from {path} to HDFS"))
        })?;
        Ok((&self.services[&route.target.authority], route))
    }

    async fn ask(&self, path: &str) -> io::Result<Option<Stat>> {
        if self.table.is_above_a_mount(path) {
            let (path, owner) = (path.to_owned(), self.user.clone());
            return Ok(Some(Stat {
                path,
                size: 0,
                is_folder: true,
                mode: 0o555,
                owner,
                modified: 0,
            }));
        }
        let (service, route) = self.route(path)?;
        match service.client.get_file_info(&route.target.path).await.map_err(to_io_error) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            status => Ok(Some(to_stat(status?, &route))),
        }
    }

    fn ask_patiently(&self, path: &str) -> io::Result<Option<Stat>> {
        let ask = |_| io_runtime().block_on(self.ask(path));
        self.route(path).map_or_else(|_| ask(false), |(service, _)| service.across_failover(ask))
    }
}

fn to_stat(status: FileStatus, route: &Route) -> Stat {
    Stat {
        path: route.back(&status.path),
        size: status.length as u64,
        is_folder: status.isdir,
        mode: status.permission.into(),
        owner: status.owner,
        modified: status.modification_time,
    }
}

fn to_stats(result: io::Result<Vec<FileStatus>>, route: &Route) -> io::Result<Vec<Stat>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        other => Ok(other?.into_iter().map(|status| to_stat(status, route)).collect()),
    }
}

impl FileSystem for Hdfs {
    fn user(&self) -> &str {
        &self.user
    }

    fn stat_all(&self, paths: &[String]) -> Vec<io::Result<Option<Stat>>> {
        let is_lost = |answer: &io::Result<_>| {
            answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotConnected)
        };
        let mut answers = Vec::new();
        // Calls take turns to connect, so a dead NameNode would time out once for each.
        while let Some((first, rest)) = paths[answers.len()..].split_first() {
            answers.push(self.ask_patiently(first));
            if answers.last().is_some_and(is_lost) {
                answers.extend(rest.iter().map(|_| Err(ErrorKind::NotConnected.into())));
            } else if !self.table.is_above_a_mount(first) {
                let rest = io_runtime().block_on(join_all(rest.iter().map(|path| self.ask(path))));
                answers.extend(rest.into_iter().take_while(|answer| !is_lost(answer)));
            }
        }
        answers
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Stat>> {
        let (service, route) = self.route(folder)?;
        to_stats(service.call(|client| client.list_status(&route.target.path, false)), &route)
    }

    fn glob(&self, pattern: &str) -> io::Result<Vec<Stat>> {
        let (service, route) = self.route(pattern)?;
        to_stats(service.call(|client| client.glob_status(&route.target.path)), &route)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn ReadSeek>> {
        let (service, Route { target, .. }) = self.route(path)?;
        Ok(Box::new(Reader(service.call(|client| client.read(&target.path))?)))
    }

    fn create_folder(&self, path: &str) -> io::Result<()> {
        let (service, Route { target, .. }) = self.route(path)?;
        service.call(|client| client.mkdirs(&target.path, 0o700, true))
    }

    fn write(&self, path: &str, blob: &Blob, progress: &dyn Transfer) -> io::Result<()> {
        let (service, Route { target, .. }) = self.route(path)?;
        service.across_failover(|is_repeat| {
            let options = WriteOptions {
                permission: 0o600,
                replication: self.replication,
                // What is there by then is the stump of the attempt before.
                overwrite: is_repeat,
                ..WriteOptions::default()
            };
            hdfs_writer::write(&service.client, &target.path, &options, blob, progress)
        })
    }

    fn set_mode(&self, path: &str, mode: u32) -> io::Result<()> {
        let (service, Route { target, .. }) = self.route(path)?;
        service.call(|client| client.set_permission(&target.path, mode))
    }

    fn set_modified(&self, path: &str, milliseconds: u64) -> io::Result<()> {
        let (service, Route { target, .. }) = self.route(path)?;
        service.call(|client| client.set_times(&target.path, milliseconds, milliseconds))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let ((service, source), (_, destination)) = (self.route(from)?, self.route(to)?);
        if source.target.authority != destination.target.authority {
            return Err(ErrorKind::CrossesDevices.into());
        }
        service.across_failover(|is_repeat| {
            // The NameNode that died may have done it.
            if is_repeat && self.stat(from)?.is_none() && self.stat(to)?.is_some() {
                return Ok(());
            }
            wait(service.client.rename(&source.target.path, &destination.target.path, false))
        })
    }

    fn delete(&self, path: &str) -> io::Result<()> {
        let (service, Route { target, .. }) = self.route(path)?;
        service.call(|client| client.delete(&target.path, true)).map(drop)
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
