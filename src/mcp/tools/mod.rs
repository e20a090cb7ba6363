//! The tools, for agents that speak no Events. ChatGPT also asks only for scopes that a tool declares.

mod find;
mod get_events;

use axum::body::Body;
use axum::response::Response;
use rmcp::model::{CallToolResult, ContentBlock, Tool};
use serde::Serialize;
use serde_json::{Value, json};

use super::message::Asker;
use super::reply::Refusal;
use crate::catalog::{Catalog, EventType, clip};
use crate::config::AuthSettings;
use crate::feed::Feed;
use crate::http::BodyError;
use crate::protocol::{DeliveryMode, EventsError, Identity, RpcError, limits};
use crate::services::Services;

pub const NAMES: [&str; 2] = [get_events::NAME, find::NAME];
const SCHEMES: &str = "securitySchemes";

pub fn describe(
    catalog: &Catalog,
    auth: &AuthSettings,
    caller: &Identity,
) -> serde_json::Result<Vec<Tool>> {
    let tools = [
        get_events::describe(&readable(catalog, caller)),
        find::describe(),
    ];
    let complete = |mut tool: Value| {
        tool["annotations"] =
            json!({ "readOnlyHint": true, "destructiveHint": false, "openWorldHint": false });
        if let Some(oauth) = &auth.oauth {
            let without_sign_in = auth.anonymous.then(|| json!({ "type": "noauth" }));
            let with_it = json!({ "type": "oauth2", "scopes": oauth.scopes });
            tool["_meta"] =
                json!({ SCHEMES: Vec::from_iter(without_sign_in.into_iter().chain([with_it])) });
        }
        serde_json::from_value(tool)
    };
    tools.into_iter().map(complete).collect()
}

/// `None` for a tool that we lack.
pub async fn call(
    (services, feed): (&Services, &Feed),
    asker: &Asker,
    name: &str,
    arguments: Value,
) -> Option<Result<serde_json::Result<CallToolResult>, EventsError>> {
    Some(match name {
        get_events::NAME => (get_events::call(services, feed, asker, &arguments).await)
            .map(|found| success(found.result())),
        find::NAME => find::call(services, asker, &arguments).await.map(success),
        _ => return None,
    })
}

fn readable<'a>(catalog: &'a Catalog, caller: &Identity) -> Vec<&'a EventType> {
    let open = catalog.open_to(caller).map(AsRef::as_ref);
    open.filter(|one| one.offers(DeliveryMode::Poll).is_ok())
        .collect()
}

fn success(answer: impl Serialize) -> serde_json::Result<CallToolResult> {
    let mut result = CallToolResult::structured(serde_json::to_value(&answer)?);
    // The text keeps the publisher's spelling of numbers, which a parsed value cannot.
    result.content = vec![ContentBlock::text(serde_json::to_string(&answer)?)];
    Ok(result)
}

/// It is a result too, so that the model can read it and fix its call.
pub fn failure(mut error: RpcError) -> serde_json::Result<CallToolResult> {
    // An enum can be of any length.
    error.message = clip(&error.message, limits::TOOL_RESULT_BYTES / 2).into();
    let text = serde_json::to_string(&error)?;
    Ok(CallToolResult::error(vec![ContentBlock::text(text)]))
}

/// OpenAI reads the schemes beside `_meta` as well, where `rmcp`'s type has no room for them.
pub async fn with_security_schemes(response: Response) -> Result<Response, Refusal> {
    let (parts, body) = response.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX)
        .await
        .map_err(|_| BodyError::Broken)?;
    let Ok(mut reply) = serde_json::from_slice::<Value>(&body) else {
        return Ok(Response::from_parts(parts, body.into()));
    };
    let tools = reply
        .pointer_mut("/result/tools")
        .and_then(Value::as_array_mut);
    tools
        .into_iter()
        .flatten()
        .for_each(repeat_security_schemes);
    Ok(Response::from_parts(parts, Body::from(reply.to_string())))
}

pub fn repeat_security_schemes(tool: &mut Value) {
    let schemes = tool.get("_meta").and_then(|meta| meta.get(SCHEMES));
    if let Some(schemes) = schemes.cloned() {
        tool[SCHEMES] = schemes;
    }
}
