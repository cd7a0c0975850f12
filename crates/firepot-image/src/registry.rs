//! One registry's HTTP API: how to reach it, and staying logged in.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use docker_credential::DockerCredential;
use firepot_content::list_folder;
use firepot_fetch::reqwest::blocking::{Client, RequestBuilder, Response};
use firepot_fetch::reqwest::{Certificate, Method};
use firepot_fetch::{HttpError, Url, client_builder};

use crate::login::{answer, denied, find_login};
use crate::reference::DOCKER_HUB;

/// The registries that one command talks to, each with its connections and token.
#[derive(Default)]
pub struct Registries {
    /// Hosts to reach by plain HTTP, besides this machine.
    pub plain_http: Vec<String>,
    open: Mutex<HashMap<String, Arc<Registry>>>,
}

impl Registries {
    pub(crate) fn get(&self, host: &str) -> Result<Arc<Registry>> {
        let mut open = self.open.lock().expect("no holder panics");
        if !open.contains_key(host) {
            let registry =
                Registry::connect(host, self.plain_http.iter().any(|plain| plain == host));
            open.insert(
                host.to_owned(),
                Arc::new(registry.with_context(|| format!("cannot reach the registry {host}"))?),
            );
        }
        Ok(open[host].clone())
    }
}

pub(crate) struct Registry {
    pub host: String,
    root: Url,
    client: Client,
    login: OnceLock<Option<DockerCredential>>,
    /// The scopes that this command has needed, and the `Authorization` header for them.
    access: Mutex<(BTreeSet<String>, Option<String>)>,
}

impl Registry {
    fn connect(host: &str, may_be_plain: bool) -> Result<Self> {
        let address = if host == DOCKER_HUB { "registry-1.docker.io" } else { host };
        let is_here = matches!(
            host.rsplit_once(':').map_or(host, |(name, _)| name),
            "localhost" | "127.0.0.1" | "[::1]"
        );
        let builder = || {
            // A large layer may take any time; a dead peer is found by the keep-alive.
            let builder = client_builder().timeout(None).tcp_keepalive(Duration::from_secs(20));
            if is_here { builder.no_proxy() } else { builder }
        };
        let with = |scheme, client| {
            let root = format!("{scheme}://{address}/v2/").parse()?;
            Ok(Self {
                host: host.to_owned(),
                root,
                client,
                login: OnceLock::new(),
                access: Mutex::default(),
            })
        };
        if is_here || may_be_plain {
            // Reading the system's certificates takes longer than a small push.
            let client = if is_here { builder().tls_certs_only([]) } else { builder() }.build()?;
            let ping =
                client.get(format!("http://{address}/v2/")).timeout(Duration::from_secs(10)).send();
            // A TLS server answers plain HTTP with 400, or hangs up.
            if ping
                .as_ref()
                .map_or_else(|error| error.is_connect(), |response| response.status() != 400)
            {
                return with("http", client);
            }
        }
        with("https", builder().tls_certs_merge(private_authorities(host)?).build()?)
    }

    pub fn url(&self, path: &str) -> Url {
        self.root.join(path).expect("references and digests are checked")
    }

    /// Asks for these rights on a repository in the next token.
    pub fn need(&self, repository: &str, rights: &str) {
        self.access
            .lock()
            .expect("no holder panics")
            .0
            .insert(format!("repository:{repository}:{rights}"));
    }

    /// Sends a request, logging in anew if challenged, as happens when a token expires. A passing
    /// failure is an [`HttpError`]; any other status is the caller's to judge.
    pub fn send(
        &self,
        method: Method,
        url: &Url,
        finish: impl Fn(RequestBuilder) -> Result<RequestBuilder>,
    ) -> Result<Response> {
        let attempt = |authorization: &Option<String>| {
            let mut request = self.client.request(method.clone(), url.clone());
            // An upload may be sent on to a storage service, which must not see the login.
            if let Some(header) =
                authorization.as_ref().filter(|_| url.origin() == self.root.origin())
            {
                request = request.header("authorization", header);
            }
            if method == Method::HEAD || method == Method::POST {
                request = request.timeout(Duration::from_secs(60));
            }
            anyhow::Ok(finish(request)?.send().map_err(HttpError::from)?)
        };
        let used = self.access.lock().expect("no holder panics").1.clone();
        let mut response = attempt(&used)?;
        if let Some(challenge) =
            response.headers().get("www-authenticate").filter(|_| response.status() == 401)
        {
            let mut access = self.access.lock().expect("no holder panics");
            if access.1 == used {
                let login = self.login.get_or_init(|| find_login(&self.host)).as_ref();
                access.1 = answer(
                    &self.client,
                    challenge.to_str()?,
                    &access.0,
                    login,
                    self.root.scheme() == "http",
                )?;
            }
            let renewed = access.1.clone();
            drop(access);
            response = attempt(&renewed)?;
        }
        if response.status().is_server_error() || response.status() == 429 {
            return Err(HttpError::of(&response).into());
        }
        Ok(response)
    }

    /// The response if it is a success, else the registry's own words.
    pub fn accepted(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body: serde_json::Value = response.json().unwrap_or_default();
        let error = anyhow!(
            "{} answered {status} {}",
            self.host,
            body["errors"][0]["message"].as_str().unwrap_or_default()
        );
        Err(match status.as_u16() {
            401 | 403 => denied(&self.host, self.login.get().is_some_and(Option::is_some), error),
            _ => error,
        })
    }
}

/// From the folders where Docker and Podman keep a registry's own certificate authorities.
fn private_authorities(host: &str) -> Result<Vec<Certificate>> {
    let home = std::env::home_dir().unwrap_or_default();
    let folders = [
        "/etc/docker".into(),
        "/etc/containers".into(),
        home.join(".docker"),
        home.join(".config/containers"),
    ];
    let files = folders.iter().flat_map(|folder| list_folder(&folder.join("certs.d").join(host)));
    let mut authorities = Vec::new();
    for path in files.filter(|path| path.extension() == Some("crt".as_ref())) {
        authorities.extend(
            Certificate::from_pem_bundle(&std::fs::read(&path)?)
                .with_context(|| format!("cannot read {}", path.display()))?,
        );
    }
    Ok(authorities)
}
