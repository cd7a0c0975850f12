//! Answering a registry's challenge with the user's Docker or Podman login.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use firepot_fetch::reqwest::blocking::Client;
use firepot_fetch::{HttpError, Url};
use firepot_report::{Hint, warn};
use regex::Regex;
use serde_json::Value;

use crate::reference::DOCKER_HUB;

/// Docker's files and credential helpers first, then Podman's.
pub(crate) fn find_login(registry: &str) -> Option<DockerCredential> {
    let legacy = (registry == DOCKER_HUB).then_some("https://index.docker.io/v1/");
    let readers = [docker_credential::get_credential, docker_credential::get_podman_credential];
    let attempts =
        readers.into_iter().flat_map(|read| [registry].into_iter().chain(legacy).map(read));
    let report = |outcome: &Result<DockerCredential, CredentialRetrievalError>| {
        if let Err(CredentialRetrievalError::HelperCommunicationError) = outcome {
            warn(format!("the credential helper for {registry} could not be run; is it on PATH?"));
        }
    };
    attempts.inspect(report).find_map(Result::ok)
}

pub(crate) fn denied(registry: &str, has_login: bool, error: anyhow::Error) -> anyhow::Error {
    error.hint(match has_login {
        true => format!("the stored login for {registry} was refused or lacks this right; renew it with `docker login {registry}`"),
        false => format!("there is no stored login for {registry}; run `docker login {registry}` or `podman login {registry}`"),
    })
}

/// The `Authorization` header for `challenge`; `None` if it takes a login and there is none.
pub(crate) fn answer(
    client: &Client,
    challenge: &str,
    scopes: &BTreeSet<String>,
    login: Option<&DockerCredential>,
    is_plain: bool,
) -> Result<Option<String>> {
    if !challenge.to_lowercase().starts_with("bearer") {
        let Some(DockerCredential::UsernamePassword(user, password)) = login else {
            return Ok(None);
        };
        return Ok(Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))));
    }
    let parameter = Regex::new(r#"(\w+)=(?:"([^"]*)"|([^,\s]*))"#).expect("valid");
    let parameters: HashMap<_, _> = parameter
        .captures_iter(challenge)
        .map(|found| found.extract())
        .map(|(_, [name, value])| (name, value))
        .collect();
    let mut realm: Url =
        parameters.get("realm").context("its challenge names no token service")?.parse()?;
    anyhow::ensure!(is_plain || realm.scheme() == "https", "its token service does not use TLS");
    let service = parameters.get("service").map(|service| ("service", *service));
    let request = match login {
        Some(DockerCredential::IdentityToken(token)) => {
            let scope = Vec::from_iter(scopes.iter().map(String::as_str)).join(" ");
            let form = [
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "firepot"),
                ("scope", &scope),
            ];
            client.post(realm).form(&Vec::from_iter(form.into_iter().chain(service)))
        }
        login => {
            realm
                .query_pairs_mut()
                .extend_pairs(service)
                .extend_pairs(scopes.iter().map(|scope| ("scope", scope)));
            match login {
                Some(DockerCredential::UsernamePassword(user, password)) => {
                    client.get(realm).basic_auth(user, Some(password))
                }
                _ => client.get(realm),
            }
        }
    };
    let response = request.send().map_err(HttpError::from)?;
    match response.status().as_u16() {
        200 => {}
        401 | 403 => return Ok(None),
        _ => return Err(HttpError::of(&response).into()),
    }
    let reply: Value = response.json().map_err(HttpError::from)?;
    let token = reply["token"].as_str().or(reply["access_token"].as_str());
    Ok(Some(format!("Bearer {}", token.context("its token service sent no token")?)))
}
