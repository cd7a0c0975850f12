//! Downloads that are checked against a checksum as they stream past.

use std::fs::File;
use std::io::{self, BufReader, Read};

use anyhow::{Context, Result};
use firepot_report::{Transfer, refuse, transfer};
use sha2::digest::DynDigest;
use sha2::{Sha256, Sha512};
use url::Url;

use crate::http::{HttpError, get_with};

/// In hexadecimal.
#[derive(Clone, Debug)]
pub enum Checksum {
    Sha256(String),
    Sha512(String),
}

/// Streams the file to `consume`, which is called again if the transfer breaks off. What it makes
/// of the bytes may be used only once this has returned success.
pub fn download<T>(
    url: &Url,
    checksum: &Checksum,
    mut consume: impl FnMut(&mut dyn Read) -> Result<T>,
) -> Result<T> {
    let mut check = |response: Box<dyn Read>, size: u64| {
        let (hasher, expected): (Box<dyn DynDigest>, _) = match checksum {
            Checksum::Sha256(expected) => (Box::new(Sha256::default()), expected),
            Checksum::Sha512(expected) => (Box::new(Sha512::default()), expected),
        };
        let progress = transfer("downloading", size);
        let mut body = Body { response, hasher, progress, failure: None };
        let outcome = consume(&mut BufReader::with_capacity(256 << 10, &mut body));
        if outcome.is_ok() {
            let _ = io::copy(&mut body, &mut io::sink());
        }
        if let Some(failure) = body.failure {
            return Err(HttpError::BrokenOff(failure).into());
        }
        let (value, actual) = (outcome?, hex::encode(body.hasher.finalize()));
        if !actual.eq_ignore_ascii_case(expected) {
            refuse!("its checksum is {actual}, not {expected}"; "the mirror's copy is damaged; try another mirror");
        }
        Ok(value)
    };
    if url.scheme() == "file"
        && let Ok(path) = url.to_file_path()
    {
        let open = File::open(&path).map_err(anyhow::Error::from);
        return open
            .and_then(|file| check(Box::new(file), 0))
            .with_context(|| format!("cannot copy {}", path.display()));
    }
    get_with(url, Default::default(), |response| {
        let size = response.content_length().unwrap_or_default();
        check(Box::new(response), size)
    })
}

struct Body {
    response: Box<dyn Read>,
    hasher: Box<dyn DynDigest>,
    progress: Box<dyn Transfer>,
    /// Kept here, since `consume` cannot tell a network failure from its own.
    failure: Option<String>,
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self
            .response
            .read(buffer)
            .inspect_err(|error| self.failure = Some(error.kind().to_string()))?;
        self.hasher.update(&buffer[..count]);
        self.progress.advance(count as u64);
        Ok(count)
    }
}
