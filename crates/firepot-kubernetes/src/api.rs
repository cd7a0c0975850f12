//! The Kubernetes API as JSON, reached as Spark's client would reach it.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use firepot_content::Digest;
use firepot_report::Hint;
use firepot_spark::{Environment, Settings};
use http::{Method, Request};
use kube::config::KubeConfigOptions;
use kube::{Client, Config};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::K;

const ANSWER_TIME: Duration = Duration::from_secs(30);

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .expect("the system can start a thread")
});

pub(crate) struct Api {
    pub client: Client,
    pub url: String,
    /// The address and a digest of the certificate authority, since clusters share addresses such
    /// as `https://10.96.0.1`.
    pub cluster: String,
}

impl Api {
    /// From the kubeconfig, else the pod that firepot runs in, with Spark's settings on top.
    pub fn connect(settings: &Settings, environment: &Environment) -> Result<Self> {
        firepot_fetch::install_tls();
        let address = settings
            .get("spark.master")
            .and_then(|master| master.strip_prefix("k8s://"))
            .filter(|address| !address.is_empty());
        let url = address.map(|address| {
            if address.contains("://") { address.to_owned() } else { format!("https://{address}") }
        });
        let url = url
            .map(|url| url.parse::<http::Uri>().with_context(|| format!("`{url}` is not a URL")))
            .transpose()?;
        let has_kubeconfig = environment.get("KUBECONFIG").is_some()
            || environment.path("HOME").is_some_and(|home| home.join(".kube/config").exists());
        let options = KubeConfigOptions {
            context: settings.get(&format!("{K}.context")).map(String::from),
            ..Default::default()
        };
        let mut config = match &url {
            _ if has_kubeconfig => RUNTIME
                .block_on(Config::from_kubeconfig(&options))
                .context("cannot use the kubeconfig")?,
            _ if environment.get("KUBERNETES_SERVICE_HOST").is_some() => Config::incluster()?,
            Some(url) => Config::new(url.clone()),
            None => {
                return Err(anyhow!("cannot find the Kubernetes cluster")
                    .hint("set KUBECONFIG, or pass --master k8s://URL"));
            }
        };
        config.cluster_url = url.unwrap_or(config.cluster_url);
        // A driver may log nothing for days.
        (config.connect_timeout, config.read_timeout) = (Some(Duration::from_secs(5)), None);
        config.accept_invalid_certs |=
            settings.boolean(&format!("{K}.trust.certificates"))? == Some(true);
        let is_client = settings.get("spark.submit.deployMode") == Some("client");
        let given = |name: &str| {
            let of_driver = settings.get(&format!("{K}.authenticate.{name}")).filter(|_| is_client);
            of_driver
                .or(settings.get(&format!("{K}.authenticate.submission.{name}")))
                .map(String::from)
        };
        let login = &mut config.auth_info;
        if given("oauthToken").or(given("oauthTokenFile")).or(given("clientKeyFile")).is_some() {
            *login = Default::default();
            (login.token, login.token_file) =
                (given("oauthToken").map(Into::into), given("oauthTokenFile"));
            (login.client_key, login.client_certificate) =
                (given("clientKeyFile"), given("clientCertFile"));
        }
        if let Some(path) = given("caCertFile") {
            (config.root_cert, config.root_cert_file) = (None, Some(path.into()));
        }
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let from_file = config.root_cert_file.as_ref().and_then(|path| std::fs::read(path).ok());
        let authority =
            Digest::of_key(&config.root_cert.clone().or(from_file.map(|pem| vec![pem])));
        let cluster = format!("{url}#{}", authority.short());
        let _inside = RUNTIME.enter();
        let client = Client::try_from(config).context("cannot log in to Kubernetes")?;
        Ok(Self { client, url, cluster })
    }

    pub fn pods(&self, namespace: &str, selector: &str) -> Result<Vec<Value>> {
        let list = self.get(&path(namespace, &format!("pods?labelSelector={selector}")))?;
        let list = list.with_context(|| format!("Kubernetes at {} lists no pods", self.url))?;
        Ok(items(&list["items"]).cloned().collect())
    }

    /// `None` if there is no such object.
    pub fn get(&self, path: &str) -> Result<Option<Value>> {
        self.call(Method::GET, path, Vec::new())
    }

    pub fn delete(&self, path: &str) -> Result<Option<Value>> {
        self.call(Method::DELETE, path, Vec::new())
    }

    pub fn create(&self, namespace: &str, object: &Value) -> Result<Value> {
        let kind = object["kind"].as_str().unwrap_or_default();
        let path = match kind {
            "NetworkPolicy" => {
                format!("/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies")
            }
            _ => path(namespace, &format!("{}s", kind.to_lowercase())),
        };
        let created =
            self.call(Method::POST, &path, object.to_string().into_bytes()).and_then(|created| {
                created.ok_or_else(|| {
                    anyhow!("there is no namespace `{namespace}`")
                        .hint(format!("create it, or set {K}.namespace"))
                })
            });
        created.with_context(|| format!("cannot create the driver's {kind}"))
    }

    fn call(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Option<Value>> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", "application/json")
            .body(body)?;
        let answer = RUNTIME.block_on(async {
            tokio::time::timeout(ANSWER_TIME, self.client.request(request)).await
        });
        match answer.with_context(|| format!("Kubernetes at {} does not answer", self.url))? {
            Ok(object) => Ok(Some(object)),
            Err(kube::Error::Api(status)) => match status.code {
                404 => Ok(None),
                401 => Err(anyhow!("{}", status.message).hint("renew your login to the cluster")),
                403 => Err(anyhow!("{}", status.message).hint(
                    "`firepot init --print kubernetes` prints the service account and the roles",
                )),
                _ => Err(anyhow!("{}", status.message)),
            },
            Err(error) => Err(anyhow::Error::new(error)
                .context(format!("cannot reach Kubernetes at {}", self.url))
                .hint("check --master and your kubeconfig")),
        }
    }
}

pub(crate) fn path(namespace: &str, rest: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/{rest}")
}

/// The items of a JSON list; none if it is not one.
pub(crate) fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
