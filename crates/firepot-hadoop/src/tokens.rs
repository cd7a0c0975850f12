//! Delegation tokens, with which a job's containers act as its user.

use std::path::Path;

use anyhow::{Context, Result};
use firepot_report::WithHint;
use firepot_spark::Url;
use hadoop_native::security::user::{Credentials, SerializedFormat};

use crate::identity::TOKENS_VARIABLE;
use crate::name_service::NameService;
use crate::{HadoopConf, explain_failure};

/// They are secrets, so they have no `Debug` and never touch a disk.
pub struct Tokens(Credentials);

impl Tokens {
    /// Those in the user's token file, if there is one.
    pub fn given(conf: &HadoopConf) -> Result<Self> {
        // Hadoop too passes over a file that is not there.
        let Some(file) = conf.identity.token_file.as_ref().filter(|file| file.exists()) else {
            return Ok(Self(Credentials::new()));
        };
        let read = Credentials::read_token_file(file).map(Self);
        read.with_context(|| format!("cannot read the tokens in {}", file.display()))
            .with_hint(format!("check {TOKENS_VARIABLE}"))
    }

    /// Asks the NameNode of an `hdfs:` URL for a token. One that was given stays.
    pub fn fetch(&mut self, url: &Url, renewer: &str, conf: &HadoopConf) -> Result<()> {
        let service = NameService::new(url, conf)?;
        let fetched = service.call(|client| client.get_delegation_tokens(renewer));
        for token in fetched.map_err(|error| explain_failure(error, "get a token for", url))? {
            if self.0.token(token.service()).is_none() {
                self.0.add_token(token.service().to_owned(), token);
            }
        }
        Ok(())
    }

    /// As a container's launch context holds them.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes(SerializedFormat::Writable)
    }
}

/// Whom the file's HDFS token stands for.
pub(crate) fn owner(file: &Path) -> Option<String> {
    let credentials = Credentials::read_token_file(file).ok()?;
    let token =
        credentials.tokens().iter().find(|token| token.kind() == "HDFS_DELEGATION_TOKEN")?;
    // A version, then the name's length, which takes two bytes from 128 on.
    let ([0, 0x8f, length, rest @ ..] | [0, length @ ..0x80, rest @ ..]) = token.identifier()
    else {
        return None;
    };
    String::from_utf8(rest.get(..usize::from(*length))?.to_vec()).ok()
}
