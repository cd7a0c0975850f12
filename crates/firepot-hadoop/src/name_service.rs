//! One HDFS: a NameNode, or several of which one is active.

use std::io::{self, ErrorKind};

use anyhow::{Context, Result};
use firepot_spark::Url;
use hadoop_native::HadoopError;
use hdfs_native::{Client, ClientBuilder, HdfsError};

use crate::failover::Patience;
use crate::kerberos::{self, LOGIN_FIX};
use crate::rpc::{NO_CONF_FOLDER, is_not_active, library_settings};
use crate::settle::Settle;
use crate::{HadoopConf, first_line, io_runtime};

const PRINCIPAL_KEY: &str = "dfs.namenode.kerberos.principal";

pub(crate) struct NameService {
    pub client: Client,
    patience: Patience,
    _settle: Settle,
}

impl NameService {
    pub fn new(url: &Url, conf: &HadoopConf) -> Result<Self> {
        let name_nodes = conf.list(&format!("dfs.ha.namenodes.{}", url.authority)).len();
        let port = if name_nodes > 0 || url.authority.contains(':') { "" } else { ":8020" };
        let mut settings = library_settings(conf);
        // The library asks each NameNode once. Waiting is left to `Patience`, which hears Ctrl-C.
        let attempts = name_nodes.saturating_sub(1).max(1).to_string();
        settings.insert("dfs.client.failover.max.attempts".into(), attempts);
        settings.insert("dfs.client.failover.sleep.max.millis".into(), "200".into());
        // In Hadoop a pattern comes first, for the sake of other clusters' NameNodes.
        if settings.contains_key(&format!("{PRINCIPAL_KEY}.pattern")) {
            settings.remove(PRINCIPAL_KEY);
        }
        let mut builder = ClientBuilder::new()
            .with_url(format!("hdfs://{}{port}", url.authority))
            .with_config_dir(NO_CONF_FOLDER)
            .with_config(settings)
            .with_io_runtime(io_runtime().clone());
        let login = conf.login().credentials().unwrap_or_default();
        builder = conf.claimed_user()?.into_iter().fold(builder, ClientBuilder::with_user);
        builder = login.principal.into_iter().fold(builder, ClientBuilder::with_kerberos_principal);
        builder = login.keytab.into_iter().fold(builder, ClientBuilder::with_kerberos_keytab);
        builder = login.cache.into_iter().fold(builder, ClientBuilder::with_kerberos_cache);
        let client = builder.build().with_context(|| format!("cannot use {url}"))?;
        Ok(Self { client, patience: Patience::new("NameNode", name_nodes > 1), _settle: Settle })
    }

    /// For an operation that is safe to repeat.
    pub fn call<'a, T, F: Future<Output = Result<T, HdfsError>>>(
        &'a self,
        operation: impl Fn(&'a Client) -> F,
    ) -> io::Result<T> {
        self.across_failover(|_| wait(operation(&self.client)))
    }

    /// `attempt` is told whether it is a repeat.
    pub fn across_failover<T>(&self, attempt: impl FnMut(bool) -> io::Result<T>) -> io::Result<T> {
        self.patience.retry(attempt, |error| error.kind() == ErrorKind::NotConnected)
    }
}

pub(crate) fn wait<T>(operation: impl Future<Output = Result<T, HdfsError>>) -> io::Result<T> {
    io_runtime().block_on(operation).map_err(to_io_error)
}

pub(crate) fn to_io_error(error: HdfsError) -> io::Error {
    let (kind, text) = match error {
        HdfsError::FileNotFound(text) => (ErrorKind::NotFound, text),
        HdfsError::AlreadyExists(text) => (ErrorKind::AlreadyExists, text),
        HdfsError::PermissionDenied(text) => (ErrorKind::PermissionDenied, text),
        HdfsError::IOError(error) => (ErrorKind::NotConnected, error.to_string()),
        HdfsError::RPCError(class, text) if class.ends_with("QuotaExceededException") => {
            (ErrorKind::QuotaExceeded, text)
        }
        HdfsError::RPCError(class, text) | HdfsError::FatalRPCError(class, text)
            if is_not_active(&class) =>
        {
            (ErrorKind::NotConnected, text)
        }
        HdfsError::GSSAPIError(major, minor, text) => {
            let reason = kerberos::reason(&HadoopError::GSSAPIError(major, minor, text));
            (ErrorKind::Other, format!("{reason}; {LOGIN_FIX}"))
        }
        HdfsError::RPCError(_, text) | HdfsError::FatalRPCError(_, text) => {
            (ErrorKind::Other, text)
        }
        other => (ErrorKind::Other, other.to_string()),
    };
    io::Error::new(kind, first_line(&text))
}
