//! Reading a blob while it arrives.

use std::io::{self, BufRead, BufReader, Read, Write};

use anyhow::Result;
use firepot_content::Digest;
use firepot_fetch::HttpError;
use firepot_report::Transfer;

pub(crate) const BUFFER: usize = 256 << 10;

/// The digest of the whole `body`, and what `read` made of it. That counts only if the digest is right.
pub(crate) fn read_arriving<T>(
    body: impl Read,
    progress: &dyn Transfer,
    read: impl FnOnce(&mut dyn BufRead) -> T,
) -> Result<(Digest, T)> {
    let (mut outcome, mut fault) = (None, None);
    let digest = Digest::of_stream(|hash| {
        let tap = Tap { body, hash, progress, fault: &mut fault };
        let mut bytes = BufReader::with_capacity(BUFFER, tap);
        outcome = Some(read(&mut bytes));
        io::copy(&mut bytes, &mut io::sink()).map(drop)
    })?;
    fault.map_or(Ok(()), Err)?;
    Ok((digest, outcome.expect("it was read")))
}

/// A failure looks like the end to the reader, whose own error would hide that a retry may help.
struct Tap<'a, R> {
    body: R,
    hash: &'a mut dyn Write,
    progress: &'a dyn Transfer,
    fault: &'a mut Option<HttpError>,
}

impl<R: Read> Read for Tap<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.fault.is_some() {
            return Ok(0);
        }
        let count = self.body.read(buffer).unwrap_or_else(|error| {
            *self.fault = Some(HttpError::BrokenOff(error.kind().to_string()));
            0
        });
        self.progress.advance(count as u64);
        self.hash.write_all(&buffer[..count]).map(|()| count)
    }
}

pub(crate) fn tar_in<'a>(
    media_type: &str,
    layer: impl BufRead + 'a,
) -> io::Result<Box<dyn Read + 'a>> {
    let tar: Box<dyn Read> = match media_type {
        kind if kind.ends_with("gzip") => Box::new(flate2::bufread::MultiGzDecoder::new(layer)),
        kind if kind.ends_with("zstd") => Box::new(zstd::Decoder::with_buffer(layer)?),
        _ => Box::new(layer),
    };
    // umoci ends a layer with neither the last file's padding nor an end mark.
    Ok(Box::new(tar.chain(&[0; 1024][..])))
}
