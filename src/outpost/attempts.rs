//! Outpost's log of delivery attempts. It runs up to ten seconds late.

use reqwest::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{OutpostError, Requests};
use crate::clock::Timestamp;
use crate::protocol::CallbackFailure;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    #[serde(default)]
    pub tenant_id: String,
    pub event_id: String,
    pub destination_id: String,
    pub status: String,
    /// An HTTP status, or one of an open set of words for a network failure.
    #[serde(default)]
    pub code: String,
    pub time: Timestamp,
    pub attempt_number: usize,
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

impl Attempt {
    pub fn succeeded(&self) -> bool {
        self.status == "success"
    }

    /// Whether a later attempt could fare better. A code that is no status is a network failure.
    pub fn may_pass(&self) -> bool {
        matches!(
            self.code.parse::<u16>(),
            Ok(408 | 425 | 429 | 500..) | Err(_)
        )
    }

    /// In the specification's categories, since clients refuse any other.
    pub fn failure(&self) -> Option<CallbackFailure> {
        (!self.succeeded()).then(|| match (self.code.as_str(), self.code.parse()) {
            (_, Ok(500..)) => CallbackFailure::Http5xx,
            (_, Ok(0_u16..500)) => CallbackFailure::Http4xx,
            ("timeout", _) => CallbackFailure::Timeout,
            ("tls_error", _) => CallbackFailure::TlsError,
            _ => CallbackFailure::ConnectionRefused,
        })
    }
}

impl Requests<'_> {
    /// One page of the whole project's failures, and the cursor of the next. Oldest first, because
    /// Outpost's cursors skip rows in the other direction. In this one they only repeat some.
    pub async fn failed_attempts(
        self,
        since: Timestamp,
        cursor: Option<&str>,
    ) -> Result<(Vec<Attempt>, Option<String>), OutpostError> {
        let mut url = self.url(&["attempts"]);
        url.query_pairs_mut()
            .extend_pairs([("status", "failed"), ("dir", "asc"), ("limit", "1000")])
            .append_pair("time[gte]", &since.to_whole_seconds())
            .extend_pairs(cursor.map(|cursor| ("next", cursor)));
        let page: AttemptPage = self.get("list_attempts", url).await?;
        let next = page.pagination.and_then(|pagination| pagination.next);
        Ok((
            page.models.unwrap_or_default(),
            next.filter(|next| !next.is_empty() && Some(next.as_str()) != cursor),
        ))
    }

    /// One more attempt, with the same bytes and `webhook-id`.
    pub async fn retry(self, event_id: &str, destination_id: &str) -> Result<(), OutpostError> {
        let body = json!({ "event_id": event_id, "destination_id": destination_id });
        self.send::<IgnoredAny>("retry", Method::POST, self.url(&["retry"]), &body)
            .await
            .map(drop)
    }

    /// Newest first.
    pub async fn latest_attempts(
        self,
        tenant: &str,
        destination_id: &str,
        limit: usize,
    ) -> Result<Vec<Attempt>, OutpostError> {
        self.attempts_by(tenant, ("destination_id", destination_id), limit)
            .await
    }

    /// Those of one publish, to any destination.
    pub async fn attempts_of_event(
        self,
        tenant: &str,
        event_id: &str,
    ) -> Result<Vec<Attempt>, OutpostError> {
        self.attempts_by(tenant, ("event_id", event_id), 1000).await
    }

    async fn attempts_by(
        self,
        tenant: &str,
        (key, value): (&str, &str),
        limit: usize,
    ) -> Result<Vec<Attempt>, OutpostError> {
        let mut url = self.url(&["attempts"]);
        url.query_pairs_mut()
            .append_pair("tenant_id", tenant)
            .append_pair(key, value)
            .append_pair("limit", &limit.to_string());
        let page: AttemptPage = self.get("list_attempts", url).await?;
        Ok(page.models.unwrap_or_default())
    }
}
