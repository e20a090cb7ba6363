//! The one place where errors become HTTP: problem documents, as in RFC 9457.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::BodyError;
use crate::ingest::{Cause, Failure, Position, Refusal};
pub use crate::protocol::json::pointer_to;
use crate::store::StoreError;
use crate::support::SupportError;

pub const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    title: &'static str,
    status: u16,
    detail: String,
    /// The field at fault, as a JSON Pointer into the request. In a batch it starts with the event's index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pointer: Option<String>,
    /// The line at fault, in JSON Lines or where the body is not JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            title,
            status: status.as_u16(),
            detail: detail.into(),
            pointer: None,
            line: None,
        }
    }

    pub fn invalid(pointer: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail).at(pointer)
    }

    pub fn detail(&self) -> &str {
        &self.detail
    }

    pub fn not_json(error: &serde_json::Error) -> Self {
        Refusal::not_json(error).into()
    }

    pub fn at(self, pointer: impl Into<String>) -> Self {
        Self {
            pointer: Some(pointer.into()),
            ..self
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let hint = match status {
            StatusCode::UNAUTHORIZED => Some(("www-authenticate", "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some(("retry-after", "1")),
            _ => None,
        };
        (
            status,
            [("content-type", MEDIA_TYPE)],
            AppendHeaders(hint),
            Json(self),
        )
            .into_response()
    }
}

impl From<BodyError> for Problem {
    fn from(error: BodyError) -> Self {
        Self::new(error.status(), error.to_string())
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.cause {
            Cause::Malformed => StatusCode::BAD_REQUEST,
            Cause::UnknownType | Cause::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            Cause::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Cause::Conflict => StatusCode::CONFLICT,
            Cause::CatalogChanged => StatusCode::SERVICE_UNAVAILABLE,
        };
        let Position { index, line } = refusal.position;
        let pointer = match index {
            Some(index) => Some(format!("/{index}{}", refusal.pointer.unwrap_or_default())),
            None => refusal.pointer,
        };
        Self {
            pointer,
            line,
            ..Self::new(status, refusal.detail)
        }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(refusal) => refusal.into(),
            Failure::Store(error) => error.into(),
            Failure::Interrupted(error) => error.into(),
        }
    }
}

impl From<SupportError> for Problem {
    fn from(error: SupportError) -> Self {
        match error {
            SupportError::Refused(refusal) => refusal.into(),
            SupportError::Store(error) => error.into(),
            other => Self::new(other.status(), other.to_string()),
        }
    }
}

impl From<QueryRejection> for Problem {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "a request failed in the store");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}
