//! Calls to the ResourceManager.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use firepot_hadoop::{HadoopConf, LOGIN_FIX, RpcClient, RpcError, RpcService};
use firepot_report::{Hint, refuse};

use crate::protocol::*;

const SERVICE: RpcService = RpcService {
    name: "ResourceManager",
    protocol: "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB",
    token_kind: "RM_DELEGATION_TOKEN",
    principal_key: "yarn.resourcemanager.principal",
};

pub(crate) struct ResourceManager {
    rpc: RpcClient,
    /// The RPC addresses, which also name this cluster in leases.
    pub address: String,
    web_urls: Vec<String>,
}

impl ResourceManager {
    pub fn new(conf: &HadoopConf) -> Result<Self> {
        let addresses = |key, port| addresses(conf, key, port);
        let (scheme, web) = match conf.get_or("yarn.http.policy", "HTTP_ONLY").as_str() {
            "HTTPS_ONLY" => ("https", addresses("webapp.https.address", 8090)),
            _ => ("http", addresses("webapp.address", 8088)),
        };
        let addresses = addresses("address", 8032);
        let web_urls = web.iter().map(|address| format!("{scheme}://{address}")).collect();
        Ok(Self {
            address: addresses.join(","),
            rpc: RpcClient::new(SERVICE, addresses, conf)?,
            web_urls,
        })
    }

    pub fn web_url(&self) -> &str {
        &self.web_urls[self.rpc.active_index()]
    }

    pub fn new_application(&self) -> Result<NewApplication, RpcError> {
        self.rpc.call("getNewApplication", &Empty {})
    }

    /// Returns once the application is accepted, or has failed for want of a queue or a right.
    pub fn submit(&self, context: SubmissionContext) -> Result<Report, RpcError> {
        let request = SubmitRequest { context };
        let send = || self.rpc.call::<Empty>("submitApplication", &request);
        send()?;
        repeat(|| match self.report(&request.context.id) {
            // The ResourceManager that took it failed before it had saved it.
            Err(error) if is_unknown_application(&error) => send().map(|_| None),
            report => Ok(Some(report?).filter(|report| report.state >= state::ACCEPTED)),
        })
    }

    pub fn report(&self, id: &ApplicationId) -> Result<Report, RpcError> {
        let reports: Reports =
            self.rpc.call("getApplicationReport", &AboutApplication { id: id.clone() })?;
        Ok(reports.all.into_iter().next().unwrap_or_default())
    }

    pub fn list(&self, request: &ListRequest) -> Result<Vec<Report>, RpcError> {
        Ok(self.rpc.call::<Reports>("getApplications", request)?.all)
    }

    pub fn kill(&self, id: &ApplicationId) -> Result<(), RpcError> {
        let request = AboutApplication { id: id.clone() };
        repeat(|| {
            Ok(self
                .rpc
                .call::<KillReply>("forceKillApplication", &request)?
                .is_complete
                .then_some(()))
        })
    }

    /// Oldest first.
    pub fn attempts(&self, id: &ApplicationId) -> Result<Vec<AttemptReport>, RpcError> {
        let mut attempts = self
            .rpc
            .call::<AttemptReports>("getApplicationAttempts", &AboutApplication { id: id.clone() })?
            .all;
        attempts.sort_by_key(|attempt| attempt.id.number);
        Ok(attempts)
    }

    /// The web address of the container's node. The ResourceManager knows it only while it runs.
    pub fn node_url(&self, id: &ContainerId) -> Option<String> {
        let reports: ContainerReports =
            self.rpc.call("getContainerReport", &AboutContainer { id: id.clone() }).ok()?;
        Some(reports.all.into_iter().next()?.node_url).filter(|url| !url.is_empty())
    }
}

/// One for each ResourceManager.
fn addresses(conf: &HadoopConf, key: &str, port: u16) -> Vec<String> {
    let ids = conf.list("yarn.resourcemanager.ha.rm-ids");
    let suffixes: Vec<String> =
        match conf.is_true("yarn.resourcemanager.ha.enabled") && !ids.is_empty() {
            true => ids.iter().map(|id| format!(".{id}")).collect(),
            false => vec![String::new()],
        };
    let address = |suffix: &String| {
        let setting = |key: &str| conf.get(&format!("yarn.resourcemanager.{key}{suffix}"));
        let host =
            setting(key).or_else(|| setting("hostname")).unwrap_or_else(|| "0.0.0.0".to_owned());
        if host.contains(':') { host } else { format!("{host}:{port}") }
    };
    suffixes.iter().map(address).collect()
}

/// The principal that keeps a job's tokens alive. A NameNode notes only its user name, so the
/// first ResourceManager's stands for all.
pub(crate) fn renewer(conf: &HadoopConf) -> Result<String> {
    let Some(principal) = conf.get(SERVICE.principal_key) else {
        refuse!("the cluster needs Kerberos, but {} is not set", SERVICE.principal_key; "copy the cluster's yarn-site.xml to HADOOP_CONF_DIR");
    };
    let address = addresses(conf, "address", 8032).remove(0).to_lowercase();
    Ok(principal.replace("_HOST", address.split(':').next().unwrap_or_default()))
}

/// Asks until there is an answer: at once, as it usually takes a millisecond, then ever slower.
fn repeat<T>(ask: impl Fn() -> Result<Option<T>, RpcError>) -> Result<T, RpcError> {
    let mut pause = Duration::from_micros(500);
    loop {
        if let Some(answer) = ask()? {
            return Ok(answer);
        }
        thread::sleep(pause);
        pause = pause.mul_f32(1.3).min(Duration::from_millis(200));
    }
}

pub(crate) fn is_unknown_application(error: &RpcError) -> bool {
    matches!(error, RpcError::Refused { class, .. } if class.ends_with("ApplicationNotFoundException"))
}

/// The failure with its fix.
pub(crate) fn explain(error: RpcError) -> anyhow::Error {
    match &error {
        RpcError::Unreachable { .. } => anyhow::Error::new(error)
            .context("the ResourceManager does not answer")
            .hint("check that YARN is up, and yarn.resourcemanager.hostname in HADOOP_CONF_DIR's yarn-site.xml"),
        RpcError::NoLogin { .. } => error.hint(format!(
            "{LOGIN_FIX}; if you have, check {} and hadoop.rpc.protection",
            SERVICE.principal_key
        )),
        RpcError::Refused { class, .. } if class.ends_with(".AuthorizationException") => {
            error.hint("the cluster's hadoop.proxyuser.* settings and hadoop-policy.xml say who may")
        }
        _ if is_unknown_application(&error) => error.hint("`firepot list` shows the runs that this cluster remembers"),
        RpcError::Refused { class, .. } if class.ends_with("InvalidResourceRequestException") => {
            error.hint("ask for less with --driver-memory or --driver-cores, or use another --queue")
        }
        RpcError::Refused { .. } => anyhow::Error::new(error).context("the ResourceManager refused"),
    }
}
