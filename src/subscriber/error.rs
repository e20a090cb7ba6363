//! What can go wrong in a call, in words, and whether to try again.

use std::{fmt, time::Duration};

use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("the token has a character that an HTTP header cannot hold")]
    MalformedToken,
    #[error("the connection to the server failed: {0}")]
    Connection(String),
    #[error("the server wants a valid token (HTTP 401)")]
    Unauthorized,
    #[error("the server answered HTTP {status}")]
    Http {
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    #[error("the server's reply is not valid MCP: {0}")]
    Malformed(String),
    #[error("the server does not offer MCP Events on protocol revision {0}")]
    NoEvents(String),
    #[error("{0}")]
    Rpc(RpcError),
    #[error("the server ended the subscription: {0}")]
    Terminated(RpcError),
}

impl ClientError {
    /// The kind of JSON-RPC error that the call was answered with, if it was.
    pub fn kind(&self) -> Option<ErrorKind> {
        match self {
            Self::Rpc(error) => error.kind(),
            _ => None,
        }
    }

    /// How long the server asked us to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Http { retry_after, .. } => *retry_after,
            Self::Rpc(error) => error.data["retryAfterMs"]
                .as_u64()
                .map(Duration::from_millis),
            _ => None,
        }
    }

    /// Whether a call that has worked before may work again, unchanged.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Connection(_) | Self::Malformed(_) => true,
            // Proxies and tunnels answer 404 while the server behind them is away.
            Self::Http { status, .. } => {
                status.is_server_error() || matches!(status.as_u16(), 404 | 408 | 425 | 429)
            }
            Self::Rpc(error) => matches!(
                error.kind(),
                None | Some(
                    ErrorKind::Internal
                        | ErrorKind::ResourceExhausted
                        | ErrorKind::CallbackEndpoint
                )
            ),
            Self::MalformedToken | Self::Unauthorized | Self::NoEvents(_) | Self::Terminated(_) => {
                false
            }
        }
    }

    /// Keeps the root cause alone: the outer errors repeat the URL, which may hold a secret.
    pub(super) fn connection(error: impl Into<anyhow::Error>) -> Self {
        Self::Connection(error.into().root_cause().to_string())
    }
}

impl From<reqwest::Error> for ClientError {
    fn from(error: reqwest::Error) -> Self {
        Self::connection(error.without_url())
    }
}

impl From<serde_json::Error> for ClientError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// A JSON-RPC error, as a reply or as the reason in `terminated`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct RpcError {
    pub code: i64,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub data: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ErrorKind {
    #[error("not found")]
    NotFound,
    #[error("forbidden")]
    Forbidden,
    #[error("a limit was reached")]
    ResourceExhausted,
    #[error("not supported")]
    Unsupported,
    #[error("the callback failed")]
    CallbackEndpoint,
    #[error("the headers do not match the request")]
    HeaderMismatch,
    #[error("invalid request")]
    InvalidRequest,
    #[error("no such method")]
    MethodNotFound,
    #[error("invalid parameters")]
    InvalidParams,
    #[error("the server failed")]
    Internal,
}

impl RpcError {
    /// Where there are two codes, the draft's comes first and the specification's second.
    pub fn kind(&self) -> Option<ErrorKind> {
        Some(match self.code {
            -32011 | -32023 => ErrorKind::NotFound,
            -32012 | -32024 => ErrorKind::Forbidden,
            -32013 | -32025 => ErrorKind::ResourceExhausted,
            -32014 | -32026 => ErrorKind::Unsupported,
            -32015 | -32027 => ErrorKind::CallbackEndpoint,
            -32020 => ErrorKind::HeaderMismatch,
            -32600 => ErrorKind::InvalidRequest,
            -32601 => ErrorKind::MethodNotFound,
            -32602 => ErrorKind::InvalidParams,
            -32603 => ErrorKind::Internal,
            _ => return None,
        })
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Some(kind) => write!(f, "{kind} ({}): {}", self.code, self.message)?,
            None => write!(f, "error {}: {}", self.code, self.message)?,
        }
        if !self.data.is_null() {
            write!(f, " {}", self.data)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rpc(code: i64, data: Value) -> ClientError {
        let message = "no".into();
        ClientError::Rpc(RpcError {
            code,
            message,
            data,
        })
    }

    #[test]
    fn both_dialects_get_the_same_words() {
        for (draft, last, words) in [
            (-32011, -32023, "not found"),
            (-32012, -32024, "forbidden"),
            (-32013, -32025, "a limit was reached"),
            (-32014, -32026, "not supported"),
            (-32015, -32027, "the callback failed"),
        ] {
            for code in [draft, last] {
                let shown = rpc(code, json!({"a": 1})).to_string();
                assert_eq!(shown, format!(r#"{words} ({code}): no {{"a":1}}"#));
            }
        }
    }

    #[test]
    fn a_refusal_is_final_and_a_limit_is_not() {
        assert!(!rpc(-32012, Value::Null).is_transient());
        assert!(!rpc(-32602, Value::Null).is_transient());
        let limit = rpc(-32025, json!({"retryAfterMs": 1500}));
        assert!(limit.is_transient());
        assert_eq!(limit.retry_after(), Some(Duration::from_millis(1500)));
    }
}
