use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{DeliveryMode, Dialect};
use crate::clock::millis;

/// Every way in which an `events/*` request can fail.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EventsError {
    #[error("{field}: {problem}")]
    InvalidParams { field: String, problem: String },
    #[error("delivery.url: {problem}")]
    CallbackRefused {
        reason: &'static str,
        problem: &'static str,
    },
    /// With Outpost's words.
    #[error("delivery: the webhook service refuses this subscription: {0}")]
    DeliveryRefused(String),
    #[error(
        "delivery: webhooks are off, since this server's webhook service can reach private addresses. Use push or poll"
    )]
    UnsafeEgress,
    #[error("NotFound")]
    NotFound { kind: String },
    #[error("NotFound: no event type has this name{}", if nearest.is_empty() { String::new() } else { format!(". The nearest are {nearest}") })]
    UnknownEvent { nearest: String },
    #[error("Forbidden")]
    Forbidden { reason: String },
    #[error("ResourceExhausted")]
    LimitReached {
        limit: &'static str,
        max: Option<usize>,
    },
    #[error("ResourceExhausted")]
    RateLimited {
        limit: &'static str,
        retry_after: Duration,
    },
    #[error("Unsupported")]
    UnsupportedMode(Value),
    #[error("Unsupported")]
    SchemaChanged { feature: &'static str },
    #[error("CallbackEndpointError")]
    Callback(CallbackFailure),
    #[error("{0} is unavailable. Try again.")]
    Unavailable(&'static str),
}

/// The only things that an agent is told about its endpoint, so that we are no oracle for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallbackFailure {
    ConnectionRefused,
    Timeout,
    TlsError,
    #[serde(rename = "http_4xx")]
    Http4xx,
    #[serde(rename = "http_5xx")]
    Http5xx,
    ChallengeFailed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RpcError {
    pub code: i32,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

impl EventsError {
    pub fn invalid(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::InvalidParams {
            field: field.into(),
            problem: problem.into(),
        }
    }

    pub fn not_found(kind: impl Into<String>) -> Self {
        Self::NotFound { kind: kind.into() }
    }

    pub fn forbidden(reason: impl Into<String>) -> Self {
        Self::Forbidden {
            reason: reason.into(),
        }
    }

    /// What ends the subscriptions and streams of a principal who is erased.
    pub fn erased() -> Self {
        Self::forbidden("This principal was erased")
    }

    pub fn unsupported(mode: DeliveryMode) -> Self {
        Self::UnsupportedMode(json!(mode))
    }

    pub fn to_rpc(&self, dialect: Dialect) -> RpcError {
        let code = |draft, final_code| match dialect {
            Dialect::Draft => draft,
            Dialect::Final => final_code,
        };
        let (code, data) = match self {
            Self::InvalidParams { field, .. } => {
                (RpcError::INVALID_PARAMS, json!({ "field": field }))
            }
            Self::CallbackRefused { reason, .. } => (
                RpcError::INVALID_PARAMS,
                json!({ "field": "delivery.url", "reason": reason }),
            ),
            Self::DeliveryRefused(_) => (
                RpcError::INVALID_PARAMS,
                json!({ "field": "delivery", "reason": "refused" }),
            ),
            Self::UnsafeEgress => (
                RpcError::INVALID_PARAMS,
                json!({ "field": "delivery", "reason": "egress_not_filtered" }),
            ),
            Self::NotFound { kind } => (code(-32011, -32023), json!({ "kind": kind })),
            Self::UnknownEvent { .. } => (code(-32011, -32023), json!({ "kind": "event" })),
            Self::Forbidden { reason } => (code(-32012, -32024), json!({ "reason": reason })),
            Self::LimitReached { limit, max: None } => {
                (code(-32013, -32025), json!({ "limit": limit }))
            }
            Self::LimitReached {
                limit,
                max: Some(max),
            } => (code(-32013, -32025), json!({ "limit": limit, "max": max })),
            Self::RateLimited { limit, retry_after } => {
                let retry_after = millis(*retry_after).max(1);
                (
                    code(-32013, -32025),
                    json!({ "limit": limit, "retryAfterMs": retry_after }),
                )
            }
            Self::UnsupportedMode(mode) => (
                code(-32014, -32026),
                json!({ "feature": "deliveryMode", "value": mode }),
            ),
            Self::SchemaChanged { feature } => (
                code(-32014, -32026),
                json!({ "feature": feature, "reason": "schema_changed" }),
            ),
            Self::Callback(reason) => (code(-32015, -32027), json!({ "reason": reason })),
            Self::Unavailable(_) => (RpcError::INTERNAL, json!({ "retryable": true })),
        };
        RpcError {
            code,
            message: self.to_string(),
            data: Some(data),
        }
    }
}

impl RpcError {
    pub const PARSE: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    pub const INTERNAL: i32 = -32603;
    pub const HEADER_MISMATCH: i32 = -32020;
    pub const UNSUPPORTED_VERSION: i32 = -32022;

    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            data: None,
        }
    }
}

impl CallbackFailure {
    pub fn of_status(status: u16) -> Self {
        match status {
            400..500 => Self::Http4xx,
            500.. => Self::Http5xx,
            _ => Self::ChallengeFailed,
        }
    }
}
