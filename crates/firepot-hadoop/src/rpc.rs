//! Hadoop RPC to a service that may run on any one of several addresses.

use std::sync::{Arc, Mutex};

use hadoop_native::HadoopError;
use hadoop_native::config::Configuration;
use hadoop_native::rpc::{RpcConnection, RpcConnectionSettings};
use prost::Message;

use crate::{HadoopConf, first_line, io_runtime};

/// Keeps the client libraries from reading the site files again, which they do less fully.
pub(crate) const NO_CONF_FOLDER: &str = "/dev/null";
pub(crate) const CONNECT_TIMEOUT: (&str, &str) = ("ipc.client.connect.timeout", "5000");

#[derive(Debug, thiserror::Error)]
pub enum RpcError {
    /// Trying again later may help.
    #[error("cannot reach {address}: {reason}")]
    Unreachable { address: String, reason: String },
    /// The server threw a Java exception.
    #[error("{message}")]
    Refused { class: String, message: String },
}

pub struct RpcClient {
    protocol: &'static str,
    addresses: Vec<String>,
    user: String,
    configuration: Configuration,
    /// The index of the address that answered last, and the connection to it.
    active: Mutex<(usize, Option<Arc<RpcConnection<()>>>)>,
}

impl RpcClient {
    pub fn new(
        protocol: &'static str,
        addresses: Vec<String>,
        conf: &HadoopConf,
    ) -> anyhow::Result<Self> {
        let settings = conf.resolved(&[CONNECT_TIMEOUT]).into_iter().collect();
        let configuration = Configuration::new(Some(NO_CONF_FOLDER.into()), Some(settings))?;
        Ok(Self {
            protocol,
            addresses,
            user: conf.user()?,
            configuration,
            active: Mutex::default(),
        })
    }

    /// Which of the addresses answered last.
    pub fn active_index(&self) -> usize {
        self.active.lock().expect("no holder panics").0
    }

    /// Tries each address once. A call may thus arrive twice, so it must be safe to repeat.
    pub fn call<R: Message + Default>(
        &self,
        method: &str,
        request: &impl Message,
    ) -> Result<R, RpcError> {
        let request = request.encode_length_delimited_to_vec();
        let first = self.active_index();
        let mut reason = String::new();
        for index in (first..self.addresses.len()).chain(0..first) {
            let reply = self.connection(index).and_then(|connection| {
                let reply = io_runtime().block_on(connection.call(method, &request));
                Ok(R::decode_length_delimited(reply.map_err(|error| error.into_error())?)?)
            });
            reason = match reply {
                Ok(reply) => return Ok(reply),
                Err(
                    HadoopError::RPCError(class, text) | HadoopError::FatalRPCError(class, text),
                ) => {
                    let message = first_line(&text).to_owned();
                    if !class.ends_with("StandbyException") {
                        return Err(RpcError::Refused { class, message });
                    }
                    message
                }
                Err(HadoopError::IOError(error)) => error.to_string(),
                Err(error) => error.to_string(),
            };
            self.active.lock().expect("no holder panics").1 = None;
        }
        Err(RpcError::Unreachable { address: self.addresses.join(" or "), reason })
    }

    fn connection(&self, index: usize) -> Result<Arc<RpcConnection<()>>, HadoopError> {
        let mut active = self.active.lock().expect("no holder panics");
        if let Some(open) = active.1.as_ref().filter(|open| active.0 == index && open.is_alive()) {
            return Ok(open.clone());
        }
        let address = &self.addresses[index];
        let settings = RpcConnectionSettings {
            protocol: self.protocol,
            token_kind: "RM_DELEGATION_TOKEN",
            token_service: address,
            effective_user: Some(self.user.clone()),
            auth: None,
            token_service_aliases: &[],
            token: None,
            server_principal: None,
        };
        let connecting =
            RpcConnection::connect(address, settings, None, &self.configuration, io_runtime());
        let connection = Arc::new(io_runtime().block_on(connecting)?);
        *active = (index, Some(connection.clone()));
        Ok(connection)
    }
}
