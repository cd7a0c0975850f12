//! Logging in to a cluster with Kerberos, through the system's GSSAPI library.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use firepot_report::{WithHint, refuse};
use hadoop_native::HadoopError;
use hadoop_native::security::gssapi::SpnegoSession;
use hadoop_native::security::user::User;
use hadoop_native::security::{ClientAuth, KerberosCredentials};

use crate::identity::{Identity, TOKENS_VARIABLE};
use crate::{HadoopConf, short_name, ticket_cache, tokens};

pub const LOGIN_FIX: &str = "run kinit, or pass --principal and --keytab";

#[derive(Debug)]
pub(crate) enum Login {
    Simple,
    Keytab {
        principal: String,
        file: PathBuf,
    },
    /// In a file, the only kind of cache that Java reads.
    Ticket {
        principal: String,
        file: PathBuf,
    },
    /// In the kernel's keyring or a daemon, of which the library tells only the first name.
    SystemTicket {
        name: String,
    },
    /// Delegation tokens alone, as in a job that Oozie starts.
    Tokens {
        owner: String,
    },
    Missing,
}

impl Login {
    pub fn find(identity: &Identity) -> Self {
        if let Some((principal, file)) =
            identity.principal.clone().zip(identity.keytab_here().map(PathBuf::from))
        {
            let realm = default_realm().filter(|_| !principal.contains('@'));
            let principal = realm.map(|realm| format!("{principal}@{realm}")).unwrap_or(principal);
            return Self::Keytab { principal, file };
        }
        let file = ticket_cache::path(identity.ticket_cache.as_deref());
        if let Some(principal) = File::open(&file).ok().and_then(ticket_cache::principal) {
            Self::Ticket { principal, file }
        } else if let Some(owner) = identity.token_file.as_deref().and_then(tokens::owner) {
            Self::Tokens { owner }
        } else {
            let name = User::get_user_info(None, true).real_user;
            name.map_or(Self::Missing, |name| Self::SystemTicket { name })
        }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Keytab { principal: name, .. }
            | Self::Ticket { principal: name, .. }
            | Self::SystemTicket { name }
            | Self::Tokens { owner: name } => Some(name),
            Self::Simple | Self::Missing => None,
        }
    }

    /// `None` leaves the choice to the libraries.
    pub fn credentials(&self) -> Option<KerberosCredentials> {
        let in_file = |path: &Path| format!("FILE:{}", path.display());
        let (keytab, cache) = match self {
            // All connections share one cache in memory, and the user's own is left alone.
            Self::Keytab { principal, file } => {
                (Some(in_file(file)), format!("MEMORY:{principal}"))
            }
            Self::Ticket { file, .. } => (None, in_file(file)),
            _ => return None,
        };
        let principal = self.name().map(String::from);
        Some(KerberosCredentials { principal, keytab, cache: Some(cache) })
    }

    pub fn auth(&self) -> Option<Arc<ClientAuth>> {
        self.credentials().map(ClientAuth::new)
    }
}

impl HadoopConf {
    /// Why only a JVM can log in as it would, if that is so.
    pub fn login_needs_jvm(&self) -> Option<String> {
        let (identity, login) = (&self.identity, self.login());
        let real = |path: &Path| fs::canonicalize(path).ok();
        let is_unseen = |file: &Path| !realm_files().iter().any(|seen| real(seen) == real(file));
        Some(match login {
            _ if identity.token_file.is_some() && self.proxy_user().is_some() => {
                "there are both a token file and a proxy user".to_owned()
            }
            Login::Simple => return None,
            // The libraries read this process's own variable.
            Login::Tokens { .. }
                if identity.token_file != env::var_os(TOKENS_VARIABLE).map(Into::into) =>
            {
                format!("spark-env.sh sets {TOKENS_VARIABLE}")
            }
            Login::Tokens { .. } if self.has_key_server() => {
                "only a JVM can use a token for the KMS".to_owned()
            }
            _ if login.name().is_some() && self.short_name().is_none() => {
                format!("firepot finds no rule for {} in {}", login.name()?, short_name::RULES_KEY)
            }
            Login::Tokens { .. } => return None,
            _ if SpnegoSession::new("HTTP", "localhost").is_err() => {
                "libgssapi_krb5 is not installed".to_owned()
            }
            _ => {
                let file = identity.realm_file.as_deref()?;
                env::split_paths(file).find(|file| file.exists() && is_unseen(file))?;
                format!("only Spark's JVM is told of {}; export KRB5_CONFIG", file.display())
            }
        })
    }

    /// Whether this process could ask any Kerberized service for a delegation token.
    pub fn has_ticket(&self) -> bool {
        !matches!(self.login(), Login::Simple | Login::Tokens { .. } | Login::Missing)
    }

    pub fn has_key_server(&self) -> bool {
        let keys = ["hadoop.security.key.provider.path", "dfs.encryption.key.provider.uri"];
        keys.iter().any(|key| self.get(key).is_some())
    }

    /// Reports missing or wrong credentials, before any connection would do so less plainly.
    pub fn log_in(&self) -> Result<()> {
        if let Some(file) = self.keytab() {
            if self.principal().is_none() {
                refuse!("a keytab is given, but no principal"; "pass --principal; `klist -k {}` lists them", file.display());
            }
            let opened = File::open(file);
            let opened =
                opened.with_context(|| format!("cannot read the keytab {}", file.display()));
            opened.with_hint("check --keytab")?;
        }
        match self.login() {
            Login::Missing => {
                refuse!("the cluster needs Kerberos, and you have no ticket"; "{LOGIN_FIX}")
            }
            Login::Keytab { principal, file } => {
                let session = SpnegoSession::with_auth("HTTP", "localhost", self.login().auth());
                let session = session.map_err(|error| anyhow!(reason(&error)));
                session
                    .with_context(|| format!("cannot log in as {principal}"))
                    .map(drop)
                    .with_hint(format!(
                        "check that `kinit -kt {} {principal}` works",
                        file.display()
                    ))
            }
            _ => Ok(()),
        }
    }

    /// The token for an `Authorization: Negotiate` header.
    pub fn spnego_token(&self, host: &str) -> Result<Vec<u8>> {
        let session = SpnegoSession::with_auth("HTTP", host, self.login().auth());
        let token = session.and_then(|mut session| session.step(None));
        let token = token.map_err(|error| anyhow!(reason(&error)));
        token.with_context(|| format!("cannot get a Kerberos ticket for HTTP/{host}"))
    }
}

/// The library's own words, without GSSAPI's numbers and its preamble.
pub(crate) fn reason(error: &HadoopError) -> String {
    match error {
        HadoopError::GSSAPIError(_, _, text) => {
            text.split_once("more information: ").map_or(&**text, |(_, rest)| rest).to_owned()
        }
        other => other.to_string(),
    }
}

fn realm_files() -> Vec<PathBuf> {
    let listed = env::var_os("KRB5_CONFIG").unwrap_or_else(|| "/etc/krb5.conf".into());
    env::split_paths(&listed).collect()
}

pub(crate) fn default_realm() -> Option<String> {
    fn find(file: &Path, depth: u8) -> Option<String> {
        let depth = depth.checked_sub(1)?;
        fs::read_to_string(file).ok()?.lines().find_map(|line| {
            match line.trim().split_once([' ', '\t', '='])? {
                ("default_realm", rest) => Some(rest.trim_matches([' ', '\t', '=', '"']).into()),
                ("include", file) => find(file.trim().as_ref(), depth),
                ("includedir", folder) => firepot_content::list_folder(folder.trim().as_ref())
                    .iter()
                    .find_map(|file| find(file, depth)),
                _ => None,
            }
        })
    }
    realm_files().iter().find_map(|file| find(file, 4))
}
