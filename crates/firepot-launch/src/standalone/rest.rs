//! The masters' REST protocol, under `/v1/submissions`.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use firepot_fetch::reqwest::Method;
use firepot_fetch::{Client, HttpError, cluster_client};
use firepot_report::{Hint, causes};
use serde::Deserialize;
use serde_json::Value;

use super::masters::REST_PORT_KEY;

const ANSWER_TIME: Duration = Duration::from_secs(30);
/// How a standby or recovering master starts its message.
const NOT_ALIVE: &str = "Current state is not alive";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Reply {
    pub action: String,
    pub success: bool,
    pub message: String,
    pub submission_id: String,
    pub driver_state: String,
    pub worker_id: String,
    pub worker_host_port: String,
    /// As the master wrote it, which is the layout that Airflow parses.
    #[serde(skip)]
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum NoAnswer {
    /// With what happened at each address.
    #[error("no master answers REST requests:{0}")]
    NoServer(String),
    #[error("no master is active:{0}")]
    OnlyStandbys(String),
}

impl NoAnswer {
    pub fn explain(self) -> anyhow::Error {
        let hint = match self {
            Self::NoServer(_) => format!(
                "name the REST port (6066 as a rule) in --master or {REST_PORT_KEY}, and check that the master has spark.master.rest.enabled=true"
            ),
            Self::OnlyStandbys(_) => {
                "list every master in --master, or wait for the election".into()
            }
        };
        self.hint(hint)
    }
}

pub(super) struct Rest {
    pub client: Client,
    addresses: Vec<String>,
    /// The last to answer, which is asked first.
    active: Cell<usize>,
}

impl Rest {
    pub fn new(addresses: Vec<String>) -> Result<Self> {
        Ok(Self { client: cluster_client(false)?, addresses, active: Cell::new(0) })
    }

    pub fn status(&self, id: &str) -> Result<Reply, NoAnswer> {
        self.ask_each(Method::GET, &format!("status/{id}"))
    }

    pub fn kill(&self, id: &str) -> Result<Reply, NoAnswer> {
        self.ask_each(Method::POST, &format!("kill/{id}"))
    }

    /// With a question that changes nothing, so that [`Self::create`] is sent only once.
    pub fn find_active(&self) -> Result<(), NoAnswer> {
        self.status("none").map(drop)
    }

    pub fn create(&self, request: &Value) -> Result<Reply> {
        let address = &self.addresses[self.active.get()];
        let reply = self.ask(address, Method::POST, "create", Some(request)).map_err(|error| {
            error.hint(
                "the driver may have started; look at the master's web page before trying again",
            )
        });
        let reply = reply.with_context(|| format!("cannot submit to {address}"))?;
        if !reply.success {
            let reason = reply.message.lines().next().unwrap_or_default();
            return Err(anyhow!("{reason}").context(format!("{address} rejected the driver")));
        }
        Ok(reply)
    }

    fn ask_each(&self, method: Method, path: &str) -> Result<Reply, NoAnswer> {
        let (mut failures, mut has_standby) = (String::new(), false);
        let all = self.addresses.iter().enumerate().cycle();
        for (index, address) in all.skip(self.active.get()).take(self.addresses.len()) {
            let failure = match self.ask(address, method.clone(), path, None) {
                Ok(reply) if !reply.success && reply.message.contains(NOT_ALIVE) => {
                    has_standby = true;
                    "on standby or recovering".to_owned()
                }
                Ok(reply) if reply.action == "ErrorResponse" => reply.message,
                Ok(reply) => {
                    self.active.set(index);
                    return Ok(reply);
                }
                Err(error) => causes(&error).pop().unwrap_or_default(),
            };
            failures += &format!("\n{address}: {}", failure.lines().next().unwrap_or_default());
        }
        Err(if has_standby {
            NoAnswer::OnlyStandbys(failures)
        } else {
            NoAnswer::NoServer(failures)
        })
    }

    fn ask(
        &self,
        address: &str,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Reply> {
        let url = format!("http://{address}/v1/submissions/{path}");
        let mut request = self.client.request(method, url).timeout(ANSWER_TIME);
        if let Some(body) = body {
            // Jetty's default is Latin-1.
            let json = "application/json;charset=UTF-8";
            request = request.header("content-type", json).body(body.to_string());
        }
        let response = request.send().map_err(HttpError::from)?;
        let status = response.status();
        let text = response.text().map_err(HttpError::from)?;
        match serde_json::from_str::<Reply>(&text) {
            Ok(reply) if !reply.action.is_empty() => Ok(Reply { text, ..reply }),
            _ => Err(anyhow!("answered {status}, and not as a Spark master")),
        }
    }
}
