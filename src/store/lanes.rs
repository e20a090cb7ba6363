//! Lanes, and the one row of each that is behind.

use serde::{Deserialize, Serialize};

use super::columns::{Columns, columns, select};
use super::row::{Datum, FromRow, Row, Word, params};
use super::{RelayStore, Result};
use crate::clock::Timestamp;
use crate::protocol::ids::Life;
use crate::protocol::{Position, Tenant};

/// Whom a publish is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    /// The tenant's subscriptions that can share one publish.
    Shared { tenant: Tenant },
    /// One subscription.
    Direct { tenant: Tenant, life: Life },
}

/// A lane that does not keep up with the relay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Behind {
    /// Its events up to here were handed over, parked or given up.
    pub position: Position,
    pub reason: Reason,
    pub reason_at: Timestamp,
    /// When its pause is over, for the reasons that pass by themselves.
    pub resumes_at: Option<Timestamp>,
    /// When it fell behind, moved on by the length of each of Outpost's outages since.
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Replay,
    /// What stopped it has passed.
    CatchingUp,
    /// Its tenant has more events than its share of Outpost takes.
    OverShare,
    Throttled,
    /// Outpost refused many of its publishes in a row.
    Refused,
    Suspended,
    CatalogMismatch,
    ReceiverDown,
}

impl Lane {
    pub fn tenant(&self) -> &Tenant {
        match self {
            Self::Shared { tenant } | Self::Direct { tenant, .. } => tenant,
        }
    }

    /// The subscription's, or 0, which none has.
    pub(super) fn life_column(&self) -> Life {
        match self {
            Self::Shared { .. } => Life(0),
            Self::Direct { life, .. } => *life,
        }
    }

    /// `tenant` and `life`, followed by `rest`.
    pub(super) fn columns(&self, rest: Vec<Datum>) -> Vec<Datum> {
        [self.values(), rest].concat()
    }
}

columns!(Behind {
    position,
    reason: Word,
    reason_at,
    resumes_at,
    since
});

impl Reason {
    pub const ALL: [Self; 8] = [
        Self::Replay,
        Self::CatchingUp,
        Self::OverShare,
        Self::Throttled,
        Self::Refused,
        Self::Suspended,
        Self::CatalogMismatch,
        Self::ReceiverDown,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Replay => "replay",
            Self::CatchingUp => "catching_up",
            Self::OverShare => "over_share",
            Self::Throttled => "throttled",
            Self::Refused => "refused",
            Self::Suspended => "suspended",
            Self::CatalogMismatch => "catalog_mismatch",
            Self::ReceiverDown => "receiver_down",
        }
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::Replay => "the subscriber asked for a replay",
            Self::CatchingUp => "its lane is catching up",
            Self::OverShare => "its tenant has more events than its share of Outpost takes",
            Self::Throttled => "it has reached subscriptions.max_per_minute",
            Self::Refused => "Outpost refused many of its publishes in a row",
            Self::Suspended => "its destination is disabled or gone until the agent refreshes",
            Self::CatalogMismatch => "the catalog does not fit the subscription",
            Self::ReceiverDown => "its callback is down",
        }
    }
}

impl RelayStore {
    pub async fn lanes_behind(&self) -> Result<Vec<(Lane, Behind)>> {
        let sql = select!((Lane, Behind), "FROM lanes");
        self.shared.database.all(sql, params![]).await
    }

    pub async fn lanes_behind_of(&self, tenant: &Tenant) -> Result<Vec<(Lane, Behind)>> {
        let sql = select!((Lane, Behind), "FROM lanes WHERE tenant = ?1");
        self.shared.database.all(sql, params![tenant]).await
    }

    /// `None` while it is live.
    pub async fn behind(&self, lane: &Lane) -> Result<Option<Behind>> {
        let sql = select!(Behind, "FROM lanes WHERE tenant = ?1 AND life = ?2");
        self.shared
            .database
            .first(sql, lane.columns(params![]))
            .await
    }

    /// For each reason, how many lanes are behind and the position of the last of them.
    pub async fn count_lanes_behind(&self) -> Result<Vec<(Reason, usize, Position)>> {
        let sql = "SELECT reason, COUNT(*), MIN(position) FROM lanes GROUP BY reason";
        let counts: Vec<(Word<Reason>, (usize, Position))> =
            self.shared.database.all(sql, params![]).await?;
        let flat = |(Word(reason), (count, position))| (reason, count, position);
        Ok(counts.into_iter().map(flat).collect())
    }
}

impl Columns for Lane {
    fn write(&self, values: &mut Vec<Datum>) {
        (self.tenant(), self.life_column()).write(values);
    }

    fn names_as(_: &str, _: Option<&str>) -> Vec<String> {
        vec!["tenant".into(), "life".into()]
    }
}

impl FromRow for Lane {
    fn from_row(row: &mut Row) -> Result<Self> {
        let tenant = row.take()?;
        Ok(match row.take()? {
            Life(0) => Self::Shared { tenant },
            life => Self::Direct { tenant, life },
        })
    }

    fn width() -> usize {
        2
    }
}
