//! What the ledger has seen of one subscription's callback.

use super::Answered;
use crate::clock::Timestamp;
use crate::protocol::Tenant;
use crate::protocol::ids::Life;
use crate::store::columns::{Columns, columns, select};
use crate::store::database::Durability;
use crate::store::row::{Datum, FromRow, Row, params};
use crate::store::{Lane, LedgerStore, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Callback {
    pub life: Life,
    pub tenant: Tenant,
    pub last_attempt: Option<LastAttempt>,
    /// These two are by Outpost's clock.
    pub succeeded_at: Option<Timestamp>,
    /// The first of the failures since then.
    pub failing_since: Option<Timestamp>,
    /// How many of its missed webhooks may be under way at once. With 0 it is probed.
    pub batch: usize,
    /// Since it last accepted anything.
    pub probes: usize,
    /// When its missed webhooks next get a turn. `None` while it has none.
    pub due_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LastAttempt {
    pub webhook_id: String,
    pub number: usize,
    pub answered: Answered,
}

columns!(Callback {
    life,
    tenant,
    last_attempt,
    succeeded_at,
    failing_since,
    batch,
    probes,
    due_at
});

/// Its first two columns take no NULL.
type AttemptColumns = ((String, usize), Option<Answered>);

impl Columns for Option<LastAttempt> {
    fn write(&self, values: &mut Vec<Datum>) {
        let split = |last: LastAttempt| ((last.webhook_id, last.number), Some(last.answered));
        self.clone()
            .map_or_else(AttemptColumns::default, split)
            .write(values);
    }

    fn names_as(field: &str, _: Option<&str>) -> Vec<String> {
        [
            vec!["webhook_id".into(), "attempt".into()],
            Answered::names_as(field, None),
        ]
        .concat()
    }
}

impl FromRow for Option<LastAttempt> {
    fn from_row(row: &mut Row) -> Result<Self> {
        let ((webhook_id, number), answered): AttemptColumns = row.take()?;
        Ok(answered.map(|answered| LastAttempt {
            webhook_id,
            number,
            answered,
        }))
    }

    fn width() -> usize {
        AttemptColumns::width()
    }
}

pub(super) fn by_life() -> &'static str {
    select!(Callback, "FROM callbacks WHERE life = ?1")
}

impl Callback {
    pub fn new(life: Life, tenant: Tenant) -> Self {
        Self {
            last_attempt: None,
            succeeded_at: None,
            failing_since: None,
            batch: 0,
            probes: 0,
            due_at: None,
            life,
            tenant,
        }
    }

    pub fn lane(&self) -> Lane {
        Lane::Direct {
            tenant: self.tenant.clone(),
            life: self.life,
        }
    }
}

impl LedgerStore {
    /// In order. A life that has had no attempt is left out.
    pub async fn callbacks(&self, lives: &[Life]) -> Result<Vec<Callback>> {
        let each = lives.iter().map(|&life| params![life]).collect();
        self.shared.database.each(by_life(), each).await
    }

    /// The tenant's callbacks that are back, and may be given more of what they missed.
    pub async fn recoveries_due(&self, tenant: &Tenant) -> Result<Vec<Callback>> {
        let sql = select!(
            Callback,
            "FROM callbacks WHERE due_at <= ?2 AND tenant = ?1 AND batch > 0 ORDER BY due_at"
        );
        let values = params![tenant, self.shared.clock.now()];
        self.shared.database.all(sql, values).await
    }

    pub async fn next_probe(&self) -> Result<Option<Callback>> {
        let sql = select!(
            Callback,
            "FROM callbacks WHERE due_at <= ?1 AND batch = 0 ORDER BY due_at, life LIMIT 1"
        );
        let values = params![self.shared.clock.now()];
        self.shared.database.first(sql, values).await
    }

    /// Does nothing if the ledger has changed the callback's pace since it was read. A callback with nothing
    /// missed gets no more turns.
    pub async fn schedule_callback(
        &self,
        read: &Callback,
        due_at: Timestamp,
        probes: usize,
    ) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        transaction.write(
            "UPDATE callbacks SET due_at = ?3, probes = ?4 WHERE life = ?1 AND batch = ?2",
            params![read.life, read.batch, due_at, probes],
        );
        transaction.write(
            "UPDATE callbacks SET due_at = NULL, batch = 0, probes = 0 WHERE life = ?1 AND NOT EXISTS \
             (SELECT 1 FROM webhooks WHERE life = ?1 AND state = 'missed')",
            params![read.life],
        );
        transaction.commit().await
    }
}
