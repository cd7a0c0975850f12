//! Sweeping an object store, which has no rename for a submission to make fail.
//!
//! A sweep posts a notice of what it means to delete, reads the leases again, and deletes only in
//! the next half minute. A submission writes its lease, and then waits out any notice that names
//! one of its pieces.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use firepot_content::{Blob, Digest, map_parallel, unix_time};
use firepot_hadoop::Stat;
use firepot_report::{interrupt, note};

use crate::store::{PIECES, Store, time_in_name};

const DELETING_TIME: Duration = Duration::from_secs(30);
/// Also covers the retries of a request that was sent at the last moment.
const LONGEST_WAIT: Duration = Duration::from_secs(180);
/// In seconds. S3 refuses a client whose clock is 15 minutes off.
const SURELY_OVER: u64 = 60 * 60;

impl Store {
    /// `still_unneeded` is asked once the notice is up. What there is no time for waits a day.
    pub(crate) fn delete_with_notice(
        &self,
        notice: &str,
        digests: Vec<String>,
        still_unneeded: impl FnOnce(Vec<String>) -> io::Result<Vec<String>>,
    ) -> io::Result<usize> {
        if digests.is_empty() {
            return Ok(0);
        }
        // Unlike an `Instant`, this counts the time for which a laptop sleeps.
        let began = SystemTime::now();
        self.files.write(
            notice,
            &Blob::from_bytes("notice", serde_json::to_vec(&digests)?),
            &(),
        )?;
        let delete = |digest: &String| {
            let is_in_time = began.elapsed().is_ok_and(|elapsed| elapsed < DELETING_TIME);
            is_in_time.then(|| self.files.delete(&self.path(PIECES, digest))).transpose()
        };
        // After a failure the notice stays, since a request may still be on its way.
        let deleted = map_parallel(&still_unneeded(digests)?, delete)?;
        self.files.delete(notice)?;
        Ok(deleted.iter().flatten().count())
    }

    pub(crate) fn wait_out(&self, notice: &Stat, needed: &BTreeSet<Digest>) -> io::Result<()> {
        if time_in_name(notice.name()).is_none_or(|posted| posted + SURELY_OVER < unix_time()) {
            return self.files.delete(&notice.path);
        }
        let named: BTreeSet<Digest> = match self.files.open(&notice.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            file => serde_json::from_reader(io::BufReader::new(file?))?,
        };
        if named.is_disjoint(needed) {
            return Ok(());
        }
        note("waiting for a sweep of the store");
        let began = Instant::now();
        while self.files.stat(&notice.path)?.is_some() {
            interrupt::check()?;
            if began.elapsed() > LONGEST_WAIT {
                return self.files.delete(&notice.path);
            }
            sleep(Duration::from_millis(200));
        }
        Ok(())
    }
}
