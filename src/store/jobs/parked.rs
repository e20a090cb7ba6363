//! Publishes that failed for a reason of their own. Each keeps its event in the store, and no other.

use super::{Loss, LossCause, losses};
use crate::clock::Timestamp;
use crate::protocol::{Position, Tenant};
use crate::store::columns::{Columns, columns, insert, select};
use crate::store::database::Durability;
use crate::store::row::params;
use crate::store::transaction::Transaction;
use crate::store::{JobStore, Lane, Records, Result};

const DISCARDS_PER_STEP: usize = 200;
pub(super) const MAKE_ALL_DUE: &str =
    "UPDATE parked_publishes SET due_at = ?1, tries = 0 WHERE due_at > ?1";
const DELETE: &str =
    "DELETE FROM parked_publishes WHERE tenant = ?1 AND life = ?2 AND position = ?3";

#[derive(Clone, Debug, PartialEq)]
pub struct Parked {
    pub lane: Lane,
    pub position: Position,
    pub reason: String,
    pub tries: usize,
    pub parked_at: Timestamp,
    pub due_at: Timestamp,
}

columns!(Parked {
    lane,
    position,
    reason,
    tries,
    parked_at,
    due_at
});

impl Parked {
    /// Due at once.
    pub fn new(lane: Lane, position: Position, reason: impl Into<String>, now: Timestamp) -> Self {
        Self {
            lane,
            position,
            reason: reason.into(),
            tries: 0,
            parked_at: now,
            due_at: now,
        }
    }

    pub fn lost(&self, cause: LossCause) -> Loss {
        Loss::of_one(self.lane.clone(), self.position, cause)
    }
}

impl JobStore {
    /// Oldest event first.
    pub async fn parked(&self, limit: usize) -> Result<Vec<Parked>> {
        let sql = select!(
            Parked,
            "FROM parked_publishes ORDER BY position, tenant, life LIMIT ?1"
        );
        self.shared.database.all(sql, params![limit]).await
    }

    pub async fn parked_at(&self, tenant: &Tenant, position: Position) -> Result<Vec<Parked>> {
        let sql = select!(
            Parked,
            "FROM parked_publishes WHERE position = ?2 AND tenant = ?1"
        );
        self.shared
            .database
            .all(sql, params![tenant, position])
            .await
    }

    pub async fn parked_due(&self, tenant: &Tenant, limit: usize) -> Result<Vec<Parked>> {
        let sql = select!(
            Parked,
            "FROM parked_publishes WHERE tenant = ?1 AND due_at <= ?2 ORDER BY due_at, position LIMIT ?3"
        );
        let values = params![tenant, self.shared.clock.now(), limit];
        self.shared.database.all(sql, values).await
    }

    pub async fn count_parked(&self) -> Result<usize> {
        self.shared
            .database
            .one("SELECT COUNT(*) FROM parked_publishes", params![])
            .await
    }

    pub async fn reschedule_parked(&self, parked: &Parked) -> Result<()> {
        let sql = "UPDATE parked_publishes SET reason = ?4, tries = ?5, due_at = ?6 WHERE tenant = ?1 AND life = ?2 AND position = ?3";
        let values = params![
            parked.position,
            &*parked.reason,
            parked.tries,
            parked.due_at
        ];
        let database = &self.shared.database;
        database
            .execute(Durability::Deferred, sql, parked.lane.columns(values))
            .await
    }

    pub async fn resend_parked(&self) -> Result<()> {
        let (database, now) = (&self.shared.database, self.shared.clock.now());
        (database.execute(Durability::Deferred, MAKE_ALL_DUE, params![now])).await
    }

    /// Ends the job, and in the same step stores what came of its publish.
    pub async fn finish_parked(&self, parked: &Parked, records: &Records) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        transaction.write(DELETE, parked.lane.columns(params![parked.position]));
        records.write(&mut transaction, self.shared.clock.now());
        transaction.commit().await
    }

    /// Gives up some of what was parked by `cutoff`, of one tenant or of all. None is left when this gives none.
    pub async fn discard_some_parked(
        &self,
        tenant: Option<&Tenant>,
        cutoff: Timestamp,
    ) -> Result<Vec<Loss>> {
        let mut transaction = self.shared.database.begin(Durability::Synced).await?;
        let sql = select!(
            Parked,
            "FROM parked_publishes WHERE tenant = COALESCE(?1, tenant) AND parked_at <= ?2 LIMIT ?3"
        );
        let rows: Vec<Parked> = transaction
            .all(sql, params![tenant, cutoff, DISCARDS_PER_STEP])
            .await?;
        let losses: Vec<_> = rows
            .iter()
            .map(|row| row.lost(LossCause::Discarded))
            .collect();
        let keys = rows
            .iter()
            .map(|row| row.lane.columns(params![row.position]));
        transaction.write_each(DELETE, keys.collect());
        losses::insert(&mut transaction, &losses, self.shared.clock.now());
        transaction.commit().await?;
        Ok(losses)
    }
}

pub fn insert(transaction: &mut Transaction, rows: &[Parked]) {
    let sql = insert!(Parked, "parked_publishes", " ON CONFLICT DO NOTHING");
    transaction.write_each(sql, rows.iter().map(Columns::values).collect());
}
