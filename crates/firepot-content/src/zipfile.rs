//! Reproducible zip archives: a fixed time and fixed modes, in the order given.

use std::io::{Read, Seek, Write};

use anyhow::Result;
use zip::read::ZipFile;
use zip::write::{SimpleFileOptions, ZipWriter};
use zip::{CompressionMethod, DateTime};

use crate::SourceFile;

pub struct ZipBuilder<W: Write + Seek>(ZipWriter<W>);

fn fixed_time() -> DateTime {
    DateTime::from_date_and_time(2020, 1, 1, 0, 0, 0).expect("a valid date")
}

fn options(mode: u32, size: u64) -> SimpleFileOptions {
    SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(2))
        .last_modified_time(fixed_time())
        .unix_permissions(mode)
        .large_file(size >= u64::from(u32::MAX / 2))
}

impl<W: Write + Seek> ZipBuilder<W> {
    pub fn new(out: W) -> Self {
        Self(ZipWriter::new(out))
    }

    pub fn add_bytes(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.0.start_file(name, options(0o644, bytes.len() as u64))?;
        Ok(self.0.write_all(bytes)?)
    }

    pub fn add_file(&mut self, name: &str, file: &SourceFile) -> Result<()> {
        let mode = if file.fingerprint.is_executable() { 0o755 } else { 0o644 };
        self.0.start_file(name, options(mode, file.fingerprint.size))?;
        Ok(file.write_to(&mut self.0)?)
    }

    pub fn add_folder(&mut self, name: &str) -> Result<()> {
        let options = options(0o755, 0).compression_level(None);
        Ok(self.0.add_directory(name, options)?)
    }

    /// Takes over another archive's entry without inflating it.
    pub fn copy<R: Read>(&mut self, entry: ZipFile<'_, R>) -> Result<()> {
        let mode = if entry.is_dir() { 0o755 } else { 0o644 };
        Ok(self.0.raw_copy_file_touch(entry, fixed_time(), Some(mode))?)
    }

    pub fn finish(self) -> Result<W> {
        let mut out = self.0.finish()?;
        out.flush()?;
        Ok(out)
    }
}
