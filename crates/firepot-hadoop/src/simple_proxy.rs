//! RPC for one user in the name of another, on a cluster without Kerberos.
//!
//! The library would simply claim to be the other user. Naming both lets the server apply its
//! `hadoop.proxyuser.*` rules and record who asked.

use std::io::{self, ErrorKind, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use bytes::Bytes;
use hadoop_native::HadoopError;
use hadoop_native::proto::common::{
    IpcConnectionContextProto, RequestHeaderProto, RpcKindProto, RpcRequestHeaderProto,
    RpcResponseHeaderProto, UserInformationProto,
};
use prost::Message;

use crate::HadoopConf;
use crate::binary::{read_array, read_bytes};

/// Version 9, the default class of service, no SASL.
const GREETING: &[u8] = b"hrpc\x09\0\0";
const CONTEXT_CALL: i32 = -3;

pub(crate) struct SimpleProxy(UserInformationProto);

impl SimpleProxy {
    pub fn of(conf: &HadoopConf) -> anyhow::Result<Option<Self>> {
        let Some(user) = conf.proxy_user().filter(|_| !conf.uses_kerberos()) else {
            return Ok(None);
        };
        let (effective_user, real_user) = (Some(user.to_owned()), Some(conf.real_user()?));
        Ok(Some(Self(UserInformationProto { effective_user, real_user })))
    }

    /// Each call has its own connection, so none is ever found closed for being idle.
    pub fn call(
        &self,
        address: &str,
        protocol: &str,
        method: &str,
        request: &[u8],
    ) -> Result<Bytes, HadoopError> {
        let context = IpcConnectionContextProto {
            user_info: Some(self.0.clone()),
            protocol: Some(protocol.to_owned()),
        };
        let header = RequestHeaderProto {
            method_name: method.to_owned(),
            declaring_class_protocol_name: protocol.to_owned(),
            client_protocol_version: 1,
        };
        let mut stream = connect(address)?;
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        let frames = [frame(CONTEXT_CALL, &context, &[]), frame(0, &header, request)];
        let sent = stream.write_all(&[GREETING, &frames.concat()].concat());
        // A server that refuses the proxy says why and hangs up, perhaps before all is sent.
        let length = read_array(&mut stream).map_err(|error| sent.err().unwrap_or(error))?;
        let mut reply = Bytes::from(read_bytes(&mut stream, u32::from_be_bytes(length).into())?);
        let header = RpcResponseHeaderProto::decode_length_delimited(&mut reply)?;
        match header.status {
            0 => Ok(reply),
            _ => Err(HadoopError::RPCError(
                header.exception_class_name().to_owned(),
                header.error_msg().to_owned(),
            )),
        }
    }
}

fn connect(address: &str) -> io::Result<TcpStream> {
    let mut outcome = Err(ErrorKind::NotFound.into());
    for socket in address.to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&socket, Duration::from_secs(5)));
    }
    outcome
}

fn frame(call_id: i32, message: &impl Message, rest: &[u8]) -> Vec<u8> {
    let header = RpcRequestHeaderProto {
        rpc_kind: Some(RpcKindProto::RpcProtocolBuffer.into()),
        rpc_op: Some(0),
        call_id,
        ..RpcRequestHeaderProto::default()
    };
    let parts = [header.encode_length_delimited_to_vec(), message.encode_length_delimited_to_vec()];
    let body = [&parts.concat(), rest].concat();
    [&(body.len() as u32).to_be_bytes()[..], &body].concat()
}
