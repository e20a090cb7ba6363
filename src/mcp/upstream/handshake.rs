//! `server/discover` and `initialize`: the upstream's answer, with our capability added.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, ETAG};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::{BodyExt, Limited};
use serde_json::{Map, Value, json};
use sse_stream::{Sse, SseStream};
use tokio::time::{Instant, sleep_until};

use super::link::{Unreachable, is_from_a_gateway};
use super::{Upstream, answer, headers};
use crate::protocol::{EXTENSION, json, limits};

const WHILE_DOWN: &str = "Events are available. The rest of this server cannot be reached at the \
                          moment, so discover it again later.";

type Object = Map<String, Value>;

/// What the upstream has said to `server/discover`, for clients that connect while it is down.
#[derive(Clone, Default)]
pub enum Discovered {
    #[default]
    Nothing,
    /// It speaks only the revisions of 2025, and a client that we told otherwise would fail once it is back.
    OnlyRefusals,
    Result(Object),
}

impl Upstream {
    /// A session is the upstream's alone to grant, so this fails while it is down.
    pub(super) async fn initialize(
        &self,
        parts: &Parts,
        body: Bytes,
    ) -> Result<Response, Unreachable> {
        self.shake_hands(parts, body, add_events).await
    }

    /// This one sets up no state, so we can answer for an upstream that is down.
    pub(super) async fn discover(
        self: &Arc<Self>,
        parts: Parts,
        body: Bytes,
        ours: Next,
    ) -> Result<Response, Unreachable> {
        let upstream = self.clone();
        let remember = move |result: &mut Object| {
            let mut kept = result.clone();
            kept.retain(|key, _| ["capabilities", "supportedVersions"].contains(&key.as_str()));
            *upstream.discovered.lock() = Discovered::Result(kept);
            add_events(result);
        };
        let outage = match self.shake_hands(&parts, body.clone(), remember).await {
            Err(outage @ (Unreachable::Down | Unreachable::Silent)) => outage,
            Err(other) => return Err(other),
            Ok(response) if is_from_a_gateway(response.status()) => Unreachable::Down,
            Ok(response) => {
                self.note_answer(response.status());
                return Ok(response);
            }
        };
        let last_seen = match self.discovered.lock().clone() {
            Discovered::Nothing => Object::new(),
            Discovered::OnlyRefusals => return Err(outage),
            Discovered::Result(result) => result,
        };
        let stand_in = move |result: &mut Object| {
            result.remove("capabilities");
            result.extend(last_seen.clone());
            result.insert("instructions".into(), WHILE_DOWN.into());
            result.insert("ttlMs".into(), 0.into());
            add_events(result);
        };
        let response = answer(ours, parts, body.into()).await;
        edit_result(response, stand_in, self.deadline()).await
    }

    /// A result, whether it came before this or follows in a stream, outranks any refusal.
    fn note_answer(&self, status: StatusCode) {
        let mut discovered = self.discovered.lock();
        if matches!(*discovered, Discovered::Nothing) && matches!(status.as_u16(), 200 | 400 | 404)
        {
            *discovered = Discovered::OnlyRefusals;
        }
    }

    async fn shake_hands(
        &self,
        parts: &Parts,
        body: Bytes,
        edit: impl Fn(&mut Object) + Send + 'static,
    ) -> Result<Response, Unreachable> {
        let mut parts = parts.clone();
        parts
            .headers
            .insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let deadline = self.deadline();
        self.in_time(async { edit_result(self.pass(&parts, body).await?, edit, deadline).await })
            .await
    }
}

/// With no `listChanged`, since the stream that would carry it is the upstream's.
fn add_events(result: &mut Object) {
    let capabilities = result.entry("capabilities").or_insert(Value::Null);
    if !capabilities.is_object() {
        *capabilities = json!({});
    }
    if !capabilities["extensions"].is_object() {
        capabilities["extensions"] = json!({});
    }
    capabilities["events"] = json!({});
    capabilities["extensions"][EXTENSION] = json!({});
}

/// A stream goes on event by event, until the upstream ends it or the deadline does.
async fn edit_result(
    response: Response,
    edit: impl Fn(&mut Object) + Send + 'static,
    deadline: Instant,
) -> Result<Response, Unreachable> {
    if response.status() != StatusCode::OK {
        return Ok(response);
    }
    let (mut head, body) = response.into_parts();
    if head
        .headers
        .get(CONTENT_ENCODING)
        .is_some_and(|encoding| encoding != "identity")
    {
        tracing::warn!("server.upstream compressed its handshake, though asked not to");
        return Err(Unreachable::Unreadable);
    }
    head.headers.remove(CONTENT_LENGTH);
    head.headers.remove(ETAG);
    let body = Body::new(Limited::new(body, limits::PROXIED_REQUEST_BYTES));
    let body = if headers::is_event_stream(&head.headers) {
        let frames = SseStream::new(body).map_ok(move |mut event| {
            let data = event.data.take();
            event.data = data.map(|data| edited(data.as_bytes(), &edit).unwrap_or(data));
            frame(&event)
        });
        Body::from_stream(frames.take_until(sleep_until(deadline)))
    } else {
        let whole = body.collect().await.map_err(|error| {
            tracing::warn!(%error, "the handshake of server.upstream cannot be read");
            Unreachable::Unreadable
        })?;
        let whole = whole.to_bytes();
        edited(&whole, &edit).map_or_else(|| whole.into(), Body::from)
    };
    Ok(Response::from_parts(head, body))
}

/// `None` for anything but a result.
fn edited(message: &[u8], edit: &impl Fn(&mut Object)) -> Option<String> {
    let mut message: Value = serde_json::from_slice(json::without_bom(message)).ok()?;
    edit(message.get_mut("result")?.as_object_mut()?);
    Some(message.to_string())
}

fn frame(event: &Sse) -> String {
    let retry = event.retry.map(|retry| retry.to_string());
    let fields = [
        ("event", &event.event),
        ("id", &event.id),
        ("retry", &retry),
        ("data", &event.data),
    ];
    let lines = fields.into_iter().flat_map(|(name, value)| {
        let lines = value.iter().flat_map(|value| value.split('\n'));
        lines.map(move |line| format!("{name}: {line}\n"))
    });
    lines.chain(["\n".into()]).collect()
}
