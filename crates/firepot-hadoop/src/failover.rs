//! Waiting out the moments in which a service with a standby has no active server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use firepot_report::{interrupt, note};

/// About as long as HDFS's own client waits.
const LONGEST_FAILOVER: Duration = Duration::from_secs(60);

pub(crate) struct Patience {
    server: &'static str,
    limit: Duration,
    has_said_so: AtomicBool,
}

impl Patience {
    /// With no standby, a server that does not answer is reported at once.
    pub fn new(server: &'static str, has_standby: bool) -> Self {
        let limit = if has_standby { LONGEST_FAILOVER } else { Duration::ZERO };
        Self { server, limit, has_said_so: AtomicBool::new(false) }
    }

    /// `attempt` is told whether it is a repeat, since an earlier one may have taken effect.
    pub fn retry<T, E>(
        &self,
        mut attempt: impl FnMut(bool) -> Result<T, E>,
        is_unanswered: impl Fn(&E) -> bool,
    ) -> Result<T, E> {
        let mut lost_at: Option<Instant> = None;
        loop {
            let result = attempt(lost_at.is_some());
            if !result.as_ref().is_err_and(&is_unanswered) {
                self.has_said_so.store(false, Ordering::Relaxed);
                return result;
            }
            let waited = lost_at.get_or_insert_with(Instant::now).elapsed();
            if waited >= self.limit || interrupt::requested() {
                return result;
            }
            if !self.has_said_so.swap(true, Ordering::Relaxed) {
                note(format!("no {} is active; waiting for a failover", self.server));
            }
            sleep((waited / 4).clamp(Duration::from_millis(200), Duration::from_secs(2)));
        }
    }
}
