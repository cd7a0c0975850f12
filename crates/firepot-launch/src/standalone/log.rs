//! A driver's output, from its worker's web port.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use firepot_fetch::HttpError;
use firepot_report::refuse;
use firepot_spark::LogStream;

use super::Standalone;
use super::rest::Reply;

/// No master tells this port, and firepot guesses none.
pub(super) const WORKER_PORT_KEY: &str = "spark.worker.ui.port";
const BYTES_PER_REQUEST: u64 = 4 << 20;

impl Standalone<'_> {
    /// Writes the log from `offset` on, and moves that along.
    pub(super) fn read_log(
        &self,
        driver: &Reply,
        stream: LogStream,
        offset: &mut u64,
        out: &mut dyn Write,
    ) -> Result<()> {
        let (id, name) = (&driver.submission_id, format!("{stream:?}").to_lowercase());
        let Some((host, _)) = driver.worker_host_port.rsplit_once(':') else {
            refuse!("{id} has no worker"; "`firepot status {id}` says why");
        };
        let Some(port) = self.settings.number::<u16>(WORKER_PORT_KEY)? else {
            refuse!(
                "the output is in {id}/{name}, in the work folder on {host}";
                "set {WORKER_PORT_KEY} to the workers' web port (8081 as a rule) to read it from here"
            );
        };
        loop {
            let url = format!(
                "http://{host}:{port}/log?driverId={id}&logType={name}&offset={offset}&byteLength={BYTES_PER_REQUEST}"
            );
            let request = self.rest()?.client.get(url).timeout(Duration::from_secs(30));
            let page = request.send().and_then(|response| response.error_for_status()?.text());
            let page = page
                .map_err(HttpError::from)
                .with_context(|| format!("cannot read the log from {host}:{port}"))?;
            let (end, length, text) = parse(&page)
                .with_context(|| format!("{host}:{port} is not a worker's web port"))?;
            // An empty range holds the worker's excuse, such as a folder that it has yet to make.
            if end > *offset {
                // A closed pipe, as after `| head`, is no fault of the log.
                let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
                *offset = end;
            }
            if end >= length {
                return Ok(());
            }
        }
    }
}

/// The page starts with `==== Bytes START-END of LENGTH of FILE ====`.
fn parse(page: &str) -> Option<(u64, u64, &str)> {
    let (heading, text) = page.split_once('\n')?;
    let mut words = heading.strip_prefix("==== Bytes ")?.split([' ', '-']);
    Some((words.nth(1)?.parse().ok()?, words.nth(1)?.parse().ok()?, text))
}
