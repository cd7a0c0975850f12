//! A bucket of S3 or a look-alike as a [`FileSystem`], for `s3a:` URLs.

mod credentials;
mod settings;
mod upload;

use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use firepot_content::Blob;
use firepot_report::{Transfer, interrupt};
use firepot_spark::Url;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{Error, GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};

use self::settings::BucketSettings;
use crate::filesystem::{FileSystem, ReadSeek, Stat};
use crate::{HadoopConf, io_runtime};

const REQUESTS_AT_ONCE: usize = 16;

pub(crate) struct S3 {
    bucket: Arc<AmazonS3>,
    put_mode: PutMode,
}

impl S3 {
    pub fn new(url: &Url, conf: &HadoopConf) -> Result<Self> {
        let settings = BucketSettings { bucket: &url.authority, conf };
        let bucket = settings.connect().with_context(|| format!("cannot use {url}"))?;
        let put_mode = if settings.has_conditions() { PutMode::Create } else { PutMode::Overwrite };
        Ok(Self { bucket: Arc::new(bucket), put_mode })
    }

    async fn head(&self, path: &str) -> io::Result<Option<ObjectMeta>> {
        match self.bucket.head(&key(path)?).await {
            Err(Error::NotFound { .. }) => Ok(None),
            other => other.map(Some).map_err(to_io_error),
        }
    }
}

fn key(path: &str) -> io::Result<Path> {
    Path::parse(path).map_err(|error| io::Error::new(ErrorKind::InvalidFilename, error))
}

fn wait<T>(operation: impl Future<Output = Result<T, Error>>) -> io::Result<T> {
    io_runtime().block_on(operation).map_err(to_io_error)
}

fn to_io_error(error: Error) -> io::Error {
    let text = error.to_string();
    let kind = match error {
        Error::NotFound { .. } => ErrorKind::NotFound,
        Error::AlreadyExists { .. } => ErrorKind::AlreadyExists,
        Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => {
            ErrorKind::PermissionDenied
        }
        _ if text.contains("error sending request") => ErrorKind::NotConnected,
        _ => ErrorKind::Other,
    };
    // The rest of a refusal can repeat the request, session token and all.
    let element = |name: &str| text.split_once(&format!("<{name}>"))?.1.split('<').next();
    match element("Code") {
        Some(code) => {
            io::Error::new(kind, format!("{code}: {}", element("Message").unwrap_or_default()))
        }
        None => io::Error::new(kind, text),
    }
}

/// A bucket has no owners or modes, so everything counts as the user's own and private.
fn entry(key: &Path, object: Option<&ObjectMeta>) -> Stat {
    Stat {
        path: format!("/{key}"),
        size: object.map_or(0, |object| object.size),
        is_folder: object.is_none(),
        mode: 0o700,
        owner: String::new(),
        modified: object.map_or(0, |object| object.last_modified.timestamp_millis() as u64),
    }
}

impl FileSystem for S3 {
    fn user(&self) -> &str {
        ""
    }

    fn is_object_store(&self) -> bool {
        true
    }

    fn stat_all(&self, paths: &[String]) -> Vec<io::Result<Option<Stat>>> {
        let ask = async |path: &String| {
            Ok(self.head(path).await?.map(|object| entry(&object.location, Some(&object))))
        };
        io_runtime().block_on(stream::iter(paths).map(&ask).buffered(REQUESTS_AT_ONCE).collect())
    }

    fn version(&self, path: &str) -> io::Result<Option<String>> {
        Ok(io_runtime().block_on(self.head(path))?.and_then(|object| object.e_tag))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Stat>> {
        let folder = key(folder)?;
        let listing = wait(self.bucket.list_with_delimiter(Some(&folder)))?;
        // Hadoop marks a folder with an empty object of its name.
        let objects = listing.objects.iter().filter(|object| object.location != folder);
        let files = objects.map(|object| entry(&object.location, Some(object)));
        Ok(listing.common_prefixes.iter().map(|key| entry(key, None)).chain(files).collect())
    }

    fn glob(&self, pattern: &str) -> io::Result<Vec<Stat>> {
        let names = |folder: &str| {
            Ok(self.list(folder)?.iter().map(|entry| entry.name().to_owned()).collect())
        };
        let found = self.stat_all(&Url::glob(pattern, &names)?);
        found.into_iter().filter_map(Result::transpose).collect()
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn ReadSeek>> {
        let answer = wait(self.bucket.get(&key(path)?))?;
        Ok(Box::new(Reader {
            bucket: self.bucket.clone(),
            object: answer.meta.clone(),
            chunks: answer.into_stream(),
            chunk: Cursor::default(),
            position: 0,
        }))
    }

    fn create_folder(&self, _: &str) -> io::Result<()> {
        Ok(())
    }

    fn write(&self, path: &str, blob: &Blob, progress: &dyn Transfer) -> io::Result<()> {
        self.upload(path, blob, None, progress)
    }

    fn write_with_draft(
        &self,
        path: &str,
        blob: &Blob,
        draft: &str,
        progress: &dyn Transfer,
    ) -> io::Result<()> {
        self.upload(path, blob, Some(draft), progress)
    }

    fn discard_draft(&self, draft: &str) -> io::Result<()> {
        self.abort_noted(draft).and_then(|()| self.delete(draft))
    }

    fn set_mode(&self, _: &str, _: u32) -> io::Result<()> {
        Err(io::Error::new(ErrorKind::Unsupported, "S3 has no modes"))
    }

    fn set_modified(&self, _: &str, _: u64) -> io::Result<()> {
        Err(io::Error::new(ErrorKind::Unsupported, "S3 cannot set a file's time"))
    }

    fn rename(&self, _: &str, _: &str) -> io::Result<()> {
        Err(io::Error::new(ErrorKind::Unsupported, "S3 has no atomic rename"))
    }

    fn delete(&self, path: &str) -> io::Result<()> {
        let own = key(path)?;
        let inside = self.bucket.list(Some(&own)).map_ok(|object| object.location);
        let delete = async |key: Path| match self.bucket.delete(&key).await {
            Err(Error::NotFound { .. }) => Ok(()),
            other => other,
        };
        wait(inside.try_for_each_concurrent(REQUESTS_AT_ONCE, &delete))?;
        // In a bucket with versions, deleting a key that never was still leaves a marker.
        self.stat(path)?.map_or(Ok(()), |_| wait(delete(own)))
    }
}

struct Reader {
    bucket: Arc<dyn ObjectStore>,
    object: ObjectMeta,
    chunks: BoxStream<'static, Result<Bytes, Error>>,
    chunk: Cursor<Bytes>,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        interrupt::check()?;
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let Some(bytes) = wait(self.chunks.try_next())? else { return Ok(0) };
            self.chunk = Cursor::new(bytes);
        }
        self.chunk.read(buffer).inspect(|count| self.position += *count as u64)
    }
}

impl Seek for Reader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.object.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        (self.chunk, self.chunks) = (Cursor::default(), stream::empty().boxed());
        if self.position < self.object.size {
            let rest = GetOptions::new()
                .with_range(Some(GetRange::Offset(self.position)))
                .with_if_match(self.object.e_tag.clone());
            self.chunks = wait(self.bucket.get_opts(&self.object.location, rest))?.into_stream();
        }
        Ok(self.position)
    }
}
