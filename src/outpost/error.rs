use std::time::Duration;

use reqwest::StatusCode;
use serde::Deserialize;

const MESSAGE_CHARS: usize = 200;

#[derive(Clone, Debug, thiserror::Error)]
pub enum OutpostError {
    #[error("Outpost cannot be reached: {0}")]
    Unreachable(String),
    #[error("Outpost did not answer in time")]
    TimedOut,
    #[error("Outpost refuses our key; check outpost.api_key")]
    Unauthorized,
    #[error("Outpost's request limit is used up for {} s", .0.as_secs())]
    Throttled(Duration),
    #[error("Outpost answered 404; check that outpost.url ends in its API's base path")]
    NotFound,
    /// It may or may not have acted.
    #[error("Outpost failed with {status}: {message}")]
    Failed { status: u16, message: String },
    /// It did not act, and the same request would be refused again.
    #[error("Outpost answered {status}: {message}")]
    Refused { status: u16, message: String },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    message: String,
    data: Vec<String>,
}

impl OutpostError {
    pub(super) fn of_reply(status: StatusCode, body: &[u8]) -> Self {
        let ErrorBody { message, data } = serde_json::from_slice(body).unwrap_or_default();
        let message = std::iter::once(message)
            .chain(data)
            .collect::<Vec<_>>()
            .join(": ");
        let message = message
            .chars()
            .filter(|c| !c.is_control())
            .take(MESSAGE_CHARS)
            .collect();
        match status.as_u16() {
            401 | 403 => Self::Unauthorized,
            404 => Self::NotFound,
            300..=399 | 408 | 502..=504 => Self::Unreachable(format!("it answered {status}")),
            status @ (409 | 500..) => Self::Failed { status, message },
            status => Self::Refused { status, message },
        }
    }

    /// A publish that Outpost took for nobody. A fault in its Redis looks like this.
    pub fn unmatched() -> Self {
        Self::Failed {
            status: 202,
            message: "the publish matched no destination".into(),
        }
    }

    /// Whether any other request would fare the same, so that the only thing to do is wait.
    pub fn is_outage(&self) -> bool {
        !matches!(self, Self::Failed { .. } | Self::Refused { .. })
    }

    /// A short name, from a closed set, for metrics.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "unreachable",
            Self::TimedOut => "timeout",
            Self::Unauthorized => "unauthorized",
            Self::Throttled(_) => "throttled",
            Self::NotFound => "not_found",
            Self::Failed { .. } => "failed",
            Self::Refused { .. } => "refused",
        }
    }
}

impl From<reqwest::Error> for OutpostError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::TimedOut;
        }
        Self::Unreachable(
            anyhow::Error::from(error.without_url())
                .root_cause()
                .to_string(),
        )
    }
}
