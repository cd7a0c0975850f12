//! Making sure that connections are gone before the process ends.
//!
//! A dropped connection frees its Kerberos context later, on the runtime's thread. If the process
//! is exiting by then, libkrb5 has destroyed its locks, and aborts.

use std::sync::mpsc;

use crate::io_runtime;

/// A client's task may hold a connection, whose own tasks hold the context.
const LEVELS_OF_TASKS: usize = 4;

/// The last field of whatever owns connections, so that it is dropped after them.
pub(crate) struct Settle;

impl Drop for Settle {
    fn drop(&mut self) {
        // The runtime has one thread, so a task queued now runs after those just cancelled.
        for _ in 0..LEVELS_OF_TASKS {
            let (done, wait) = mpsc::channel::<()>();
            io_runtime().spawn(async move {
                tokio::task::yield_now().await;
                drop(done);
            });
            let _ = wait.recv();
        }
    }
}
