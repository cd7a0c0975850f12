//! One log of one driver container, from its node while it is there and from HDFS afterwards.

use std::io::{self, Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use firepot_report::interrupt;
use firepot_spark::LogStream;

use crate::Yarn;
use crate::node_log::NodeLog;
use crate::protocol::{AGGREGATION_PENDING, ContainerId};
use crate::resource_manager::explain;

const AGGREGATION_WAIT: Duration = Duration::from_secs(60);
/// After a node did not answer, so that its time-outs do not hold up the following.
const NODE_REST: Duration = Duration::from_secs(20);
/// Each read takes the node a few milliseconds, which a starting driver could use.
const READ_INTERVAL: Duration = Duration::from_millis(400);

/// How far a log has been relayed.
pub(crate) struct Cursor {
    pub position: u64,
    /// Skip all but this many last bytes.
    pub last: Option<u64>,
}

impl Cursor {
    pub fn next_wanted(&self, length: u64) -> u64 {
        self.position.max(self.last.map_or(0, |last| length.saturating_sub(last)))
    }

    /// `source` gives the bytes from `start` on of a log that is `length` long.
    pub fn relay(
        &mut self,
        source: &mut dyn Read,
        start: u64,
        length: u64,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.position = self.next_wanted(length);
        io::copy(&mut source.take(self.position.min(length) - start), &mut io::sink())?;
        let mut buffer = vec![0; 64 << 10];
        while self.position < length {
            let wanted = (length - self.position).min(buffer.len() as u64) as usize;
            source.read_exact(&mut buffer[..wanted])?;
            self.position += wanted as u64;
            // A closed pipe, as after `| head`, is no fault of the log.
            let _ = out.write_all(&buffer[..wanted]).and_then(|()| out.flush());
        }
        Ok(())
    }
}

pub(crate) struct DriverLog<'a> {
    yarn: &'a Yarn<'a>,
    container: ContainerId,
    file: &'static str,
    cursor: Cursor,
    node: Option<NodeLog<'a>>,
    next_read: Instant,
}

impl<'a> DriverLog<'a> {
    pub fn new(
        yarn: &'a Yarn<'a>,
        container: ContainerId,
        stream: LogStream,
        last: Option<u64>,
    ) -> Self {
        let file = match stream {
            LogStream::Stdout => "stdout",
            LogStream::Stderr => "stderr",
        };
        Self {
            yarn,
            container,
            file,
            cursor: Cursor { position: 0, last },
            node: None,
            next_read: Instant::now(),
        }
    }

    /// Best effort, for a container that may not have started.
    pub fn read_new(&mut self, out: &mut dyn Write) {
        if Instant::now() >= self.next_read {
            let rest = if self.read_from_node(out).is_err() { NODE_REST } else { READ_INTERVAL };
            self.next_read = Instant::now() + rest;
        }
    }

    pub fn read_to_end(&mut self, out: &mut dyn Write) -> Result<()> {
        let began = Instant::now();
        let mut node_trouble = None;
        loop {
            // Asked first: if aggregation was over by then, its file is there to be found.
            let report =
                self.yarn.manager.report(&self.container.attempt.application).map_err(explain)?;
            let is_pending = AGGREGATION_PENDING.contains(&report.log_aggregation);
            let has_ended = report.run_state().has_ended();
            if has_ended
                && self.yarn.read_aggregated(
                    &report,
                    &self.container,
                    self.file,
                    &mut self.cursor,
                    out,
                )?
            {
                return Ok(());
            }
            if node_trouble.is_none() {
                match self.read_from_node(out) {
                    Ok(true) => return Ok(()),
                    Ok(false) => {}
                    Err(error) => node_trouble = Some(error),
                }
            }
            if !has_ended
                || !is_pending
                || began.elapsed() > AGGREGATION_WAIT
                || interrupt::requested()
            {
                let absent = || anyhow!("neither its node nor the aggregated logs have it");
                return Err(node_trouble
                    .unwrap_or_else(absent)
                    .context(format!("cannot read {} of {}", self.file, self.container)));
            }
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// False if the node does not have the log.
    fn read_from_node(&mut self, out: &mut dyn Write) -> Result<bool> {
        if self.node.is_none() {
            self.node = NodeLog::find(self.yarn, &self.container, self.file)?;
        }
        self.node.as_ref().map_or(Ok(false), |node| node.read(&mut self.cursor, out))
    }
}
