//! Hadoop RPC to a service that may run on any one of several addresses.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use hadoop_native::HadoopError;
use hadoop_native::config::Configuration;
use hadoop_native::rpc::{RpcConnection, RpcConnectionSettings};
use hadoop_native::security::{ClientAuth, KerberosServerPrincipal};
use prost::Message;

use crate::failover::Patience;
use crate::settle::Settle;
use crate::simple_proxy::SimpleProxy;
use crate::{HadoopConf, first_line, io_runtime, kerberos};

/// Keeps the client libraries from reading the site files again, which they do less fully.
pub(crate) const NO_CONF_FOLDER: &str = "/dev/null";

#[derive(Debug, thiserror::Error)]
pub enum RpcError {
    /// Trying again later may help.
    #[error("cannot reach {address}: {reason}")]
    Unreachable { address: String, reason: String },
    /// This side and the server could not prove who they are, or agree on how.
    #[error("cannot log in to {address}: {reason}")]
    NoLogin { address: String, reason: String },
    /// The server threw a Java exception.
    #[error("{message}")]
    Refused { class: String, message: String },
}

pub struct RpcService {
    /// For messages.
    pub name: &'static str,
    pub protocol: &'static str,
    pub token_kind: &'static str,
    /// The setting that names the server's Kerberos principal.
    pub principal_key: &'static str,
}

pub struct RpcClient {
    service: RpcService,
    addresses: Vec<String>,
    user: Option<String>,
    auth: Option<Arc<ClientAuth>>,
    simple_proxy: Option<SimpleProxy>,
    configuration: Configuration,
    patience: Patience,
    /// The index of the address that answered last, and the connection to it.
    active: Mutex<(usize, Option<Arc<RpcConnection<()>>>)>,
    _settle: Settle,
}

impl RpcClient {
    pub fn new(
        service: RpcService,
        addresses: Vec<String>,
        conf: &HadoopConf,
    ) -> anyhow::Result<Self> {
        let settings = Some(library_settings(conf));
        Ok(Self {
            user: conf.claimed_user()?,
            auth: conf.login().auth(),
            simple_proxy: SimpleProxy::of(conf)?,
            configuration: Configuration::new(Some(NO_CONF_FOLDER.into()), settings)?,
            patience: Patience::new(service.name, addresses.len() > 1),
            active: Mutex::default(),
            _settle: Settle,
            service,
            addresses,
        })
    }

    /// Which of the addresses answered last.
    pub fn active_index(&self) -> usize {
        self.active.lock().expect("no holder panics").0
    }

    /// Waits out a failover. A call may thus arrive twice, so it must be safe to repeat.
    pub fn call<R: Message + Default>(
        &self,
        method: &str,
        request: &impl Message,
    ) -> Result<R, RpcError> {
        let request = request.encode_length_delimited_to_vec();
        let is_unanswered = |error: &RpcError| matches!(error, RpcError::Unreachable { .. });
        self.patience.retry(|_| self.call_each(method, &request), is_unanswered)
    }

    fn call_each<R: Message + Default>(&self, method: &str, request: &[u8]) -> Result<R, RpcError> {
        let first = self.active_index();
        let mut reason = String::new();
        for index in (first..self.addresses.len()).chain(0..first) {
            let reply = self.call_one(index, method, request);
            reason = match reply.and_then(|reply| Ok(R::decode_length_delimited(reply)?)) {
                Ok(reply) => return Ok(reply),
                Err(
                    HadoopError::RPCError(class, text) | HadoopError::FatalRPCError(class, text),
                ) => {
                    let message = first_line(&text).to_owned();
                    if !is_not_active(&class) {
                        return Err(RpcError::Refused { class, message });
                    }
                    message
                }
                Err(
                    error @ (HadoopError::GSSAPIError(..)
                    | HadoopError::SASLError(_)
                    | HadoopError::NoSASLMechanism),
                ) => {
                    let address = self.addresses[index].clone();
                    return Err(RpcError::NoLogin { address, reason: kerberos::reason(&error) });
                }
                Err(HadoopError::IOError(error)) => error.to_string(),
                Err(error) => error.to_string(),
            };
            self.active.lock().expect("no holder panics").1 = None;
        }
        Err(RpcError::Unreachable { address: self.addresses.join(" or "), reason })
    }

    fn call_one(&self, index: usize, method: &str, request: &[u8]) -> Result<Bytes, HadoopError> {
        if let Some(proxy) = &self.simple_proxy {
            let reply =
                proxy.call(&self.addresses[index], self.service.protocol, method, request)?;
            self.active.lock().expect("no holder panics").0 = index;
            return Ok(reply);
        }
        let connection = self.connection(index)?;
        io_runtime().block_on(connection.call(method, request)).map_err(|error| error.into_error())
    }

    fn connection(&self, index: usize) -> Result<Arc<RpcConnection<()>>, HadoopError> {
        let mut active = self.active.lock().expect("no holder panics");
        if let Some(open) = active.1.as_ref().filter(|open| active.0 == index && open.is_alive()) {
            return Ok(open.clone());
        }
        let address = &self.addresses[index];
        let RpcService { protocol, token_kind, principal_key, .. } = self.service;
        let setting = |key: &str| self.configuration.get(key).map(String::from);
        let pattern = setting(&format!("{principal_key}.pattern"));
        let settings = RpcConnectionSettings {
            protocol,
            token_kind,
            token_service: &self.configuration.token_service(address),
            effective_user: self.user.clone(),
            auth: self.auth.clone(),
            token_service_aliases: &[],
            token: None,
            server_principal: (pattern.map(KerberosServerPrincipal::Pattern))
                .or_else(|| setting(principal_key).map(KerberosServerPrincipal::Configured)),
        };
        let connecting =
            RpcConnection::connect(address, settings, None, &self.configuration, io_runtime());
        let connection = Arc::new(io_runtime().block_on(connecting)?);
        *active = (index, Some(connection.clone()));
        Ok(connection)
    }
}

pub(crate) fn library_settings(conf: &HadoopConf) -> HashMap<String, String> {
    let mut settings = HashMap::from_iter(conf.resolved(&[("ipc.client.connect.timeout", "5000")]));
    // The libraries take `SIMPLE` for Kerberos.
    let method = if conf.uses_kerberos() { "kerberos" } else { "simple" };
    settings.insert("hadoop.security.authentication".into(), method.into());
    settings
}

/// Whether a server's exception says that it is a standby, or is still taking over.
pub(crate) fn is_not_active(class: &str) -> bool {
    class.ends_with(".StandbyException") || class.ends_with(".RetriableException")
}
