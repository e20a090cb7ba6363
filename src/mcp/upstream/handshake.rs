//! `server/discover` and `initialize`: the upstream's answer, with our capability added.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, ETAG};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use futures_util::TryStreamExt;
use http_body_util::{BodyExt, Limited};
use serde_json::{Map, Value, json};
use sse_stream::{Sse, SseStream};

use super::link::Unreachable;
use super::{Upstream, answer, headers};
use crate::protocol::{EXTENSION, json, limits};

const WHILE_DOWN: &str = "Events are available. The rest of this server cannot be reached at the \
                          moment, so discover it again later.";

type Object = Map<String, Value>;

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
            *upstream.capabilities.lock() = result.get("capabilities").cloned().unwrap_or_default();
            add_events(result);
        };
        match self.shake_hands(&parts, body.clone(), remember).await {
            Err(Unreachable::Down | Unreachable::Silent) => {}
            Ok(response) if is_from_a_gateway(response.status()) => {}
            answered => return answered,
        }
        let last_seen = self.capabilities.lock().clone();
        let stand_in = move |result: &mut Object| {
            result.insert("capabilities".into(), last_seen.clone());
            result.insert("instructions".into(), WHILE_DOWN.into());
            result.insert("ttlMs".into(), 0.into());
            add_events(result);
        };
        edit_result(answer(ours, parts, body.into()).await, stand_in).await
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
        let exchange = async { edit_result(self.pass(&parts, body).await?, edit).await };
        tokio::time::timeout(self.services.settings.limits.request_timeout, exchange)
            .await
            .map_err(|_| Unreachable::Silent)?
    }
}

/// What a load balancer says for a server that is down.
pub fn is_from_a_gateway(status: StatusCode) -> bool {
    matches!(status.as_u16(), 502..=504)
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

/// A stream goes on event by event, whether or not the upstream ends it after the result.
async fn edit_result(
    response: Response,
    edit: impl Fn(&mut Object) + Send + 'static,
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
        Body::from_stream(frames)
    } else {
        let whole = body.collect().await.map_err(|_| Unreachable::Unreadable)?;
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
