//! The three compressions that TFile and IFile share.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::read::ZlibDecoder;

use crate::binary::{invalid, read_array, read_bytes};
use crate::lzo;

/// Hadoop's are 64 KiB or 256 KiB.
const LARGEST_LZO_BLOCK: usize = 64 << 20;

pub(crate) fn decompress<'a>(
    codec: &[u8],
    stored: impl Read + 'a,
) -> io::Result<Box<dyn Read + 'a>> {
    let stored = BufReader::with_capacity(256 << 10, stored);
    match codec {
        b"none" => Ok(Box::new(stored)),
        b"gz" => Ok(Box::new(BufReader::new(ZlibDecoder::new(stored)))),
        b"lzo" => Ok(Box::new(LzoBlocks { stored, block: Cursor::default() })),
        other => Err(invalid(&format!("it is compressed with {}", other.escape_ascii()))),
    }
}

/// Each block is its raw length, then compressed chunks, each after its own length.
struct LzoBlocks<R> {
    stored: R,
    block: Cursor<Vec<u8>>,
}

impl<R: BufRead> Read for LzoBlocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.stored.fill_buf()?.is_empty() {
            let length = u32::from_be_bytes(read_array(&mut self.stored)?) as usize;
            let mut block = Vec::new();
            while block.len() < length {
                let size = u32::from_be_bytes(read_array(&mut self.stored)?);
                let chunk = read_bytes(&mut self.stored, size.into())?;
                lzo::expand(&chunk, &mut block, length.min(LARGEST_LZO_BLOCK))
                    .ok_or_else(|| invalid("it holds a damaged LZO block"))?;
            }
            self.block = Cursor::new(block);
        }
        self.block.read(buffer)
    }
}
