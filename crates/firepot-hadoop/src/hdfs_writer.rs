//! Streams a blob into a new HDFS file, and closes it promptly.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use firepot_content::Blob;
use firepot_report::{Transfer, interrupt};
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, WriteOptions};
use tokio::time::sleep;

use crate::name_service::wait;
use crate::window::Window;

const CHUNK: u64 = 256 << 10;
/// After this many, the library's own patience takes over.
const QUICK_ATTEMPTS: u32 = 24;

pub(crate) fn write(
    client: &Client,
    path: &str,
    options: &WriteOptions,
    blob: &Blob,
    progress: &dyn Transfer,
) -> io::Result<()> {
    let mut file = wait(client.create(path, options))?;
    let sink = Sink { file: &mut file, window: Window::new(), progress };
    let mut out = BufWriter::with_capacity(blob.size.min(CHUNK) as usize, sink);
    blob.write_to(&mut out)?;
    out.flush()?;
    drop(out);
    wait(close(client, path, &mut file, blob.size))
}

struct Sink<'a> {
    file: &'a mut FileWriter,
    window: Window,
    progress: &'a dyn Transfer,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        interrupt::check()?;
        let chunk = &bytes[..bytes.len().min(CHUNK as usize)];
        self.progress.advance(chunk.len() as u64);
        wait(self.file.write_bytes(self.window.lend(chunk)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The NameNode closes a file only once a DataNode has reported its last block, a millisecond or
/// so after the client first asks, and hdfs-native then sleeps 500 ms before asking again.
///
/// So its `close` is abandoned and called anew. That is safe once the NameNode shows the file's
/// full length: every byte is then acknowledged and the last block committed, and all that is
/// left of `close` is the question.
async fn close(
    client: &Client,
    path: &str,
    file: &mut FileWriter,
    size: u64,
) -> Result<(), HdfsError> {
    let pause = |attempt: u32| sleep(Duration::from_micros(u64::from(attempt * attempt) * 250));
    let committed = async {
        for attempt in 1.. {
            pause(attempt.min(QUICK_ATTEMPTS)).await;
            if client.get_file_info(path).await?.length as u64 == size {
                break;
            }
        }
        Ok::<(), HdfsError>(())
    };
    tokio::select! {
        biased;
        closed = file.close() => return closed,
        committed = committed => committed?,
    }
    let mut attempt = 0;
    let closed = loop {
        attempt += 1;
        tokio::select! {
            biased;
            closed = file.close() => break closed,
            () = pause(attempt), if attempt < QUICK_ATTEMPTS => {}
        }
    };
    match closed {
        // An abandoned call had closed the file already.
        Err(HdfsError::RPCError(class, _)) if class.ends_with("LeaseExpiredException") => Ok(()),
        other => other,
    }
}
