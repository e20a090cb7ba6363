//! JSON-RPC replies that we write ourselves.

use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use serde_json::Value;

use crate::http::BodyError;
use crate::metrics::Answer;
use crate::protocol::{Completed, Dialect, EventsError, RpcError};

#[derive(Serialize)]
#[serde(tag = "jsonrpc", rename = "2.0")]
pub struct Success<'a, T> {
    id: &'a Value,
    result: Completed<T>,
}

#[derive(Serialize)]
#[serde(tag = "jsonrpc", rename = "2.0")]
struct Failure {
    id: Value,
    error: RpcError,
}

/// A JSON-RPC error, under the HTTP status that goes with it.
pub struct Refusal {
    status: StatusCode,
    header: Option<(&'static str, String)>,
    body: Box<Failure>,
}

/// Marks a response as a [`Refusal`] of ours, and not an upstream's.
#[derive(Clone)]
pub struct Refused;

impl<'a, T> Success<'a, T> {
    pub fn new(id: &'a Value, result: T) -> Self {
        Self {
            id,
            result: Completed { result },
        }
    }
}

impl Refusal {
    pub fn new(status: StatusCode, code: i32, message: impl Into<String>) -> Self {
        Self::carrying(status, RpcError::new(code, message))
    }

    pub fn of(error: &EventsError, dialect: Dialect) -> Self {
        Self::carrying(StatusCode::OK, error.to_rpc(dialect))
    }

    /// As a 429, which clients wait out. On a ResourceExhausted in a 200, the TypeScript SDK gives up for good.
    pub fn rate_limited(error: &EventsError, dialect: Dialect) -> Self {
        let refusal = Self::carrying(StatusCode::TOO_MANY_REQUESTS, error.to_rpc(dialect));
        match error {
            EventsError::RateLimited { retry_after, .. } => {
                refusal.with_header("retry-after", (retry_after.as_secs() + 1).to_string())
            }
            _ => refusal,
        }
    }

    pub fn answer(&self) -> Answer {
        answer_for(&self.body.error)
    }

    pub fn answering(mut self, id: &Value) -> Self {
        self.body.id = id.clone();
        self
    }

    pub fn with_header(self, name: &'static str, value: impl Into<String>) -> Self {
        Self {
            header: Some((name, value.into())),
            ..self
        }
    }

    pub fn carrying(status: StatusCode, error: RpcError) -> Self {
        Self {
            status,
            header: None,
            body: Box::new(Failure {
                id: Value::Null,
                error,
            }),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let headers = AppendHeaders(self.header);
        (self.status, headers, Extension(Refused), Json(self.body)).into_response()
    }
}

impl From<BodyError> for Refusal {
    fn from(error: BodyError) -> Self {
        Self::new(error.status(), RpcError::INVALID_REQUEST, error.to_string())
    }
}

pub fn answer_for(error: &RpcError) -> Answer {
    match error.code {
        RpcError::INTERNAL => Answer::Unavailable,
        _ => Answer::Refused,
    }
}
