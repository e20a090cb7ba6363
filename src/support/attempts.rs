//! What Outpost tried for one subscription.

use std::cmp::Reverse;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::SupportError;
use super::lives::lives_from;
use crate::clock::Timestamp;
use crate::outpost::{Attempt, Priority};
use crate::protocol::{Position, ids};
use crate::services::Services;
use crate::store::{Callback, LedgerStore, Span, StoreError, Subscription, Webhook, WebhookState};

/// Each costs a request to Outpost.
const MAX_LIVES: usize = 5;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AttemptList {
    pub attempts: Vec<AttemptView>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AttemptView {
    /// Outpost's id of the event, which the dashboard shows too.
    pub webhook_id: String,
    /// In a list of attempts, the publisher's id of the event, while the ledger has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_id: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
    pub number: usize,
    pub succeeded: bool,
    /// The callback's HTTP status, or a word for a network failure.
    pub code: String,
}

/// Newest first, of `life` or else its newest, and of the lives before that.
pub async fn latest(
    services: &Services,
    id: &str,
    life: Option<&str>,
    limit: usize,
) -> Result<AttemptList, SupportError> {
    let (shown, earlier) = lives_from(services, id, life).await?;
    let lives = Vec::from_iter([&shown].into_iter().chain(&earlier).take(MAX_LIVES));
    let destinations: IndexSet<_> = lives.iter().map(|life| &life.destination_id).collect();
    let (outpost, mut attempts) = (services.outpost.at(Priority::Subscribe), Vec::new());
    for destination in destinations {
        attempts.extend(
            outpost
                .latest_attempts(&shown.tenant, destination, limit)
                .await?,
        );
    }
    attempts.sort_by_key(|attempt| Reverse((attempt.time, attempt.attempt_number)));
    let mut attempts = Vec::from_iter(attempts.iter().take(limit).map(AttemptView::from));
    let mut through = Position::MAX;
    for row in lives {
        name_events(&services.store.ledger, row, through, &mut attempts).await?;
        through = row.start_position;
    }
    Ok(AttemptList { attempts })
}

async fn name_events(
    store: &LedgerStore,
    row: &Subscription,
    through: Position,
    attempts: &mut [AttemptView],
) -> Result<(), StoreError> {
    let unnamed = attempts
        .iter()
        .filter(|one| one.event_id.is_none() && !ids::is_notice_or_test(&one.webhook_id));
    let webhook_ids: IndexSet<&str> = unnamed.map(|one| &*one.webhook_id).collect();
    if webhook_ids.is_empty() {
        return Ok(());
    }
    // An operator can resend an event from before the subscription began.
    let has_resend = webhook_ids.iter().any(|id| ids::is_resend(id));
    let after = if has_resend {
        Position::START
    } else {
        row.floor_position
    };
    for (webhook_id, event_id) in store
        .events_sent_as(
            row.life,
            Span { after, through },
            &Vec::from_iter(webhook_ids),
        )
        .await?
    {
        for attempt in attempts
            .iter_mut()
            .filter(|one| one.webhook_id == webhook_id)
        {
            attempt.event_id = Some(event_id.clone());
        }
    }
    Ok(())
}

impl AttemptView {
    pub fn last_of(webhook: &Webhook) -> Option<Self> {
        let last = webhook.last_attempt.clone()?;
        Some(Self {
            webhook_id: webhook.key.id.clone(),
            event_id: None,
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
            event_id: None,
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
            event_id: None,
            time: attempt.time,
            number: attempt.attempt_number,
            succeeded: attempt.succeeded(),
            code: attempt.code.clone(),
        }
    }
}
