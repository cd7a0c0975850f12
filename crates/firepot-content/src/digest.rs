//! SHA-256 digests.

use std::fmt;
use std::io::{self, BufWriter, Write};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// Lower-case hexadecimal, as it appears in paths.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// A cache key: the digest of `value`'s JSON.
    pub fn of_key(value: &impl Serialize) -> Self {
        Self::of_stream(|out| Ok(serde_json::to_writer(out, value)?))
            .expect("keys hold only text, numbers and UTF-8 paths")
    }

    /// The digest of everything that `produce` writes.
    pub fn of_stream(produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        let mut hasher = Sha256::new();
        let mut buffered = BufWriter::new(HashWriter(&mut hasher));
        produce(&mut buffered)?;
        buffered.flush()?;
        drop(buffered);
        Ok(Self(hex::encode(hasher.finalize())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first 64 bits, enough to tell things apart in a name.
    pub fn short(&self) -> &str {
        &self.0[..16]
    }

    /// Spreads digests evenly over `count` buckets.
    pub fn bucket(&self, count: usize) -> usize {
        usize::from_str_radix(&self.0[..7], 16).unwrap_or_default() % count
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

struct HashWriter<'a>(&'a mut Sha256);

impl Write for HashWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
