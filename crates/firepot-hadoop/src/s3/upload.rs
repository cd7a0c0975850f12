//! Writing an object whole or not at all, and never over another.

use std::io::{self, ErrorKind, Write};

use firepot_content::Blob;
use firepot_report::{Transfer, interrupt};
use futures::future::BoxFuture;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::{ClientOptions, HeaderValue, ObjectStoreExt, WriteMultipart};

use super::{S3, key, wait};
use crate::io_runtime;

const PART: u64 = 8 << 20;
const PARTS_AT_ONCE: usize = 3;
/// S3's own limit.
const MOST_PARTS: u64 = 10_000;

impl S3 {
    pub(super) fn upload(
        &self,
        path: &str,
        blob: &Blob,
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
        let part = PART.max(blob.size.div_ceil(MOST_PARTS)) as usize;
        let mut parts =
            WriteMultipart::new_with_chunk_size(wait(self.bucket.put_multipart(&key))?, part);
        let sent = blob.write_to(&mut Sink { parts: &mut parts, progress });
        if let Err(error) = sent.and_then(|()| wait(parts.wait_for_capacity(0))) {
            // Parts that are left behind are invisible, and billed.
            let _ = wait(parts.abort());
            return Err(error);
        }
        wait(parts.finish()).map(drop).map_err(|error| {
            match io_runtime().block_on(self.head(path)) {
                Ok(Some(_)) => ErrorKind::AlreadyExists.into(),
                _ => error,
            }
        })
    }
}

struct Sink<'a> {
    parts: &'a mut WriteMultipart,
    progress: &'a dyn Transfer,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        interrupt::check()?;
        let bytes = &bytes[..bytes.len().min(PART as usize)];
        wait(async {
            self.parts.wait_for_capacity(PARTS_AT_ONCE).await?;
            self.parts.write(bytes);
            Ok(())
        })?;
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
