//! How a subscription is doing, by the ledger.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::attempts::AttemptView;
use crate::clock::Timestamp;
use crate::services::Services;
use crate::store::{Reason, Stage, StoreError, Subscription, Trouble};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Active,
    /// Its callback refused the last attempt.
    Failing,
    /// Events wait for it, in our log or parked.
    Behind,
    /// Outpost has disabled or lost its destination.
    Suspended,
    Ended,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Health {
    /// Why it is in its state, in a sentence.
    pub detail: String,
    /// Deliveries that have failed, and are not known to have arrived since.
    pub failed: usize,
    pub parked: usize,
    pub given_up: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_attempt: Option<AttemptView>,
}

pub async fn of_each(
    services: &Services,
    rows: &[Subscription],
) -> Result<Vec<(State, Health)>, StoreError> {
    let (store, now) = (&services.store, services.clock.now());
    let troubles = store.troubles_of(rows).await?;
    let callbacks = store
        .callbacks(&Vec::from_iter(rows.iter().map(|row| row.life)))
        .await?;
    let mut callbacks = callbacks.iter().peekable();
    let each = rows.iter().zip(troubles).map(|(row, trouble)| {
        let last_attempt = callbacks
            .next_if(|one| one.life == row.life)
            .and_then(AttemptView::last_at);
        let (state, detail) = judge(row, &trouble, last_attempt.as_ref(), now);
        let health = Health {
            failed: trouble.failed,
            parked: trouble.parked,
            given_up: trouble.given_up,
            detail,
            last_attempt,
        };
        (state, health)
    });
    Ok(each.collect())
}

fn judge(
    row: &Subscription,
    trouble: &Trouble,
    last: Option<&AttemptView>,
    now: Timestamp,
) -> (State, String) {
    if let Some((_, reason)) = row.ending(now) {
        return (State::Ended, why_ended(reason).into());
    }
    let (state, detail) = match (last, trouble.behind) {
        _ if row.stage == Stage::Suspended => (State::Suspended, Reason::Suspended.sentence()),
        (Some(last), _) if !last.succeeded => {
            return (
                State::Failing,
                format!("its last attempt failed with {}", last.code),
            );
        }
        (_, Some(reason @ Reason::ReceiverDown)) => (State::Failing, reason.sentence()),
        (_, Some(reason)) => (State::Behind, reason.sentence()),
        _ if trouble.parked > 0 => (
            State::Behind,
            "Outpost would not take some of its events, which are parked",
        ),
        _ if trouble.failed > 0 => (
            State::Active,
            "its callback is back, and earlier failures are being tried again",
        ),
        _ => (State::Active, "nothing is known to be wrong"),
    };
    (state, detail.into())
}

fn why_ended(reason: &str) -> &str {
    match reason {
        Subscription::LAPSED => "it lapsed, since the agent did not refresh it in time",
        "unsubscribed" => "the agent unsubscribed",
        "revoked" => "it was revoked",
        "never confirmed" => "Outpost never confirmed its destination",
        "refused on refresh" => "its refresh was refused",
        sentence => sentence,
    }
}
