//! Calls to the ResourceManager.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use firepot_hadoop::{HadoopConf, RpcClient, RpcError};
use firepot_report::Hint;

use crate::protocol::*;

const PROTOCOL: &str = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB";

pub(crate) struct ResourceManager {
    rpc: RpcClient,
    /// The RPC addresses, which also name this cluster in leases.
    pub address: String,
    web_urls: Vec<String>,
}

impl ResourceManager {
    pub fn new(conf: &HadoopConf) -> Result<Self> {
        let ids = conf.list("yarn.resourcemanager.ha.rm-ids");
        let suffixes: Vec<String> =
            match conf.is_true("yarn.resourcemanager.ha.enabled") && !ids.is_empty() {
                true => ids.iter().map(|id| format!(".{id}")).collect(),
                false => vec![String::new()],
            };
        let addresses = |key: &str, port: u16| -> Vec<String> {
            let address = |suffix: &String| {
                let setting = |key: &str| conf.get(&format!("yarn.resourcemanager.{key}{suffix}"));
                let host = setting(key)
                    .or_else(|| setting("hostname"))
                    .unwrap_or_else(|| "0.0.0.0".to_owned());
                if host.contains(':') { host } else { format!("{host}:{port}") }
            };
            suffixes.iter().map(address).collect()
        };
        let (scheme, web) = match conf.get_or("yarn.http.policy", "HTTP_ONLY").as_str() {
            "HTTPS_ONLY" => ("https", addresses("webapp.https.address", 8090)),
            _ => ("http", addresses("webapp.address", 8088)),
        };
        let addresses = addresses("address", 8032);
        let web_urls = web.iter().map(|address| format!("{scheme}://{address}")).collect();
        Ok(Self {
            address: addresses.join(","),
            rpc: RpcClient::new(PROTOCOL, addresses, conf)?,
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
        let id = context.id.clone();
        self.rpc.call::<Empty>("submitApplication", &SubmitRequest { context })?;
        repeat(|| Ok(Some(self.report(&id)?).filter(|report| report.state >= state::ACCEPTED)))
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
        _ if is_unknown_application(&error) => error.hint("`firepot list` shows the runs that this cluster remembers"),
        RpcError::Refused { class, .. } if class.ends_with("InvalidResourceRequestException") => {
            error.hint("ask for less with --driver-memory or --driver-cores, or use another --queue")
        }
        RpcError::Refused { .. } => anyhow::Error::new(error).context("the ResourceManager refused"),
    }
}
