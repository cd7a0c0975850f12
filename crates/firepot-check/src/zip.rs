//! Listing a zip or jar with no allocation per entry, and reading single entries under a limit.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipArchive};

/// No class, script or manifest comes near this; an entry that does is damaged or hostile.
pub(crate) const LARGEST_ENTRY: u64 = 16 << 20;
/// Several times the largest SDK.
const MOST_ENTRIES: usize = 2_000_000;
const LOCAL_HEADER: usize = 30;

/// Where an entry's bytes are. Sizes stop at 4 GiB.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub offset: u64,
    pub packed_size: u32,
    pub size: u32,
    pub crc: u32,
    pub is_deflated: bool,
}

/// Calls `visit` with each entry's name and Unix mode, and returns the open file.
pub(crate) fn list(path: &Path, mut visit: impl FnMut(&[u8], u32, Place)) -> Result<File> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let archive = ZipArchive::from_file(file.try_clone()?, &mut buffer)?;
    let (mut entries, mut count) = (archive.entries(&mut buffer), 0);
    while let Some(entry) = entries.next_entry()? {
        count += 1;
        ensure!(count <= MOST_ENTRIES, "it has over {MOST_ENTRIES} entries");
        let place = Place {
            offset: entry.local_header_offset(),
            packed_size: entry.compressed_size_hint().try_into().unwrap_or(u32::MAX),
            size: entry.uncompressed_size_hint().try_into().unwrap_or(u32::MAX),
            crc: entry.crc32(),
            is_deflated: entry.compression_method() != CompressionMethod::STORE,
        };
        visit(entry.file_path().as_ref(), entry.mode().value(), place);
    }
    Ok(file)
}

/// The entry's bytes as they are inflated, never more than its stated size.
pub(crate) fn open(file: &File, place: Place) -> Result<impl Read + '_> {
    let mut header = [0; LOCAL_HEADER];
    file.read_exact_at(&mut header, place.offset)?;
    ensure!(header.starts_with(b"PK\x03\x04"), "an entry is not where the directory says");
    let length = |at: usize| u64::from(u16::from_le_bytes([header[at], header[at + 1]]));
    let position = place.offset + LOCAL_HEADER as u64 + length(26) + length(28);
    let packed = At { file, position }.take(place.packed_size.into());
    let packed = BufReader::with_capacity(place.packed_size.clamp(1, 64 << 10) as usize, packed);
    let bytes: Box<dyn Read> =
        if place.is_deflated { Box::new(DeflateDecoder::new(packed)) } else { Box::new(packed) };
    Ok(bytes.take(place.size.into()))
}

pub(crate) fn read(file: &File, place: Place) -> Result<Vec<u8>> {
    ensure!(u64::from(place.size) <= LARGEST_ENTRY, "an entry inflates to over 16 MiB");
    let mut bytes = vec![0; place.size as usize];
    open(file, place)?.read_exact(&mut bytes).context("an entry is cut short or damaged")?;
    Ok(bytes)
}

/// Reads without moving the file's own position, so that threads can share it.
struct At<'a> {
    file: &'a File,
    position: u64,
}

impl Read for At<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.position).inspect(|count| self.position += *count as u64)
    }
}
