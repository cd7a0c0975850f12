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
        Ok(Self::with_size(produce)?.0)
    }

    /// As [`Digest::of_stream`], with the number of bytes.
    pub fn with_size(
        produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<(Self, u64)> {
        let mut buffered = BufWriter::new(HashWriter(Sha256::new(), 0));
        produce(&mut buffered)?;
        let HashWriter(hasher, size) =
            buffered.into_inner().map_err(io::IntoInnerError::into_error)?;
        Ok((Self(hex::encode(hasher.finalize())), size))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let is_hex = |hex: &&str| {
            hex.len() == 64 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        Some(text).filter(is_hex).map(|hex| Self(hex.to_owned()))
    }

    /// From OCI's `sha256:<hex>`.
    pub fn parse_oci(text: &str) -> Option<Self> {
        Self::parse(text.strip_prefix("sha256:")?)
    }

    pub fn oci(&self) -> String {
        format!("sha256:{self}")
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

/// With the number of bytes so far.
struct HashWriter(Sha256, u64);

impl Write for HashWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        self.1 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
