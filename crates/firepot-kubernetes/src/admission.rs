//! Asking the API server many things at once, before anything is created.

use anyhow::Result;
use firepot_spark::{Environment, Settings};
use futures::future::join_all;
use http::{Method, Request};
use serde_json::Value;

use crate::api::{Api, RUNTIME};

/// Gets each path, or posts the object that comes with it. A refusal is an answer too, with its
/// status and reason; `None` is for a question that failed on its way.
pub fn ask_all(
    settings: &Settings,
    environment: &Environment,
    questions: &[(String, Option<Value>)],
) -> Result<Vec<Option<(u16, Value)>>> {
    let api = Api::connect(settings, environment)?;
    let ask = async |(path, object): &(String, Option<Value>)| {
        let request = Request::builder()
            .method(if object.is_some() { Method::POST } else { Method::GET })
            .uri(path)
            .header("content-type", "application/json")
            .body(object.as_ref().map(Value::to_string).unwrap_or_default().into_bytes());
        match api.client.request(request.ok()?).await {
            Ok(answer) => Some((200, answer)),
            Err(kube::Error::Api(status)) => {
                Some((status.code, serde_json::to_value(status).ok()?))
            }
            Err(_) => None,
        }
    };
    Ok(RUNTIME.block_on(join_all(questions.iter().map(ask))))
}
