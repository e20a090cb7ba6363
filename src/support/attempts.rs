//! What Outpost tried for one subscription.

use std::cmp::Reverse;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::SupportError;
use super::lives::lives_of;
use crate::clock::Timestamp;
use crate::outpost::{Attempt, Priority};
use crate::services::Services;
use crate::store::{Callback, Webhook, WebhookState};

/// Each costs a request to Outpost.
const MOST_DESTINATIONS: usize = 5;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AttemptList {
    pub attempts: Vec<AttemptView>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AttemptView {
    /// Outpost's id of the event, which the dashboard shows too.
    pub webhook_id: String,
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
    pub number: usize,
    pub succeeded: bool,
    /// The callback's HTTP status, or a word for a network failure.
    pub code: String,
}

/// Newest first.
pub async fn latest(
    services: &Services,
    id: &str,
    limit: usize,
) -> Result<AttemptList, SupportError> {
    let (newest, earlier) = lives_of(services, id).await?;
    let lives = [&newest].into_iter().chain(&earlier);
    let destinations: IndexSet<_> = lives.map(|life| &life.destination_id).collect();
    let (outpost, mut attempts) = (services.outpost.at(Priority::Subscribe), Vec::new());
    for destination in destinations.into_iter().take(MOST_DESTINATIONS) {
        attempts.extend(
            outpost
                .latest_attempts(&newest.tenant, destination, limit)
                .await?,
        );
    }
    attempts.sort_by_key(|attempt| Reverse((attempt.time, attempt.attempt_number)));
    Ok(AttemptList {
        attempts: attempts.iter().take(limit).map(AttemptView::from).collect(),
    })
}

impl AttemptView {
    pub fn last_of(webhook: &Webhook) -> Option<Self> {
        let last = webhook.last_attempt.clone()?;
        Some(Self {
            webhook_id: webhook.key.id.clone(),
            time: last.at,
            number: webhook.attempts,
            succeeded: webhook.state == WebhookState::Delivered,
            code: last.code,
        })
    }

    pub fn last_at(callback: &Callback) -> Option<Self> {
        let last = callback.last_attempt.clone()?;
        Some(Self {
            webhook_id: last.webhook_id,
            time: last.answered.at,
            number: last.number,
            succeeded: callback.failing_since.is_none(),
            code: last.answered.code,
        })
    }
}

impl From<&Attempt> for AttemptView {
    fn from(attempt: &Attempt) -> Self {
        Self {
            webhook_id: attempt.event_id.clone(),
            time: attempt.time,
            number: attempt.attempt_number,
            succeeded: attempt.succeeded(),
            code: attempt.code.clone(),
        }
    }
}
