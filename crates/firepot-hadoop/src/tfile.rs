//! Reads Hadoop's TFile, the container of YARN's aggregated logs.
//!
//! A file is a run of blocks, then an index of its metadata blocks, then that index's offset. One
//! metadata block lists the data blocks, which hold keys and values.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use crate::binary::{invalid, read_array, read_bytes};
use crate::codec::decompress;

const MAGIC: [u8; 16] = 0xd111_d368_91b5_d7b6_39df_4140_92ba_e150_u128.to_be_bytes();
/// The index's offset, a version, and the magic number.
const TAIL: i64 = 8 + 4 + 16;
const LONGEST_KEY: u64 = 64 << 10;

pub struct TFile<R> {
    file: R,
    blocks: Vec<Block>,
}

#[derive(Clone)]
struct Block {
    compression: Vec<u8>,
    offset: u64,
    stored_size: u64,
    raw_size: u64,
}

impl<R: Read + Seek> TFile<R> {
    pub fn open(mut file: R) -> io::Result<Self> {
        file.seek(SeekFrom::End(-TAIL))?;
        let tail: [u8; TAIL as usize] = read_array(&mut file)?;
        if !tail.ends_with(&MAGIC) {
            return Err(invalid("it is not a TFile"));
        }
        file.seek(SeekFrom::Start(u64::from_be_bytes(read_array(&mut &tail[..])?)))?;
        let mut index = BufReader::new(&mut file);
        let mut data_index = None;
        for _ in 0..read_length(&mut index)? {
            let (name, compression) = (read_text(&mut index)?, read_text(&mut index)?);
            let block = Block::read(&mut index, compression)?;
            if name == b"data:BCFile.index" {
                data_index = Some(block);
            }
        }
        let blocks = {
            let mut index =
                data_index.ok_or_else(|| invalid("it has no index"))?.open(&mut file)?;
            let compression = read_text(&mut index)?;
            let count = read_length(&mut index)?;
            (0..count)
                .map(|_| Block::read(&mut index, compression.clone()))
                .collect::<io::Result<_>>()?
        };
        Ok(Self { file, blocks })
    }

    /// Gives `read` the value of the first record with `key`; `None` if there is no such record.
    pub fn with_value<T>(
        &mut self,
        key: &[u8],
        read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        for block in &self.blocks {
            let mut records = block.open(&mut self.file)?.take(block.raw_size);
            while records.limit() > 0 {
                let is_wanted = read_text(&mut records)? == key;
                let mut value = Chunks { source: &mut records, left: 0, is_last: false };
                if is_wanted {
                    return read(&mut value).map(Some);
                }
                io::copy(&mut value, &mut io::sink())?;
            }
        }
        Ok(None)
    }
}

impl Block {
    fn read(index: &mut impl Read, compression: Vec<u8>) -> io::Result<Self> {
        let (offset, stored_size) = (read_length(index)?, read_length(index)?);
        Ok(Self { compression, offset, stored_size, raw_size: read_length(index)? })
    }

    fn open<'a>(&self, file: &'a mut (impl Read + Seek)) -> io::Result<Box<dyn Read + 'a>> {
        file.seek(SeekFrom::Start(self.offset))?;
        decompress(&self.compression, file.take(self.stored_size))
    }
}

/// A value: chunks, each after its length, which is negative for all but the last.
struct Chunks<R> {
    source: R,
    left: u64,
    is_last: bool,
}

impl<R: Read> Read for Chunks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 && !self.is_last {
            let length = read_number(&mut self.source)?;
            (self.left, self.is_last) = (length.unsigned_abs(), length >= 0);
        }
        let count = self.left.min(buffer.len() as u64) as usize;
        self.source.read_exact(&mut buffer[..count])?;
        self.left -= count as u64;
        Ok(count)
    }
}

/// TFile's own variable-length integer: the first byte picks the width and holds the top bits.
fn read_number(source: &mut impl Read) -> io::Result<i64> {
    let first = i64::from(i8::from_be_bytes(read_array(source)?));
    let (mut number, more) = match first {
        -32.. => (first, 0),
        -72.. => (first + 52, 1),
        -104.. => (first + 88, 2),
        -120.. => (first + 112, 3),
        _ => (i8::from_be_bytes(read_array(source)?).into(), first + 128),
    };
    for _ in 0..more {
        number = number << 8 | i64::from(u8::from_be_bytes(read_array(source)?));
    }
    Ok(number)
}

fn read_length(source: &mut impl Read) -> io::Result<u64> {
    read_number(source)?.try_into().map_err(|_| invalid("it holds a negative length"))
}

fn read_text(source: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = read_length(source)?;
    if length > LONGEST_KEY {
        return Err(invalid("it holds an overlong key"));
    }
    read_bytes(source, length)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn numbers_of_every_width() {
        for (bytes, number) in [
            (&[127][..], 127),
            (&[0xe0], -32),
            (&[0xcc, 0x80], 128),
            (&[0xcb, 0xdf], -33),
            (&[0xb8 - 16, 0x14, 0x00], 5120),
            (&[0x90, 0x10, 0, 0], 1 << 20),
            (&[0x83, 0x10, 0, 0, 0], 1 << 28),
        ] {
            assert_eq!(read_number(&mut &bytes[..]).unwrap(), number, "{bytes:x?}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn damaged_files_never_panic(body in prop::collection::vec(any::<u8>(), 0..200), offset in 0..200u64) {
            let bytes = [&body[..], &offset.to_be_bytes(), &[0, 1, 0, 0], &MAGIC].concat();
            let _ = TFile::open(Cursor::new(bytes)).and_then(|mut file| file.with_value(b"key", |_| Ok(())));
        }
    }
}
