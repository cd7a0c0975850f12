//! Streaming a container's log across dropped connections, with no line lost or repeated.

use std::io::Write;
use std::pin::Pin;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use futures::{AsyncBufRead, AsyncBufReadExt};
use http::Request;
use jiff::Timestamp;
use tokio::time::timeout;

use crate::api::{Api, RUNTIME};

/// The API server's words when a driver's service account lacks a right.
const FORBIDDEN: &str = "is forbidden: User \"system:serviceaccount:";

#[derive(Default)]
pub(crate) struct LogStream {
    stream: Option<Pin<Box<dyn AsyncBufRead>>>,
    line: Vec<u8>,
    /// The time of the last line relayed, and how many lines had that time.
    last: (Timestamp, usize),
    /// How many of those a new connection has yet to repeat.
    repeats: usize,
    /// The first line that says that the driver lacks a role.
    pub forbidden: Option<String>,
}

impl LogStream {
    /// Relays for up to `time`, and says whether the log has ended. `path` is that of the log, with
    /// a query.
    pub fn relay(
        &mut self,
        api: &Api,
        path: &str,
        time: Duration,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let deadline = Instant::now() + time;
        RUNTIME.block_on(async {
            let mut stream = match self.stream.take() {
                Some(stream) => stream,
                None => {
                    (self.line, self.repeats) = (Vec::new(), self.last.1);
                    let since = if self.last.1 == 0 {
                        String::new()
                    } else {
                        format!("&sinceTime={:.0}", self.last.0)
                    };
                    let request =
                        Request::get(format!("{path}&timestamps=true{since}")).body(Vec::new())?;
                    let opened =
                        timeout(Duration::from_secs(30), api.client.request_stream(request))
                            .await?;
                    Box::pin(opened.map_err(|error| {
                        if let kube::Error::Api(status) = error {
                            anyhow!(status.message)
                        } else {
                            error.into()
                        }
                    })?)
                }
            };
            while Instant::now() < deadline {
                match timeout(deadline - Instant::now(), stream.read_until(b'\n', &mut self.line))
                    .await
                {
                    Err(_) => break,
                    Ok(count) => {
                        let has_ended = count? == 0;
                        self.relay_line(out);
                        if has_ended {
                            return Ok(true);
                        }
                    }
                }
            }
            self.stream = Some(stream);
            Ok(false)
        })
    }

    /// Drops the connection, so that the next [`Self::relay`] opens another.
    pub fn close(&mut self) {
        self.stream = None;
    }

    fn relay_line(&mut self, out: &mut dyn Write) {
        let line = std::mem::take(&mut self.line);
        let mut parts = line.splitn(2, |byte| *byte == b' ');
        let time =
            parts.next().and_then(|time| str::from_utf8(time).ok()?.parse::<Timestamp>().ok());
        let Some((time, text)) = time.zip(parts.next()) else { return };
        // stdout and stderr are stamped apart, so times go back now and then in the log's own order.
        if self.repeats > 0 {
            self.repeats -= usize::from(time == self.last.0);
            if time <= self.last.0 {
                return;
            }
            self.repeats = 0;
        }
        self.last = (time, if time == self.last.0 { self.last.1 + 1 } else { 1 });
        if self.forbidden.is_none() {
            let text = String::from_utf8_lossy(text);
            self.forbidden = text.find(FORBIDDEN).map(|start| {
                text[start + "is forbidden: ".len()..]
                    .split(". ")
                    .next()
                    .unwrap_or_default()
                    .trim()
                    .to_owned()
            });
        }
        // A closed pipe, as after `| head`, is no fault of the log.
        let _ = out.write_all(text).and_then(|()| out.flush());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_connection_repeats_nothing() {
        let lines = ["01.1Z a\n", "01.2Z b\n", "01.2Z b\n", "01.2Z c\n", "02Z end"]
            .map(|line| format!("2027-01-01T00:00:{line}"));
        let (mut log, mut out) = (LogStream::default(), Vec::new());
        for connection in [&lines[..3], &lines[..], &lines[4..]] {
            log.repeats = log.last.1;
            for line in connection {
                log.line = line.clone().into_bytes();
                log.relay_line(&mut out);
            }
        }
        assert_eq!(out, b"a\nb\nb\nc\nend");
    }
}
