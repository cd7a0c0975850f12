//! HTTP clients, and which failures are worth another try.

use std::time::Duration;

use anyhow::{Context, Result};
use backon::{BlockingRetryable, ExponentialBuilder};
use firepot_report::Hint;
use reqwest::StatusCode;
use reqwest::blocking::{Client, ClientBuilder, Response};
use reqwest::header::HeaderMap;
use url::Url;

use crate::without_logins;

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error("the server answered {0}")]
    Status(StatusCode),
    /// With the pause that the server asked for.
    #[error("the server answered 429 Too Many Requests")]
    Busy(Duration),
    #[error(transparent)]
    Transport(reqwest::Error),
    #[error("the transfer broke off: {0}")]
    BrokenOff(String),
}

impl HttpError {
    pub fn of(response: &Response) -> Self {
        let asked = response
            .headers()
            .get("retry-after")
            .and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        match response.status() {
            StatusCode::TOO_MANY_REQUESTS => Self::Busy(Duration::from_secs(asked.unwrap_or(0))),
            status => Self::Status(status),
        }
    }

    fn is_passing(&self) -> bool {
        match self {
            Self::Status(status) => status.is_server_error(),
            Self::Busy(_) | Self::Transport(_) | Self::BrokenOff(_) => true,
        }
    }
}

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        // The URL may hold a password.
        Self::Transport(error.without_url())
    }
}

#[expect(deprecated, reason = "the other provider needs a C toolchain with CMake")]
pub fn install_tls() {
    // Fails only if it is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn client_builder() -> ClientBuilder {
    install_tls();
    let agent = concat!("firepot/", env!("CARGO_PKG_VERSION"));
    Client::builder().user_agent(agent).connect_timeout(Duration::from_secs(10))
}

/// For a cluster's own web services, which Hadoop's clients also reach without a proxy.
pub fn cluster_client(uses_tls: bool) -> Result<Client> {
    let builder = client_builder().no_proxy();
    // Reading the system's certificates takes longer than a whole submission.
    Ok(if uses_tls { builder } else { builder.tls_certs_only([]) }.build()?)
}

pub fn get_text(url: &Url) -> Result<String> {
    get_with(url, HeaderMap::new(), |response| Ok(response.text().map_err(HttpError::from)?))
}

/// Runs `read` on the answer, from the start again after a failure that may pass.
pub(crate) fn get_with<T>(
    url: &Url,
    headers: HeaderMap,
    mut read: impl FnMut(Response) -> Result<T>,
) -> Result<T> {
    // A mirror that fills itself on demand may be silent for a long time.
    let client = client_builder().timeout(Duration::from_secs(180)).build()?;
    let attempt = || {
        let response =
            client.get(url.clone()).headers(headers.clone()).send().map_err(HttpError::from)?;
        if !response.status().is_success() && response.status() != StatusCode::NOT_MODIFIED {
            return Err(HttpError::of(&response).into());
        }
        read(response)
    };
    with_retries(attempt).with_context(|| cannot_download(url))
}

/// A query may hold a signature.
pub(crate) fn cannot_download(url: &Url) -> String {
    format!("cannot download {}", without_logins(&url[..url::Position::AfterPath]))
}

/// Repeats `attempt` while it fails with an [`HttpError`] that may pass.
pub fn with_retries<T>(attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let pauses =
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(5);
    let is_passing =
        |error: &anyhow::Error| error.downcast_ref().is_some_and(HttpError::is_passing);
    let wait_as_asked = |error: &anyhow::Error, pause: Duration| {
        if let Some(HttpError::Busy(asked)) = error.downcast_ref() {
            std::thread::sleep(asked.saturating_sub(pause).min(Duration::from_secs(60)));
        }
    };
    attempt.retry(pauses).when(is_passing).notify(wait_as_asked).call().map_err(|error| match error
        .downcast_ref()
    {
        Some(HttpError::Transport(_)) => {
            error.hint("check the address, the network, HTTPS_PROXY and SSL_CERT_FILE")
        }
        _ => error,
    })
}
