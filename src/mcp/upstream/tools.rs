//! `server.upstream_get_events`: the upstream's `tools/list`, with our tools in place of any of their names.

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::time::timeout_at;

use super::link::{Unreachable, is_from_a_gateway};
use super::{Heading, Upstream, answer, rewrite};
use crate::catalog::Catalog;
use crate::mcp::{tools as ours, transport};
use crate::protocol::{Identity, RpcError};

/// Its members stay text, since a parsed schema would have its numbers respelled.
type RawObject = IndexMap<String, Box<RawValue>>;

/// Our own endpoint's answer to a caller whom it knows.
struct OurList {
    response: Response,
    tools: Vec<Box<RawValue>>,
}

/// What one page of the upstream's list is to become.
struct PageEdit {
    id: Value,
    is_first: bool,
    is_modern: bool,
    tools: Vec<Box<RawValue>>,
}

#[derive(Serialize)]
#[serde(tag = "jsonrpc", rename = "2.0")]
struct Page<'a> {
    id: &'a Value,
    result: RawObject,
}

impl Upstream {
    /// Our tools go on the first page, which is the only one that some clients read.
    pub(super) async fn list_tools(
        &self,
        parts: Parts,
        body: Bytes,
        heading: &Heading<'_>,
        ours: Next,
    ) -> Result<Response, Unreachable> {
        let is_first = heading.param::<String>("cursor").is_none();
        let is_modern = transport::is_modern(&parts.headers);
        let deadline = self.deadline();
        let our_list = async {
            let asked = is_first.then(|| OurList::ask(ours, parts.clone(), body.clone()))?;
            timeout_at(deadline, asked).await.ok()
        };
        let theirs = self.in_time(async {
            let parts = rewrite::uncompressed(&parts);
            lift_method_not_found(self.pass(&parts, body.clone()).await?).await
        });
        let (our_list, theirs) = tokio::join!(our_list, theirs);

        let is_down = match &theirs {
            Ok(response) => is_from_a_gateway(response.status()),
            Err(cause) => matches!(cause, Unreachable::Down | Unreachable::Silent),
        };
        let tools = match our_list {
            // A 2025-era list has no `ttlMs`, so that client would go on without the upstream's tools.
            Some(Ok(list)) if is_down && is_modern => return Ok(list.response),
            Some(Ok(list)) => list.tools,
            Some(Err(StatusCode::FORBIDDEN)) => self.tools_without_event_types(),
            _ => Vec::new(),
        };
        let edit = PageEdit {
            id: heading.id.clone(),
            is_first,
            is_modern,
            tools,
        };
        let edit = move |message: &[u8]| edit.apply(message);
        self.in_time(rewrite::messages(theirs?, edit, self.deadline()))
            .await
    }

    /// For a token that lacks our scopes. ChatGPT asks for them only once a tool declares them.
    fn tools_without_event_types(&self) -> Vec<Box<RawValue>> {
        let auth = &self.services.settings.auth;
        let tools = ours::describe(&Catalog::default(), auth, &Identity::default());
        let written = |mut tool: Value| {
            ours::repeat_security_schemes(&mut tool);
            to_raw_value(&tool).ok()
        };
        (tools.into_iter().flatten())
            .filter_map(|tool| written(json!(tool)))
            .collect()
    }
}

impl OurList {
    /// The error is the status of an answer that has no tools.
    async fn ask(ours: Next, parts: Parts, body: Bytes) -> Result<Self, StatusCode> {
        let (head, body) = answer(ours, parts, body.into()).await.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await;
        let body = body.map_err(|_| head.status)?;
        let tools = result(&body).and_then(|result| tools(&result));
        Ok(Self {
            tools: tools.ok_or(head.status)?,
            response: Response::from_parts(head, body.into()),
        })
    }
}

impl PageEdit {
    /// `None` for a message that is not the page.
    fn apply(&self, message: &[u8]) -> Option<String> {
        let mut result = match result(message) {
            Some(result) => result,
            None if is_method_not_found(message) => self.no_tools()?,
            None => return None,
        };
        let mut tools = tools(&result)?;
        tools.retain(|theirs| !has_our_name(theirs));
        tools.extend(self.tools.clone());
        result.insert("tools".into(), to_raw_value(&tools).ok()?);

        if self.is_modern {
            // The list now depends on the caller, and all pages of one list have one scope.
            result.insert("cacheScope".into(), to_raw_value("private").ok()?);
            // Our tools change with the catalog, and the upstream's `list_changed` will not say so.
            if self.is_first {
                result.insert("ttlMs".into(), to_raw_value(&0).ok()?);
            }
        }
        let id = &self.id;
        serde_json::to_string(&Page { id, result }).ok()
    }

    /// The handshake has promised tools, so even a caller who gets none of ours is owed a list.
    fn no_tools(&self) -> Option<RawObject> {
        let mut result = json!({ "tools": [] });
        if self.is_modern {
            result["resultType"] = "complete".into();
        }
        serde_json::from_value(result).ok()
    }
}

/// Servers say Method not found under 200, 400 or 404, and only a 200 is rewritten.
async fn lift_method_not_found(response: Response) -> Result<Response, Unreachable> {
    if !matches!(response.status().as_u16(), 400 | 404) {
        return Ok(response);
    }
    let (mut head, body) = response.into_parts();
    let body = rewrite::whole(body).await?;
    if is_method_not_found(&body) {
        head.status = StatusCode::OK;
    }
    Ok(Response::from_parts(head, Body::from(body)))
}

fn is_method_not_found(message: &[u8]) -> bool {
    serde_json::from_slice::<Value>(message)
        .is_ok_and(|message| message["error"]["code"] == RpcError::METHOD_NOT_FOUND)
}

fn result(message: &[u8]) -> Option<RawObject> {
    let message: RawObject = serde_json::from_slice(message).ok()?;
    serde_json::from_str(message.get("result")?.get()).ok()
}

/// A server in Go writes an empty list as null.
fn tools(result: &RawObject) -> Option<Vec<Box<RawValue>>> {
    let tools: Option<_> = serde_json::from_str(result.get("tools")?.get()).ok()?;
    Some(tools.unwrap_or_default())
}

fn has_our_name(tool: &RawValue) -> bool {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    serde_json::from_str(tool.get()).is_ok_and(|Named { name }| ours::NAMES.contains(&&*name))
}
