//! Reading a container's log from its NodeManager's web service.

use std::io::{BufRead, BufReader, Write};

use anyhow::{Context, Result, ensure};
use firepot_fetch::Url;
use serde::Deserialize;

use crate::Yarn;
use crate::driver_log::Cursor;
use crate::protocol::ContainerId;
use crate::web::Web;

const USUAL_TAIL: u64 = 32 << 10;

pub(crate) struct NodeLog<'a> {
    client: Web<'a>,
    url: Url,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AttemptsPage {
    app_attempts: AttemptList,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AttemptList {
    app_attempt: OneOrMany,
}

/// Some Hadoop versions write a list of one as the item itself.
#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMany {
    Many(Vec<Attempt>),
    One(Attempt),
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Attempt {
    container_id: String,
    node_http_address: String,
}

impl<'a> NodeLog<'a> {
    /// `None` if the ResourceManager does not know the container's node.
    pub fn find(yarn: &'a Yarn, container: &ContainerId, file: &str) -> Result<Option<Self>> {
        let web = yarn.manager.web_url();
        let client = Web::new(&yarn.conf, web.starts_with("https"))?;
        let mut node = yarn.manager.node_url(container);
        if node.is_none() {
            let application = &container.attempt.application;
            let page = format!("{web}/ws/v1/cluster/apps/{application}/appattempts").parse()?;
            let page: AttemptsPage =
                client.get(page, "application/json")?.error_for_status()?.json()?;
            let attempts = match page.app_attempts.app_attempt {
                OneOrMany::Many(attempts) => attempts,
                OneOrMany::One(attempt) => vec![attempt],
            };
            let ours =
                attempts.into_iter().find(|attempt| attempt.container_id == container.to_string());
            let scheme = web.split(':').next().unwrap_or_default();
            node = ours
                .filter(|ours| !ours.node_http_address.is_empty())
                .map(|ours| format!("{scheme}://{}", ours.node_http_address));
        }
        let Some(node) = node else { return Ok(None) };
        Ok(Some(Self {
            client,
            url: format!("{node}/ws/v1/node/containers/{container}/logs/{file}").parse()?,
        }))
    }

    /// False if the node does not have the log. The service takes no offset, only a number of last
    /// bytes, so a tail that proves too short is asked for again.
    pub fn read(&self, cursor: &mut Cursor, out: &mut dyn Write) -> Result<bool> {
        let mut tail = USUAL_TAIL;
        loop {
            let mut url = self.url.clone();
            url.query_pairs_mut().append_pair("size", &format!("-{tail}"));
            let response = self.client.get(url, "*/*")?;
            ensure!(
                ![401, 403].contains(&response.status().as_u16()),
                "the node answered {}",
                response.status()
            );
            if !response.status().is_success() {
                return Ok(false);
            }
            let mut body = BufReader::new(response);
            let Some(length) = read_header(&mut body)? else { return Ok(false) };
            let start = length.saturating_sub(tail);
            if start <= cursor.next_wanted(length) {
                cursor.relay(&mut body, start, length, out)?;
                return Ok(true);
            }
            tail += (length - cursor.next_wanted(length)) * 5 / 4;
        }
    }
}

/// The whole log's length, leaving `body` at the first byte of its content.
fn read_header(body: &mut impl BufRead) -> Result<Option<u64>> {
    let mut length = None;
    for line in body.lines().take(20) {
        let line = line?;
        if line == "LogContents:" {
            return Ok(length);
        } else if let Some(digits) = line.strip_prefix("LogLength:") {
            length = Some(digits.trim().parse().context("the node gave no length")?);
        }
    }
    Ok(None)
}
