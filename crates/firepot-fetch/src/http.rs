//! HTTP clients, and which failures are worth another try.

use std::time::Duration;

use anyhow::Result;
use backon::{BlockingRetryable, ExponentialBuilder};
use firepot_report::Hint;
use firepot_spark::redact_urls;
use reqwest::StatusCode;
use reqwest::blocking::{Client, ClientBuilder, Response};
use url::Url;

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error(transparent)]
    Transport(reqwest::Error),
    #[error("the transfer broke off: {0}")]
    BrokenOff(String),
}

impl HttpError {
    fn is_passing(&self) -> bool {
        match self {
            Self::Status(status) => {
                status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS
            }
            Self::Transport(_) | Self::BrokenOff(_) => true,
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
pub(crate) fn install_tls() {
    // Fails only if it is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn builder() -> ClientBuilder {
    install_tls();
    let agent = concat!("firepot/", env!("CARGO_PKG_VERSION"));
    Client::builder().user_agent(agent).connect_timeout(Duration::from_secs(10))
}

/// For a cluster's own web services, which Hadoop's clients also reach without a proxy.
pub fn cluster_client(uses_tls: bool) -> Result<Client> {
    let builder = builder().no_proxy();
    // Reading the system's certificates takes longer than a whole submission.
    Ok(if uses_tls { builder } else { builder.tls_certs_only([]) }.build()?)
}

pub fn get_text(url: &Url) -> Result<String> {
    get_with(url, |response| Ok(response.text().map_err(HttpError::from)?))
}

/// Runs `read` on the answer, from the start again after a failure that may pass.
pub(crate) fn get_with<T>(url: &Url, mut read: impl FnMut(Response) -> Result<T>) -> Result<T> {
    // A mirror that fills itself on demand may be silent for a long time.
    let client = builder().timeout(Duration::from_secs(180)).build()?;
    let attempt = || {
        let response = client.get(url.clone()).send().map_err(HttpError::from)?;
        if !response.status().is_success() {
            return Err(HttpError::Status(response.status()).into());
        }
        read(response)
    };
    let pauses =
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(3);
    let is_passing =
        |error: &anyhow::Error| error.downcast_ref().is_some_and(HttpError::is_passing);
    attempt.retry(pauses).when(is_passing).call().map_err(|error| {
        let is_network = is_passing(&error);
        let error = error.context(format!("cannot download {}", redact_urls(url.as_str())));
        if is_network {
            error.hint("check the network, HTTPS_PROXY and SSL_CERT_FILE")
        } else {
            error
        }
    })
}
