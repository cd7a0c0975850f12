//! Getting one blob into a repository.

use std::io::{self, Read};
use std::thread;

use anyhow::{Context, Result};
use firepot_content::{Blob, Digest, Piece};
use firepot_fetch::reqwest::Method;
use firepot_fetch::reqwest::blocking::{Body, Response};
use firepot_fetch::{Url, with_retries};
use firepot_report::interrupt;

use crate::registry::Registry;

/// GHCR has refused larger chunks.
const CHUNK: u64 = 4 << 20;
const SMALL: u64 = 1 << 20;
const OCTETS: &str = "application/octet-stream";

pub(crate) struct Repository<'a> {
    pub registry: &'a Registry,
    pub name: &'a str,
}

impl Repository<'_> {
    pub fn url(&self, path: &str) -> Url {
        self.registry.url(&format!("{}/{path}", self.name))
    }

    pub fn has_blob(&self, digest: &Digest) -> Result<bool> {
        with_retries(|| {
            match self.registry.send(
                Method::HEAD,
                &self.url(&format!("blobs/{}", digest.oci())),
                Ok,
            )? {
                response if response.status() == 404 => Ok(false),
                response => self.registry.accepted(response).map(|_| true),
            }
        })
    }

    /// Any failure means "upload it": Harbor answers 401, and others open an upload with 202.
    pub fn mount(&self, digest: &Digest, from: &str) -> bool {
        let url = self.url(&format!("blobs/uploads/?mount={}&from={from}", digest.oci()));
        with_retries(|| self.registry.send(Method::POST, &url, |request| Ok(request.body(""))))
            .is_ok_and(|response| response.status() == 201)
    }

    /// Each try opens a new upload, since registries disagree on how to resume one.
    pub fn upload(&self, piece: &Piece) -> Result<()> {
        with_retries(|| {
            interrupt::check()?;
            // Whole first, as Artifact Registry takes no chunks.
            let response = self.finish(self.open()?, &piece.digest, || body_of(&piece.blob))?;
            match response.status().as_u16() {
                400 | 405 | 411 | 413 | 416 => self.upload_in_chunks(piece),
                _ => self.registry.accepted(response).map(drop),
            }
        })
    }

    fn upload_in_chunks(&self, piece: &Piece) -> Result<()> {
        let (mut place, mut bytes) = (self.open()?, stream(&piece.blob)?);
        for start in (0..piece.blob.size).step_by(CHUNK as usize) {
            let mut chunk = Vec::new();
            (&mut bytes).take(CHUNK).read_to_end(&mut chunk)?;
            // Our own count, since ECR answers with a stale `Range`.
            let range = format!("{start}-{}", start + chunk.len().max(1) as u64 - 1);
            let send = |request: firepot_fetch::reqwest::blocking::RequestBuilder| {
                Ok(request
                    .header("content-type", OCTETS)
                    .header("content-range", &range)
                    .body(chunk.clone()))
            };
            place = next_place(&self.registry.accepted(self.registry.send(
                Method::PATCH,
                &place,
                send,
            )?)?)?;
        }
        self.registry.accepted(self.finish(place, &piece.digest, || Ok("".into()))?).map(drop)
    }

    fn open(&self) -> Result<Url> {
        next_place(&self.registry.accepted(self.registry.send(
            Method::POST,
            &self.url("blobs/uploads/"),
            |request| Ok(request.body("")),
        )?)?)
    }

    fn finish(
        &self,
        mut place: Url,
        digest: &Digest,
        body: impl Fn() -> Result<Body>,
    ) -> Result<Response> {
        place.query_pairs_mut().append_pair("digest", &digest.oci());
        self.registry.send(Method::PUT, &place, |request| {
            Ok(request.header("content-type", OCTETS).body(body()?))
        })
    }
}

fn next_place(response: &Response) -> Result<Url> {
    Ok(response.url().join(
        response
            .headers()
            .get("location")
            .context("the registry gave no place to upload to")?
            .to_str()?,
    )?)
}

pub(crate) fn body_of(blob: &Blob) -> Result<Body> {
    if blob.size > SMALL {
        return Ok(Body::sized(io::BufReader::with_capacity(256 << 10, stream(blob)?), blob.size));
    }
    let mut bytes = Vec::new();
    blob.write_to(&mut bytes)?;
    Ok(bytes.into())
}

/// If producing fails the stream ends early, and the registry refuses the digest.
fn stream(blob: &Blob) -> io::Result<io::PipeReader> {
    let ((reader, mut writer), blob) = (io::pipe()?, blob.clone());
    thread::spawn(move || blob.write_to(&mut writer));
    Ok(reader)
}
