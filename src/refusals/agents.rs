//! An error that an agent got, in words for an operator.

use url::Url;

use super::{Asked, Refused};
use crate::protocol::{CallbackFailure, EventsError};

impl Refused {
    /// Of `callback` only the origin is shown, since its path and query may be secrets.
    pub fn of_error(kind: Asked, error: &EventsError, callback: Option<&Url>) -> Self {
        let callback = callback.map_or("its callback".into(), |url| {
            url.origin().ascii_serialization()
        });
        let (cause, reason) = match error {
            EventsError::InvalidParams { field, problem } => (
                "invalid_params",
                format!("{field}: {}", without_value(problem)),
            ),
            EventsError::CallbackRefused { problem, .. } => {
                ("callback_refused", format!("{callback}: {problem}"))
            }
            // Outpost's words may quote the callback. The log has them.
            EventsError::DeliveryRefused(_) => {
                ("delivery_refused", "Outpost refused its destination".into())
            }
            EventsError::UnsafeEgress => (
                "egress_not_filtered",
                "Outpost takes destinations on private addresses".into(),
            ),
            EventsError::NotFound { kind } => ("unknown_type", format!("there is no such {kind}")),
            EventsError::UnknownEvent { .. } => ("unknown_type", "there is no such event".into()),
            EventsError::Forbidden { reason } => ("forbidden", reason.clone()),
            EventsError::LimitReached { limit, .. } => {
                ("limit_reached", format!("it has as many {limit} as it may"))
            }
            EventsError::RateLimited { limit, .. } => {
                ("limit_reached", format!("too many {limit} within a minute"))
            }
            EventsError::UnsupportedMode(_) => {
                ("unsupported", "this delivery mode is not offered".into())
            }
            EventsError::SchemaChanged { feature } => {
                ("unsupported", format!("its {feature} has changed"))
            }
            EventsError::Callback(failure) => (
                "callback_failed",
                format!("{callback} {}", in_words(*failure)),
            ),
            EventsError::Unavailable(what) => ("unavailable", format!("{what} was unavailable")),
        };
        Self {
            own_remedy: match error {
                EventsError::InvalidParams { field, .. } => remedy_for(field),
                _ => None,
            },
            ..Self::new(kind, cause, reason)
        }
    }
}

fn remedy_for(field: &str) -> Option<&'static str> {
    match field {
        _ if field.starts_with("arguments") => None,
        "delivery.secret" => {
            Some("The agent must send whsec_ and then 24 to 64 random bytes in base64.")
        }
        "delivery.url" => Some("The agent must send its callback as a whole https URL."),
        "cursor" | "before" => Some("The agent must send a cursor as it got it, or none."),
        _ => Some("The agent's client must correct this parameter."),
    }
}

/// A parser quotes the value that it did not expect, which may be a secret in the wrong place.
fn without_value(problem: &str) -> String {
    match problem.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None => problem.into(),
    }
}

fn in_words(failure: CallbackFailure) -> &'static str {
    match failure {
        CallbackFailure::ConnectionRefused => "refused the connection",
        CallbackFailure::Timeout => "did not answer the challenge in time",
        CallbackFailure::TlsError => "has a certificate that we cannot trust",
        CallbackFailure::Http4xx => "answered the challenge with a 4xx",
        CallbackFailure::Http5xx => "answered the challenge with a 5xx",
        CallbackFailure::ChallengeFailed => "did not echo the challenge",
    }
}
