//! Outpost's log of delivery attempts. It runs up to ten seconds late.

use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Operation, OutpostError, Requests};
use crate::clock::Timestamp;
use crate::protocol::{CallbackFailure, Tenant};

/// They fit a request line of 8 KiB.
pub const IDS_PER_LOOKUP: usize = 100;

/// Ordered by publish, destination and time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Attempt {
    pub event_id: String,
    pub destination_id: String,
    pub time: Timestamp,
    pub attempt_number: usize,
    pub status: String,
    /// An HTTP status, or one of an open set of words for a network failure.
    #[serde(default)]
    pub code: String,
    /// It was asked for through `/retry`.
    #[serde(default)]
    pub manual: bool,
}

#[derive(Deserialize)]
struct AttemptPage {
    models: Option<Vec<Attempt>>,
    pagination: Option<Pagination>,
}

#[derive(Deserialize)]
struct Pagination {
    next: Option<String>,
}

/// Whether an attempt after one with this code could fare better. A code that is no status is a network failure.
pub fn is_retryable(code: &str) -> bool {
    matches!(code.parse::<u16>(), Ok(408 | 425 | 429 | 500..) | Err(_))
}

/// A failed attempt's code in the specification's categories, since clients refuse any other.
pub fn failure_category(code: &str) -> CallbackFailure {
    match (code, code.parse()) {
        (_, Ok(500..)) => CallbackFailure::Http5xx,
        (_, Ok(0_u16..500)) => CallbackFailure::Http4xx,
        ("timeout", _) => CallbackFailure::Timeout,
        ("tls_error", _) => CallbackFailure::TlsError,
        _ => CallbackFailure::ConnectionRefused,
    }
}

impl Attempt {
    pub fn succeeded(&self) -> bool {
        self.status == "success"
    }
}

impl Requests<'_> {
    /// Every attempt of up to `IDS_PER_LOOKUP` publishes, sorted and each once.
    pub async fn attempts_of(self, event_ids: &[&str]) -> Result<Vec<Attempt>, OutpostError> {
        let (mut attempts, mut cursor) = (Vec::new(), None);
        loop {
            let mut url = self.url(&["attempts"]);
            // Oldest first, because Outpost's cursors skip rows in the other direction. In this one they only repeat some.
            url.query_pairs_mut()
                .extend_pairs([("dir", "asc"), ("limit", "1000")])
                .extend_pairs(event_ids.iter().map(|id| ("event_id", id)))
                .extend_pairs(cursor.as_ref().map(|cursor| ("next", cursor)));
            let page: AttemptPage = self.get(Operation::ListAttempts, url).await?;
            attempts.extend(page.models.unwrap_or_default());
            match page.pagination.and_then(|pagination| pagination.next) {
                Some(next) if Some(&next) == cursor.as_ref() => {
                    let endless = "its pages of attempts do not end";
                    return Err(OutpostError::Unreachable(endless.into()));
                }
                Some(next) if !next.is_empty() => cursor = Some(next),
                _ => break,
            }
        }
        attempts.sort_unstable();
        attempts.dedup();
        Ok(attempts)
    }

    /// Newest first.
    pub async fn latest_attempts(
        self,
        tenant: &Tenant,
        destination_id: &str,
        limit: usize,
    ) -> Result<Vec<Attempt>, OutpostError> {
        let mut url = self.url(&["attempts"]);
        url.query_pairs_mut()
            .extend_pairs([
                ("tenant_id", tenant.as_str()),
                ("destination_id", destination_id),
            ])
            .append_pair("limit", &limit.to_string());
        let page: AttemptPage = self.get(Operation::ListAttempts, url).await?;
        Ok(page.models.unwrap_or_default())
    }

    /// One more attempt, with the same bytes and `webhook-id`.
    pub async fn retry(self, event_id: &str, destination_id: &str) -> Result<(), OutpostError> {
        let body = json!({ "event_id": event_id, "destination_id": destination_id });
        self.send::<IgnoredAny>(Operation::Retry, Method::POST, self.url(&["retry"]), &body)
            .await
            .map(drop)
    }
}
