//! Named bytes of a known size that are produced only when someone needs them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::{Effort, Member, SourceFile, both, gzip, tarball};

#[derive(Clone, Debug)]
pub struct Blob {
    /// The file name to deliver the bytes under. Its suffix tells Spark and YARN how to unpack.
    pub name: String,
    pub size: u64,
    pub(crate) content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Bytes(Arc<[u8]>),
    File(SourceFile),
    Tar(Arc<BTreeMap<String, Member>>),
    /// The gzip, with no compression, of another blob.
    Stored(Box<Blob>),
    Cached(PathBuf),
    /// A file that is gone once nothing has it open.
    Unnamed(Arc<File>),
    Joined(Arc<[Blob]>),
}

impl Blob {
    pub fn from_bytes(name: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        let bytes: Arc<[u8]> = bytes.as_ref().into();
        Self { name: name.into(), size: bytes.len() as u64, content: Content::Bytes(bytes) }
    }

    pub fn from_file(name: impl Into<String>, path: impl Into<PathBuf>) -> Result<Self> {
        let file = SourceFile::at(path)?;
        Ok(Self { name: name.into(), size: file.fingerprint.size, content: Content::File(file) })
    }

    /// `file` is from [`crate::Cache::unnamed_file`].
    pub fn from_unnamed_file(name: impl Into<String>, file: File) -> io::Result<Self> {
        let size = file.metadata()?.len();
        Ok(Self { name: name.into(), size, content: Content::Unnamed(Arc::new(file)) })
    }

    /// A reproducible tar of the given files, each under its `/`-separated name.
    pub fn tar(
        name: impl Into<String>,
        members: impl IntoIterator<Item = (String, PathBuf)>,
    ) -> Result<Self> {
        let members = members.into_iter().map(|(name, path)| Ok((name, Member::file(path)?)));
        Ok(Self::tar_of(name, members.collect::<Result<_>>()?))
    }

    pub fn tar_of(name: impl Into<String>, members: BTreeMap<String, Member>) -> Self {
        Self {
            name: name.into(),
            size: tarball::size(&members),
            content: Content::Tar(Arc::new(members)),
        }
    }

    /// The file that holds these bytes, if one does.
    pub fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::File(file) => Some(&file.path),
            _ => None,
        }
    }

    /// What it holds, if it is a tar that is made from files.
    pub fn members(&self) -> Option<&BTreeMap<String, Member>> {
        match &self.content {
            Content::Tar(members) => Some(members),
            _ => None,
        }
    }

    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.content {
            Content::Bytes(bytes) => out.write_all(bytes),
            Content::File(file) => file.write_to(out),
            Content::Stored(inner) => gzip(Effort::Store, out, |out| inner.write_to(out)),
            Content::Tar(members) => tarball::write(members, out),
            Content::Cached(path) => match io::copy(&mut File::open(path)?, out)? {
                size if size == self.size => Ok(()),
                _ => Err(io::Error::other(format!("{} was changed in the cache", path.display()))),
            },
            Content::Unnamed(file) => {
                const CHUNK: usize = 256 << 10;
                let mut buffer = vec![0; CHUNK];
                (0..self.size).step_by(CHUNK).try_for_each(|start| {
                    let chunk = &mut buffer[..CHUNK.min((self.size - start) as usize)];
                    file.read_exact_at(chunk, start).and_then(|()| out.write_all(chunk))
                })
            }
            Content::Joined(blobs) => blobs.iter().try_for_each(|blob| blob.write_to(out)),
        }
    }

    /// Gives the bytes to a reader, which may stop early.
    pub fn read_with<T>(&self, read: impl FnOnce(&mut dyn io::BufRead) -> Result<T>) -> Result<T> {
        let (reader, writer) = io::pipe()?;
        let read = move || read(&mut io::BufReader::with_capacity(256 << 10, reader));
        match both(read, move || self.write_to(&mut { writer })) {
            (_, Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            (outcome, _) => outcome,
        }
    }

    pub fn save_as(&self, path: &Path) -> Result<()> {
        let save = || {
            let mut out = BufWriter::new(File::create(path)?);
            self.write_to(&mut out)?;
            out.flush()
        };
        save().with_context(|| format!("cannot write {}", path.display()))
    }
}
