//! A job's own files on web and FTP servers.

use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use reqwest::StatusCode;
use reqwest::header::{DATE, ETAG, HeaderMap, IF_NONE_MATCH, LAST_MODIFIED};
use suppaftp::FtpStream;
use suppaftp::types::FileType;
use url::Url;

use crate::http::{HttpError, cannot_download, get_with};

/// As `spark.files.fetchTimeout` by default.
const FTP_PATIENCE: Duration = Duration::from_secs(60);

pub enum Fetched {
    /// It is still the version that the caller has, and nothing was written.
    Unchanged,
    /// With its version, if one can vouch for these bytes.
    New(Option<String>),
}

/// Writes the file at an `http:`, `https:` or `ftp:` URL to `file`, unless it is still `known`.
pub fn fetch_source(url: &Url, known: Option<&str>, file: &mut File) -> Result<Fetched> {
    if url.scheme() == "ftp" {
        return from_ftp(url, file)
            .map(|()| Fetched::New(None))
            .with_context(|| cannot_download(url));
    }
    let condition = known.map(|tag| anyhow::Ok((IF_NONE_MATCH, tag.parse()?))).transpose()?;
    get_with(url, HeaderMap::from_iter(condition), |response| {
        if response.status() == StatusCode::NOT_MODIFIED {
            return Ok(Fetched::Unchanged);
        }
        let version = version(response.headers());
        file.set_len(0).and_then(|()| file.rewind())?;
        io::copy(&mut BufReader::with_capacity(256 << 10, response), file)
            .map_err(|error| HttpError::BrokenOff(error.kind().to_string()))?;
        Ok(Fetched::New(version))
    })
}

/// Many servers make the tag from the file's time in seconds, so a file written this second could
/// change again under the same tag.
fn version(headers: &HeaderMap) -> Option<String> {
    let is_settled = headers.get(LAST_MODIFIED).is_none_or(|time| Some(time) != headers.get(DATE));
    let tag = headers.get(ETAG)?.to_str().ok()?;
    (is_settled && !tag.starts_with("W/")).then(|| tag.to_owned())
}

/// The path starts at the server's root, as in Hadoop's FTP file system.
fn from_ftp(url: &Url, file: &mut File) -> Result<()> {
    let text = |encoded| percent_decode_str(encoded).decode_utf8_lossy().into_owned();
    let connect = |address| {
        let stream = TcpStream::connect_timeout(&address, FTP_PATIENCE)?;
        stream.set_read_timeout(Some(FTP_PATIENCE)).map(|()| stream)
    };
    let host = format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(21));
    let control = host.to_socket_addrs()?.find_map(|address| connect(address).ok());
    let control = control.with_context(|| format!("cannot connect to {host}"))?;
    let server = control.peer_addr()?.ip();
    // Whatever address the server names for the data, it is that server's port.
    let mut ftp = FtpStream::connect_with_stream(control)?.passive_stream_builder(move |named| {
        connect((server, named.port()).into()).map_err(suppaftp::FtpError::ConnectionError)
    });
    match url.username() {
        "" => ftp.login("anonymous", "firepot@")?,
        user => ftp.login(text(user), text(url.password().unwrap_or_default()))?,
    }
    ftp.transfer_type(FileType::Binary)?;
    let mut data = ftp.retr_as_stream(text(url.path()))?;
    io::copy(&mut BufReader::with_capacity(256 << 10, &mut data), file)?;
    Ok(data.finish()?)
}
