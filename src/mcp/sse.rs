//! A response that is a stream of notifications about one request, ending in its result.

use std::convert::Infallible;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;
use serde_json::Value;

use super::reply::Success;
use crate::catalog::Occurrence;
use crate::protocol::TraceParent;

const USUAL_FRAME_BYTES: usize = 2048;
/// Legal in JSON and in SSE, but readers that split lines as Python's `splitlines` does break at them.
const LINE_ENDS: [(&str, &str); 3] = [
    ("\u{85}", r"\u0085"),
    ("\u{2028}", r"\u2028"),
    ("\u{2029}", r"\u2029"),
];

/// Frames that have been written and not yet sent.
pub struct Frames {
    request_id: Value,
    pending: Vec<u8>,
}

#[derive(Serialize)]
#[serde(tag = "jsonrpc", rename = "2.0")]
struct Notification<'a, P> {
    method: &'a str,
    params: Tagged<'a, P>,
}

#[derive(Serialize)]
struct Tagged<'a, P> {
    #[serde(flatten)]
    content: P,
    _meta: Meta<'a>,
}

#[derive(Serialize)]
struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/subscriptionId")]
    request_id: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    traceparent: Option<&'a TraceParent>,
}

impl Frames {
    pub fn new(request_id: &Value) -> Self {
        Self {
            request_id: request_id.clone(),
            pending: Vec::new(),
        }
    }

    pub fn notify(&mut self, method: &str, content: impl Serialize) {
        self.notify_in_trace(method, content, None);
    }

    /// The occurrence and the notification share one `_meta`.
    pub fn notify_event(&mut self, mut occurrence: Occurrence) {
        let traceparent = occurrence.meta.take().map(|meta| meta.traceparent);
        self.notify_in_trace("notifications/events/event", occurrence, traceparent);
    }

    fn notify_in_trace(
        &mut self,
        method: &str,
        content: impl Serialize,
        traceparent: Option<&TraceParent>,
    ) {
        let params = Tagged {
            content,
            _meta: Meta {
                traceparent,
                request_id: &self.request_id,
            },
        };
        write(&mut self.pending, &Notification { method, params });
    }

    pub fn close(&mut self) {
        let result = Tagged {
            content: (),
            _meta: Meta {
                traceparent: None,
                request_id: &self.request_id,
            },
        };
        write(&mut self.pending, &Success::new(&self.request_id, result));
    }

    pub fn keep_alive(&mut self) {
        self.pending.extend_from_slice(b":\n\n");
    }
}

/// Compact JSON has no line break, so a payload cannot end its frame early.
fn write(pending: &mut Vec<u8>, message: &impl Serialize) {
    pending.reserve(USUAL_FRAME_BYTES);
    pending.extend_from_slice(b"data: ");
    let start = pending.len();
    serde_json::to_writer(&mut *pending, message).ok();
    if !pending[start..].is_ascii() {
        let json = pending.split_off(start);
        escape_line_ends(&json, pending);
    }
    pending.extend_from_slice(b"\n\n");
}

/// These can only be inside a string, where the escape means the same.
fn escape_line_ends(json: &[u8], escaped: &mut Vec<u8>) {
    let mut copied = 0;
    for at in memchr::memchr2_iter(0xc2, 0xe2, json) {
        let starts_here = |(raw, _): &&(&str, &str)| json[at..].starts_with(raw.as_bytes());
        if let Some((raw, escape)) = LINE_ENDS.iter().find(starts_here) {
            escaped.extend_from_slice(&json[copied..at]);
            escaped.extend_from_slice(escape.as_bytes());
            copied = at + raw.len();
        }
    }
    escaped.extend_from_slice(&json[copied..]);
}

/// Calls `step` each time the client has taken all that was written, until it gives no state back.
pub fn respond<S, F>(
    frames: Frames,
    state: S,
    step: impl Fn(Frames, S) -> F + Copy + Send + 'static,
) -> Response
where
    S: Send + 'static,
    F: Future<Output = (Frames, Option<S>)> + Send,
{
    let chunks = stream::unfold(
        (frames, Some(state)),
        move |(mut frames, mut state)| async move {
            if frames.pending.is_empty() {
                (frames, state) = step(frames, state?).await;
            }
            Some((
                Ok::<_, Infallible>(std::mem::take(&mut frames.pending)),
                (frames, state),
            ))
        },
    );
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(chunks)).into_response()
}
