//! A response that is a stream of notifications about one request, ending in its result.

use std::convert::Infallible;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;
use serde_json::Value;

use super::reply::Success;

const USUAL_FRAME_BYTES: usize = 2048;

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
}

impl Frames {
    pub fn new(request_id: &Value) -> Self {
        Self {
            request_id: request_id.clone(),
            pending: Vec::new(),
        }
    }

    pub fn notify(&mut self, method: &str, content: impl Serialize) {
        let params = Tagged {
            content,
            _meta: Meta {
                request_id: &self.request_id,
            },
        };
        write(&mut self.pending, &Notification { method, params });
    }

    pub fn close(&mut self) {
        let result = Tagged {
            content: (),
            _meta: Meta {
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
    serde_json::to_writer(&mut *pending, message).ok();
    pending.extend_from_slice(b"\n\n");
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
