//! The record of what was given up. Each loss makes a subscriber who can be told owed a `gap`.

use serde::{Deserialize, Serialize};

use super::gaps;
use crate::clock::Timestamp;
use crate::metrics::Metrics;
use crate::protocol::{Position, Tenant};
use crate::store::columns::{Columns, columns, select, sql};
use crate::store::row::{Word, params};
use crate::store::transaction::Transaction;
use crate::store::{JobStore, Lane, Result};

/// The events from `first` to `last` that one lane was owed.
#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    pub lane: Lane,
    pub first: Position,
    pub last: Position,
    pub events: usize,
    pub cause: LossCause,
    /// It goes on with a run of skipped events, and so is owed no `gap` of its own.
    pub is_told: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LossCause {
    /// Outpost did not take it within `store.retention`.
    Parked,
    Discarded,
    /// Retention overtook its lane.
    Overtaken,
    /// The callback refused it for good, or for a hundred retry windows while it accepted others.
    Rejected,
    /// The callback did not accept it within `store.retention`.
    Missed,
    /// Outpost took it, and logged no attempt within `store.retention`.
    Unconfirmed,
    /// The grant ran out first.
    Lapsed,
    /// A derived event that the catalog in force lets nobody have.
    Outdated,
    OverBudget,
    /// It was past its type's `max_age`.
    TooOld,
}

impl Loss {
    pub fn of_one(lane: Lane, position: Position, cause: LossCause) -> Self {
        Self {
            lane,
            first: position,
            last: position,
            events: 1,
            is_told: false,
            cause,
        }
    }

    /// Counts and logs it, once it is stored.
    pub fn report(&self, metrics: &Metrics) {
        match self.cause {
            LossCause::Lapsed => drop(metrics.dropped_by_lapse.inc_by(self.events as u64)),
            cause => metrics.given_up(cause.label(), self.events),
        }
        tracing::warn!(
            tenant = self.lane.tenant().as_str(),
            events = self.events,
            position = self.first.0,
            cause = self.cause.sentence(),
            "gave up events"
        );
    }
}

impl LossCause {
    /// All but a lapse, which is the subscriber's own doing and has a metric of its own.
    pub const GIVEN_UP: [Self; 9] = [
        Self::Parked,
        Self::Discarded,
        Self::Overtaken,
        Self::Rejected,
        Self::Missed,
        Self::Unconfirmed,
        Self::Outdated,
        Self::OverBudget,
        Self::TooOld,
    ];

    /// Whether it was left out so as not to wake the agent.
    pub fn is_a_skip(self) -> bool {
        matches!(self, Self::OverBudget | Self::TooOld)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Parked => "parked",
            Self::Discarded => "discarded",
            Self::Overtaken => "overtaken",
            Self::Rejected => "rejected",
            Self::Missed => "missed",
            Self::Unconfirmed => "unconfirmed",
            Self::Lapsed => "lapsed",
            Self::Outdated => "outdated",
            Self::OverBudget => "over_budget",
            Self::TooOld => "too_old",
        }
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::Parked => "it stayed parked for store.retention",
            Self::Discarded => "it was parked, and an operator discarded it",
            Self::Overtaken => "its lane was behind for longer than store.retention",
            Self::Rejected => "the callback refused it for good",
            Self::Missed => "its delivery failed, and could not be tried any longer",
            Self::Unconfirmed => "Outpost took it, and logged no attempt within store.retention",
            Self::Lapsed => "the subscription lapsed before it arrived",
            Self::OverBudget => "its subscription had used up its budget",
            Self::TooOld => "it was older than its type's max_age",
            Self::Outdated => {
                "it was derived under a source, form or key that its type no longer has"
            }
        }
    }
}

columns!(Loss { lane, first as "first_position", last as "last_position", events, cause: Word } default { is_told });

impl JobStore {
    pub async fn losses_at(&self, tenant: &Tenant, position: Position) -> Result<Vec<Loss>> {
        let sql = select!(
            Loss,
            "FROM losses WHERE tenant = ?1 AND first_position <= ?2 AND last_position >= ?2"
        );
        self.shared
            .database
            .all(sql, params![tenant, position])
            .await
    }

    /// For an event that the log no longer has. Of a lane that skipped ahead, only the first can be found.
    pub async fn losses_of(&self, name: &str, id: &str, limit: usize) -> Result<Vec<Loss>> {
        let sql = select!(
            Loss,
            "FROM losses WHERE name = ?1 AND event_id = ?2 LIMIT ?3"
        );
        self.shared
            .database
            .all(sql, params![name, id, limit])
            .await
    }
}

/// Of two that begin with the same event, as after a crash or beside a parked publish, the longer stays.
pub fn insert(transaction: &mut Transaction, losses: &[Loss], now: Timestamp) {
    let sql = sql!(
        "INSERT INTO losses ({}, lost_at, name, event_id) \
               VALUES ({}, (SELECT name FROM events WHERE position = ?3), \
               (SELECT id FROM events WHERE position = ?3)) ON CONFLICT (tenant, life, first_position) DO UPDATE \
               SET last_position = excluded.last_position, events = excluded.events, cause = excluded.cause, \
               lost_at = excluded.lost_at WHERE excluded.last_position > losses.last_position",
        Loss::names(),
        <(Loss, Timestamp)>::placeholders()
    );
    for loss in losses {
        transaction.write(sql, (loss, now).values());
        if let (&Lane::Direct { life, .. }, false) = (&loss.lane, loss.is_told) {
            gaps::owe(transaction, life, now);
        }
    }
}
