//! HTTP for the rest of firepot: checked downloads with retries, and conda packages.
//!
//! ```no_run
//! use firepot_fetch::{Checksum, download};
//!
//! let url = "https://example.com/spark.tgz".parse()?;
//! let checksum = Checksum::Sha256("2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824".into());
//! let size = download(&url, &checksum, |bytes| Ok(std::io::copy(bytes, &mut std::io::sink())?))?;
//! # anyhow::Ok(())
//! ```

mod conda;
mod conda_package;
mod conda_solve;
mod condarc;
mod download;
mod http;
mod logins;
mod python_index;
mod source;
mod system;

pub use conda::install_conda_package;
pub use conda_package::{CondaPackage, CondaPrefix};
pub use conda_solve::{CONDA_FORGE, CondaRequest};
pub use download::{Checksum, download};
pub use http::{HttpError, client_builder, cluster_client, get_text, install_tls, with_retries};
pub use logins::{with_login, without_logins};
pub use python_index::{pip_setting, python_index, uv_index};
pub use reqwest;
pub use reqwest::blocking::Client;
pub use source::{Fetched, fetch_source};
pub use system::System;
pub use url::Url;
