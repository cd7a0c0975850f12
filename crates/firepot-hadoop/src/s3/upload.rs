//! Writing an object whole or not at all, and never over another.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};

use firepot_content::Blob;
use firepot_report::{Transfer, interrupt};
use futures::future::BoxFuture;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{ClientOptions, HeaderValue, ObjectStore};
use tokio::task::JoinHandle;

use super::{S3, key, wait};
use crate::{FileSystem, io_runtime};

const PART: u64 = 8 << 20;
const PARTS_AT_ONCE: usize = 3;
/// S3's own limit.
const MOST_PARTS: u64 = 10_000;

impl S3 {
    /// An upload in parts is noted at `draft` as its id, a line break and its path.
    pub(super) fn upload(
        &self,
        path: &str,
        blob: &Blob,
        draft: Option<&str>,
        progress: &dyn Transfer,
    ) -> io::Result<()> {
        let key = key(path)?;
        if blob.size <= PART {
            let mut bytes = Vec::with_capacity(blob.size as usize);
            blob.write_to(&mut bytes)?;
            wait(self.bucket.put_opts(&key, bytes.into(), self.put_mode.clone().into()))?;
            progress.advance(blob.size);
            return Ok(());
        }
        let id = wait(self.bucket.create_multipart(&key))?;
        let send = || {
            let note = Blob::from_bytes("", format!("{id}\n{path}"));
            draft.iter().try_for_each(|draft| self.write(draft, &note, &()))?;
            let mut parts = Parts {
                files: self,
                upload: (&key, &id),
                size: PART.max(blob.size.div_ceil(MOST_PARTS)) as usize,
                next: Vec::new(),
                under_way: VecDeque::new(),
                sent: Vec::new(),
                progress,
            };
            let written = blob.write_to(&mut parts).and_then(|()| parts.send_next());
            // Even after a failure, since a part that arrives late would outlive the abort.
            written.and(parts.wait_until(0))?;
            wait(self.bucket.complete_multipart(&key, &id, parts.sent)).map(drop).map_err(|error| {
                match io_runtime().block_on(self.head(path)) {
                    Ok(Some(_)) => ErrorKind::AlreadyExists.into(),
                    _ => error,
                }
            })
        };
        let sent = send();
        // Parts that are left behind are invisible, and billed.
        if sent.is_ok() || self.abort(&key, &id).is_ok() {
            let _ = draft.map(|draft| self.delete(draft));
        }
        sent
    }

    pub(super) fn abort_noted(&self, draft: &str) -> io::Result<()> {
        let note = match self.open(draft) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            file => io::read_to_string(file?)?,
        };
        note.split_once('\n').map_or(Ok(()), |(id, path)| self.abort(&key(path)?, &id.to_owned()))
    }

    fn abort(&self, key: &Path, id: &String) -> io::Result<()> {
        match wait(self.bucket.abort_multipart(key, id)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other,
        }
    }
}

/// object_store's own writer does not tell an upload's id.
struct Parts<'a> {
    files: &'a S3,
    upload: (&'a Path, &'a String),
    size: usize,
    next: Vec<u8>,
    under_way: VecDeque<JoinHandle<object_store::Result<PartId>>>,
    sent: Vec<PartId>,
    progress: &'a dyn Transfer,
}

impl Parts<'_> {
    fn send_next(&mut self) -> io::Result<()> {
        if self.next.is_empty() {
            return Ok(());
        }
        self.wait_until(PARTS_AT_ONCE - 1)?;
        let (bucket, key, id) =
            (self.files.bucket.clone(), self.upload.0.clone(), self.upload.1.clone());
        let (index, bytes) =
            (self.sent.len() + self.under_way.len(), std::mem::take(&mut self.next));
        let put = async move { bucket.put_part(&key, &id, index, bytes.into()).await };
        self.under_way.push_back(io_runtime().spawn(put));
        Ok(())
    }

    fn wait_until(&mut self, most_under_way: usize) -> io::Result<()> {
        let surplus = self.under_way.len().saturating_sub(most_under_way);
        let finished = Vec::from_iter(
            self.under_way
                .drain(..surplus)
                .map(|part| io_runtime().block_on(part)?.map_err(super::to_io_error)),
        );
        self.sent.extend(finished.into_iter().collect::<io::Result<Vec<_>>>()?);
        Ok(())
    }
}

impl Write for Parts<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        interrupt::check()?;
        if self.next.len() == self.size {
            self.send_next()?;
        }
        let room = self.size - self.next.len();
        let bytes = &bytes[..bytes.len().min(room)];
        self.next.reserve_exact(room);
        self.next.extend_from_slice(bytes);
        self.progress.advance(bytes.len() as u64);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// object_store puts a condition only on an upload of one part. This adds it to the request that
/// completes the others; the header need not be signed.
#[derive(Debug)]
pub(super) struct NeverOverwrite;

#[derive(Debug)]
struct Conditional(HttpClient);

impl HttpConnector for NeverOverwrite {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Conditional(ReqwestConnector::default().connect(options)?)))
    }
}

impl HttpService for Conditional {
    fn call<'own: 'call, 'call>(
        &'own self,
        mut request: HttpRequest,
    ) -> BoxFuture<'call, Result<HttpResponse, HttpError>> {
        let names_upload = request.uri().query().is_some_and(|query| query.contains("uploadId="));
        if request.method() == "POST" && names_upload {
            request.headers_mut().insert("if-none-match", HeaderValue::from_static("*"));
        }
        Box::pin(self.0.execute(request))
    }
}
