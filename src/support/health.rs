//! How a subscription is doing, by the ledger.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::attempts::AttemptView;
use super::status::RelayStatus;
use crate::catalog::Catalog;
use crate::clock::Timestamp;
use crate::destinations::Route;
use crate::feed::newest_match;
use crate::services::Services;
use crate::store::{Reason, Span, Stage, Store, StoreError, Subscription, Trouble};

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

impl Health {
    /// Such as "2 parked, 1 given up". Empty where all are 0.
    pub fn counts(&self) -> String {
        let counts = [
            (self.failed, "failed"),
            (self.parked, "parked"),
            (self.given_up, "given up"),
        ];
        let some = counts.iter().filter(|(count, _)| *count > 0);
        Vec::from_iter(some.map(|(count, what)| format!("{count} {what}"))).join(", ")
    }
}

pub async fn of_each(
    services: &Services,
    rows: &[Subscription],
    catalog: &Catalog,
) -> Result<Vec<(State, Health)>, StoreError> {
    let (store, now) = (&services.store, services.clock.now());
    let (relay, troubles) = (
        RelayStatus::read(services).await?,
        store.listing.troubles_of(rows).await?,
    );
    let lives = Vec::from_iter(rows.iter().map(|row| row.life));
    let mut callbacks = store.ledger.callbacks(&lives).await?.into_iter().peekable();
    let mut healths = Vec::new();
    for (row, trouble) in rows.iter().zip(troubles) {
        let callback = callbacks.next_if(|one| one.life == row.life);
        let last_attempt = callback.as_ref().and_then(AttemptView::last_at);
        let (mut state, mut detail) = judge(row, &trouble, last_attempt.as_ref(), now);
        if let (State::Active, Some(obstacle)) = (state, relay.obstacle()) {
            (state, detail) = match has_event_waiting(store, row, catalog, &relay).await? {
                true => (
                    State::Behind,
                    format!("events wait for it in our log. {obstacle}"),
                ),
                false => (
                    State::Active,
                    format!("no event was found to wait for it. {obstacle}"),
                ),
            };
        }
        let health = Health {
            failed: trouble.failed,
            parked: trouble.parked,
            given_up: trouble.given_up,
            detail,
            last_attempt,
        };
        healths.push((state, health));
    }
    Ok(healths)
}

async fn has_event_waiting(
    store: &Store,
    row: &Subscription,
    catalog: &Catalog,
    relay: &RelayStatus,
) -> Result<bool, StoreError> {
    let span = Span {
        after: relay.position.max(row.start_position),
        through: store.log.recent_head().await?.newest.position,
    };
    Ok(match Route::of(row, catalog).selection {
        Some(selection) => newest_match(&store.log, (&row.name, &selection), span)
            .await?
            .is_some(),
        None => false,
    })
}

fn judge(
    row: &Subscription,
    trouble: &Trouble,
    last: Option<&AttemptView>,
    now: Timestamp,
) -> (State, String) {
    if let Some((_, reason)) = row.ending(now) {
        return (State::Ended, reason.sentence());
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
            "its last attempt succeeded, and earlier failures are being tried again",
        ),
        _ => (State::Active, "nothing is known to be wrong"),
    };
    (state, detail.into())
}
