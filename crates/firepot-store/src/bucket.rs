//! A store in an object store, which has no rename for a submission to make fail.
//!
//! A sweep posts a notice of what it means to delete, reads the leases again, and deletes only in
//! the next half minute. A submission writes its lease, and then waits out any notice that names
//! one of its pieces.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use firepot_content::{Blob, Digest, Piece, map_parallel, time_in_name, unix_time};
use firepot_hadoop::Stat;
use firepot_report::{Transfer, interrupt, note};

use crate::protocol::{LastLook, Protocol};
use crate::store::{PIECES, Store};

const DELETING_TIME: Duration = Duration::from_secs(30);
/// Also covers the retries of a request that was sent at the last moment.
const LONGEST_WAIT: Duration = Duration::from_secs(180);
/// In seconds. S3 refuses a client whose clock is 15 minutes off.
const SURELY_OVER: u64 = 60 * 60;

pub(crate) struct InBucket;

impl Protocol for InBucket {
    fn has_attributes(&self) -> bool {
        false
    }

    fn upload(
        &self,
        store: &Store,
        piece: &Piece,
        draft: &str,
        progress: &dyn Transfer,
    ) -> io::Result<()> {
        let path = store.piece_path(piece);
        unless_there(store.files.write_with_draft(&path, &piece.blob, draft, progress))
    }

    fn mark(&self, store: &Store, path: &str) -> io::Result<()> {
        unless_there(store.files.write(path, &Blob::from_bytes("mark", ""), &()))
    }

    /// What there is no time for waits for the next sweep.
    fn delete_pieces(
        &self,
        store: &Store,
        notice: &str,
        digests: &[String],
        last_look: LastLook,
    ) -> io::Result<Vec<String>> {
        // Unlike an `Instant`, this counts the time for which a laptop sleeps.
        let began = SystemTime::now();
        store.files.write(
            notice,
            &Blob::from_bytes("notice", serde_json::to_vec(digests)?),
            &(),
        )?;
        let delete = |digest: &String| {
            let is_in_time = began.elapsed().is_ok_and(|elapsed| elapsed < DELETING_TIME);
            let delete = || store.files.delete(&store.path(PIECES, digest));
            is_in_time.then(|| delete().map(|()| digest.clone())).transpose()
        };
        // After a failure the notice stays, since a request may still be on its way.
        let deleted = map_parallel(&last_look()?, delete)?;
        store.files.delete(notice)?;
        Ok(deleted.into_iter().flatten().collect())
    }

    fn get_past(&self, store: &Store, notice: &Stat, needed: &BTreeSet<Digest>) -> io::Result<()> {
        if time_in_name(notice.name()).is_none_or(|posted| posted + SURELY_OVER < unix_time()) {
            return store.files.delete(&notice.path);
        }
        let named: BTreeSet<Digest> = match store.files.open(&notice.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            file => serde_json::from_reader(io::BufReader::new(file?))?,
        };
        if named.is_disjoint(needed) {
            return Ok(());
        }
        note("waiting for a sweep of the store");
        let began = Instant::now();
        while store.files.stat(&notice.path)?.is_some() {
            interrupt::check()?;
            if began.elapsed() > LONGEST_WAIT {
                return store.files.delete(&notice.path);
            }
            sleep(Duration::from_millis(200));
        }
        Ok(())
    }
}

/// Whoever wrote the file first wrote the same bytes.
fn unless_there(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        written => written,
    }
}
