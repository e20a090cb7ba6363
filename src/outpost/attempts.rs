//! Outpost's log of delivery attempts. It runs up to ten seconds late.

use serde::{Deserialize, Serialize};

use super::{OutpostError, Requests};
use crate::clock::Timestamp;
use crate::protocol::CallbackFailure;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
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
}

impl Attempt {
    pub fn succeeded(&self) -> bool {
        self.status == "success"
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
    /// Newest first.
    pub async fn latest_attempts(
        self,
        tenant: &str,
        destination_id: &str,
        limit: usize,
    ) -> Result<Vec<Attempt>, OutpostError> {
        let mut url = self.url(&["attempts"]);
        url.query_pairs_mut()
            .append_pair("tenant_id", tenant)
            .append_pair("destination_id", destination_id)
            .append_pair("limit", &limit.to_string());
        let page: AttemptPage = self.get("list_attempts", url).await?;
        Ok(page.models.unwrap_or_default())
    }
}
