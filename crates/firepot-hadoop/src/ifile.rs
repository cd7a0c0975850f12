//! Reads YARN's indexed format for aggregated logs.
//!
//! Each log is compressed alone. After the last comes an index, as serialized Java objects, then
//! the index's length and a mark of the application.

use std::io::{self, Read, Seek, SeekFrom};

use crate::binary::{invalid, read_array, read_bytes};
use crate::codec::decompress;
use crate::java_objects::{self, Fields};

const MARK: u64 = 32;

pub struct IFile<R> {
    file: R,
    index: Vec<Fields>,
}

impl<R: Read + Seek> IFile<R> {
    pub fn open(mut file: R) -> io::Result<Self> {
        let end = file.seek(SeekFrom::End(-4 - MARK as i64))?;
        let length = u32::from_be_bytes(read_array(&mut file)?).into();
        let start = end.checked_sub(length).ok_or_else(|| invalid("it is not an IFile"))?;
        file.seek(SeekFrom::Start(start))?;
        let index = java_objects::read(&read_bytes(&mut file, length)?)?;
        Ok(Self { file, index })
    }

    /// A container's log and its length. Of one that was uploaded again as it grew, the last copy.
    pub fn log(
        &mut self,
        container: &str,
        name: &str,
    ) -> io::Result<Option<(Box<dyn Read + '_>, u64)>> {
        let is_wanted = |entry: &&Fields| {
            entry.text("containerId") == Some(container) && entry.text("fileName") == Some(name)
        };
        let Some(entry) = self.index.iter().rfind(is_wanted) else { return Ok(None) };
        let number = |field| entry.number(field).ok_or_else(|| invalid("its index is incomplete"));
        let codec = self.index.iter().find_map(|object| object.text("compressName"));
        self.file.seek(SeekFrom::Start(number("startIndex")?))?;
        let stored = (&mut self.file).take(number("fileCompressedSize")?);
        Ok(Some((decompress(codec.unwrap_or("none").as_bytes(), stored)?, number("fileSize")?)))
    }
}
