//! gzip on every core, with the same bytes on any number of them.
//!
//! The input is cut into fixed blocks. Each is deflated with the end of the one before as its
//! dictionary and flushed to a byte boundary, so that together they form one ordinary stream.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::available_parallelism;

use flate2::{Compress, Compression, FlushCompress};

use crate::map_parallel;

const BLOCK: usize = 1 << 20;
const WINDOW: usize = 32 << 10;
/// No name, no time, and an unknown operating system.
pub(crate) const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

static ENCODERS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Effort {
    /// For jars and other bytes that are compressed already.
    Store,
    Compress,
}

/// What gzip records of the bytes before compression.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Checksum {
    crc: u32,
    length: u64,
}

impl Checksum {
    fn of(bytes: &[u8]) -> Self {
        Self { crc: crc32fast::hash(bytes), length: bytes.len() as u64 }
    }

    pub fn append(&mut self, next: Self) {
        let hasher = |of: Self| crc32fast::Hasher::new_with_initial_len(of.crc, of.length);
        let mut joined = hasher(*self);
        joined.combine(&hasher(next));
        *self = Self { crc: joined.finalize(), length: self.length + next.length };
    }
}

/// Writes to `out` the gzip of all that `produce` writes.
pub fn gzip(
    effort: Effort,
    out: &mut dyn Write,
    produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(&HEADER)?;
    let checksum = deflate(effort, out, produce)?;
    out.write_all(&trailer(&checksum))
}

/// What follows the last block of a stream.
pub(crate) fn trailer(checksum: &Checksum) -> Vec<u8> {
    let length = checksum.length as u32;
    [&EMPTY_LAST_BLOCK[..], &checksum.crc.to_le_bytes(), &length.to_le_bytes()].concat()
}

/// Blocks that depend on nothing before them, and that other blocks may follow.
pub(crate) fn deflate(
    effort: Effort,
    out: &mut dyn Write,
    produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Checksum> {
    ENCODERS.fetch_add(1, Ordering::Relaxed);
    let mut encoder = Encoder {
        effort,
        out,
        buffer: Vec::new(),
        done: 0,
        batch: batch_size(effort),
        checksum: Checksum::default(),
    };
    let ended = produce(&mut encoder).and_then(|()| encoder.deflate_batch());
    ENCODERS.fetch_sub(1, Ordering::Relaxed);
    ended.map(|()| encoder.checksum)
}

/// Encoders that run side by side share the cores, and so the memory that keeps those busy.
fn batch_size(effort: Effort) -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| available_parallelism().map_or(1, usize::from));
    let blocks = if effort == Effort::Store { 1 } else { 4 * CORES.min(8) };
    (blocks / ENCODERS.load(Ordering::Relaxed)).max(1) * BLOCK
}

struct Encoder<'a> {
    effort: Effort,
    out: &'a mut dyn Write,
    /// The first `done` bytes are only the next block's dictionary.
    buffer: Vec<u8>,
    done: usize,
    batch: usize,
    checksum: Checksum,
}

impl Encoder<'_> {
    fn deflate_batch(&mut self) -> io::Result<()> {
        let (buffer, effort) = (&self.buffer, self.effort);
        self.checksum.append(Checksum::of(&buffer[self.done..]));
        let starts: Vec<usize> = (self.done..buffer.len()).step_by(BLOCK).collect();
        let deflate = |start: &usize| -> io::Result<Vec<u8>> {
            let block = &buffer[*start..buffer.len().min(start + BLOCK)];
            let mut stream =
                Compress::new(Compression::new(if effort == Effort::Store { 0 } else { 2 }), false);
            if effort == Effort::Compress && *start > 0 {
                stream.set_dictionary(&buffer[start - WINDOW..*start])?;
            }
            let mut deflated = Vec::with_capacity(block.len() + block.len() / 4 + 1024);
            stream.compress_vec(block, &mut deflated, FlushCompress::Sync)?;
            assert_eq!(
                stream.total_in(),
                block.len() as u64,
                "deflate never grows a block by a quarter"
            );
            Ok(deflated)
        };
        map_parallel(&starts, deflate)?
            .iter()
            .try_for_each(|deflated| self.out.write_all(deflated))?;
        self.buffer.drain(..self.buffer.len().saturating_sub(WINDOW));
        (self.done, self.batch) = (self.buffer.len(), batch_size(effort));
        Ok(())
    }
}

impl Write for Encoder<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(self.done + self.batch - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..taken]);
        if self.buffer.len() == self.done + self.batch {
            self.deflate_batch()?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
