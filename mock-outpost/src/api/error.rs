use std::io;

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

pub enum ApiError {
    /// As little of a body as Outpost ever gives with this status.
    Status(StatusCode),
    Described {
        status: StatusCode,
        message: String,
        data: Option<Value>,
    },
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self::Described {
            status,
            message: message.into(),
            data: None,
        }
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("{what} not found"))
    }

    pub fn bad_request(message: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn unprocessable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub fn invalid(problem: impl Into<String>) -> Self {
        Self::unprocessable("validation error").with_data(json!([problem.into()]))
    }

    pub fn with_data(mut self, details: Value) -> Self {
        if let Self::Described { data, .. } = &mut self {
            *data = Some(details);
        }
        self
    }
}

/// Outpost takes an empty string for a missing one.
pub fn required(field: &str, value: Option<String>) -> Result<String, ApiError> {
    value
        .filter(|value| !value.is_empty())
        .ok_or_else(|| ApiError::invalid(format!("{field} is required")))
}

impl From<serde_json::Error> for ApiError {
    fn from(_: serde_json::Error) -> Self {
        Self::unprocessable("invalid JSON")
    }
}

impl From<io::Error> for ApiError {
    fn from(error: io::Error) -> Self {
        tracing::error!(%error, "cannot write the data file");
        Self::Status(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        match self {
            Self::Status(status @ (StatusCode::UNAUTHORIZED | StatusCode::CONFLICT)) => {
                status.into_response()
            }
            Self::Status(status @ StatusCode::NOT_FOUND) => {
                (status, "404 page not found").into_response()
            }
            Self::Status(status) => {
                let reason = status.canonical_reason().unwrap_or("error");
                Self::new(status, reason.to_lowercase()).into_response()
            }
            Self::Described {
                status,
                message,
                data,
            } => {
                let mut body = json!({"status": status.as_u16(), "message": message});
                if let Some(data) = data {
                    body["data"] = data;
                }
                (status, Json(body)).into_response()
            }
        }
    }
}
