//! A limit on the bytes of one file that wait for a DataNode. hdfs-native alone queues 13 MB.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use bytes::Bytes;

/// As much as Hadoop's own client.
const MOST_BYTES: usize = 5 << 20;
const PATIENCE: Duration = Duration::from_millis(500);

pub(crate) struct Window {
    lent: usize,
    is_lifted: bool,
    returns: (Sender<usize>, Receiver<usize>),
}

impl Window {
    pub fn new() -> Self {
        Self { lent: 0, is_lifted: false, returns: channel() }
    }

    /// A copy of `bytes`, once enough of the earlier ones have been dropped.
    pub fn lend(&mut self, bytes: &[u8]) -> Bytes {
        self.lent -= self.returns.1.try_iter().sum::<usize>();
        while self.lent >= MOST_BYTES && !self.is_lifted {
            match self.returns.1.recv_timeout(PATIENCE) {
                Ok(size) => self.lent -= size,
                // It takes another write to replace a DataNode that has failed, or to fill a stripe.
                Err(_) => self.is_lifted = true,
            }
        }
        self.lent += bytes.len();
        Bytes::from_owner(Loan(bytes.to_vec(), self.returns.0.clone()))
    }
}

struct Loan(Vec<u8>, Sender<usize>);

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let _ = self.1.send(self.0.len());
    }
}

#[test]
fn only_a_writer_that_keeps_its_bytes_lifts_the_limit() {
    let (mut window, chunk) = (Window::new(), vec![7; MOST_BYTES]);
    (0..3).for_each(|_| assert!(window.lend(&chunk) == chunk));
    assert!(!window.is_lifted);
    let kept = [(); 3].map(|()| window.lend(&chunk));
    assert!(window.is_lifted && window.lent == kept.len() * MOST_BYTES);
}
