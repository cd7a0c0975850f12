//! Reading a container's log from the files that YARN gathers on HDFS after an application ends.

use std::cmp::Reverse;
use std::io::{self, Read, Write};

use anyhow::{Context, Result};
use firepot_hadoop::{FileSystem, HadoopConf, IFile, TFile, explain_failure, read_java_string};
use firepot_report::WithHint;
use firepot_spark::Url;

use crate::Yarn;
use crate::driver_log::Cursor;
use crate::protocol::{AGGREGATION_PENDING, ContainerId, Report};

/// One of `yarn.log-aggregation.file-formats`, each of which has its own folders.
struct Format {
    name: String,
    is_indexed: bool,
    root: Url,
    suffix: String,
}

/// Empty if logs are not aggregated. Nodes write the first; the others are for older logs.
fn formats(conf: &HadoopConf) -> Result<Vec<Format>> {
    if !conf.is_true("yarn.log-aggregation-enable") {
        return Ok(Vec::new());
    }
    let format = |name: &str| {
        let setting = |ending: &str, default: &str| {
            let of_format =
                conf.get(&format!("yarn.log-aggregation.{name}.remote-app-log-{ending}"));
            of_format.unwrap_or_else(|| {
                conf.get_or(&format!("yarn.nodemanager.remote-app-log-{ending}"), default)
            })
        };
        let class = conf.get(&format!("yarn.log-aggregation.file-controller.{name}.class"));
        Ok(Format {
            name: name.to_lowercase(),
            is_indexed: class.is_some_and(|class| class.contains("Indexed")),
            root: conf.resolve(&setting("dir", "/tmp/logs"))?,
            suffix: setting("dir-suffix", "logs"),
        })
    };
    let names = conf.get_or("yarn.log-aggregation.file-formats", "TFile");
    names.split(',').map(str::trim).map(format).collect()
}

/// Where nodes write, as the job's user.
pub(crate) fn log_roots(conf: &HadoopConf) -> Result<Vec<Url>> {
    Ok(formats(conf)?.into_iter().take(1).map(|format| format.root).collect())
}

impl Format {
    /// In the layouts of Hadoop 3.3, 3.2 and earlier.
    fn folders(&self, report: &Report) -> [Url; 4] {
        let (Self { name, suffix, .. }, bucket) = (self, report.id.number % 10_000);
        let layouts = [
            format!("bucket-{suffix}-{name}/{bucket:04}"),
            format!("bucket-{suffix}/{bucket:04}"),
            format!("{suffix}-{name}"),
            suffix.clone(),
        ];
        layouts.map(|layout| self.root.join(&format!("{}/{layout}/{}", report.user, report.id)))
    }

    /// False if this node's file does not have the log.
    fn relay(
        &self,
        (files, path): (&dyn FileSystem, &str),
        (container, file): (&str, &str),
        cursor: &mut Cursor,
        out: &mut dyn Write,
    ) -> io::Result<bool> {
        if self.is_indexed {
            let mut logs = IFile::open(files.open(path)?)?;
            let Some((mut log, length)) = logs.log(container, file)? else { return Ok(false) };
            return cursor.relay(&mut log, 0, length, out).map(|()| true);
        }
        let relay = |logs: &mut dyn Read| relay_log(logs, file, cursor, out);
        Ok(TFile::open(files.open(path)?)?.with_value(&java_string(container), relay)?
            == Some(true))
    }
}

impl Yarn<'_> {
    /// False if no node's file has the log yet.
    pub(crate) fn read_aggregated(
        &self,
        report: &Report,
        container: &ContainerId,
        file: &str,
        cursor: &mut Cursor,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let (container, mut trouble) = (container.to_string(), Ok(false));
        for format in formats(&self.conf)? {
            let files = self.files_at(&format.root)?;
            for folder in format.folders(report) {
                let nodes = files.list(&folder.path);
                let mut nodes = nodes.map_err(|error| explain_failure(error, "list", &folder))?;
                nodes.retain(|node| {
                    !node.path.ends_with(".tmp") && !node.path.ends_with("-checksum")
                });
                // A node that uploads as it goes writes several, and the newest has the most.
                nodes.sort_by_key(|node| Reverse(node.modified));
                for node in nodes {
                    match format.relay((&*files, &node.path), (&container, file), cursor, out) {
                        Ok(false) => {}
                        Ok(true) => return Ok(true),
                        // Another node's file may be unfinished, or in another format.
                        Err(error) => {
                            let url = folder.with_path(&node.path);
                            trouble = Err(error).with_context(|| format!("cannot read {url}"));
                        }
                    }
                }
            }
        }
        // An indexed file has its final name while it is still being written.
        if AGGREGATION_PENDING.contains(&report.log_aggregation) {
            return Ok(false);
        }
        trouble.with_hint(format!("try `yarn logs -applicationId {}`", report.id))
    }
}

/// A container's value is a run of logs: the name, the length in decimal, then the bytes.
fn relay_log(
    mut logs: &mut dyn Read,
    file: &str,
    cursor: &mut Cursor,
    out: &mut dyn Write,
) -> io::Result<bool> {
    loop {
        let name = match read_java_string(&mut logs) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(false),
            other => other?,
        };
        let length = read_java_string(&mut logs)?.parse().map_err(io::Error::other)?;
        if name == file {
            return cursor.relay(logs, 0, length, out).map(|()| true);
        }
        io::copy(&mut logs.take(length), &mut io::sink())?;
    }
}

/// As `DataOutput.writeUTF` writes ASCII.
fn java_string(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}
