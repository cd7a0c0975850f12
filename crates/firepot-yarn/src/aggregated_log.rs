//! Reading a container's log from the files that YARN gathers on HDFS after an application ends.

use std::io::{self, Read, Write};

use anyhow::{Context, Result};
use firepot_hadoop::{TFile, explain_failure};
use firepot_report::WithHint;

use crate::Yarn;
use crate::driver_log::Cursor;
use crate::protocol::{ContainerId, Report};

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
        if !self.conf.is_true("yarn.log-aggregation-enable") {
            return Ok(false);
        }
        let setting = |ending: &str, default: &str| {
            let of_format =
                self.conf.get(&format!("yarn.log-aggregation.TFile.remote-app-log-{ending}"));
            of_format.unwrap_or_else(|| {
                self.conf.get_or(&format!("yarn.nodemanager.remote-app-log-{ending}"), default)
            })
        };
        let (root, suffix) = (
            self.conf.resolve(&setting("dir", "/tmp/logs"))?.join(&report.user),
            setting("dir-suffix", "logs"),
        );
        let bucket = report.id.number % 10_000;
        // The layouts of Hadoop 3.3, 3.2 and earlier.
        let layouts = [
            format!("bucket-{suffix}-tfile/{bucket:04}"),
            format!("bucket-{suffix}/{bucket:04}"),
            format!("{suffix}-tfile"),
            suffix,
        ];
        let (files, key) = (self.files_at(&root)?, java_string(&container.to_string()));
        for folder in layouts.map(|layout| root.join(&layout).join(&report.id.to_string())) {
            let nodes = files
                .list(&folder.path)
                .map_err(|error| explain_failure(error, "list", &folder))?;
            for node in nodes.iter().filter(|node| !node.path.ends_with(".tmp")) {
                let mut read = || {
                    TFile::open(files.open(&node.path)?)?
                        .with_value(&key, |logs| relay_log(logs, file, cursor, out))
                };
                let found =
                    read().with_context(|| format!("cannot read {}", root.with_path(&node.path)));
                if found.with_hint(format!("try `yarn logs -applicationId {}`", report.id))?
                    == Some(true)
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// A container's value is a run of logs: the name, the length in decimal, then the bytes.
fn relay_log(
    logs: &mut dyn Read,
    file: &str,
    cursor: &mut Cursor,
    out: &mut dyn Write,
) -> io::Result<bool> {
    loop {
        let name = match read_java_string(logs) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(false),
            other => other?,
        };
        let length = read_java_string(logs)?.parse().map_err(io::Error::other)?;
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

fn read_java_string(source: &mut dyn Read) -> io::Result<String> {
    let mut length = [0; 2];
    source.read_exact(&mut length)?;
    let mut bytes = vec![0; u16::from_be_bytes(length).into()];
    source.read_exact(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
