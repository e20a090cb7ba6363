//! Publishes that failed for a reason of their own. Each keeps its event in the store, and no other.

use std::time::Duration;

use super::{Loss, LossCause, losses};
use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::store::database::Durability;
use crate::store::row::{FromRow, Row, params};
use crate::store::transaction::Transaction;
use crate::store::watermark::hold;
use crate::store::{Edit, Head, Lane, Result, Store, Subscription};

const DISCARDS_PER_STEP: usize = 200;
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

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT tenant, life, position, reason, tries, parked_at, due_at FROM parked_publishes ",
            $rest
        )
    };
}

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

impl Store {
    /// Oldest event first.
    pub async fn parked(&self, limit: usize) -> Result<Vec<Parked>> {
        let sql = select!("ORDER BY position, tenant, life LIMIT ?1");
        self.shared.database.all(sql, params![limit]).await
    }

    pub async fn parked_at(&self, tenant: &str, position: Position) -> Result<Vec<Parked>> {
        let sql = select!("WHERE position = ?2 AND tenant = ?1");
        self.shared
            .database
            .all(sql, params![tenant, position])
            .await
    }

    pub async fn parked_due(&self, tenant: &str, limit: usize) -> Result<Vec<Parked>> {
        let sql = select!("WHERE tenant = ?1 AND due_at <= ?2 ORDER BY due_at, position LIMIT ?3");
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

    /// Puts off all that is due in a lane, unless its subscription or the catalog has changed since `judged_at`.
    pub async fn postpone_parked(
        &self,
        lane: &Lane,
        judged_at: &Head,
        reason: &str,
        by: Duration,
    ) -> Result<()> {
        let sql = "UPDATE parked_publishes SET due_at = ?4, reason = ?5 WHERE tenant = ?1 AND life = ?2 AND due_at <= ?3 \
                   AND (SELECT revision FROM subscriptions WHERE life = ?2) <= ?6 \
                   AND (SELECT catalog_revision FROM log_head) = ?7";
        let now = self.shared.clock.now();
        let values = params![
            now,
            now + by,
            reason,
            judged_at.revision,
            judged_at.catalog_revision
        ];
        self.shared
            .database
            .execute(Durability::Deferred, sql, lane.columns(values))
            .await
    }

    /// Makes every parked publish due now.
    pub async fn resend_parked(&self) -> Result<()> {
        let sql = "UPDATE parked_publishes SET due_at = ?1, tries = 0 WHERE due_at > ?1";
        let values = params![self.shared.clock.now()];
        self.shared
            .database
            .execute(Durability::Deferred, sql, values)
            .await
    }

    /// Ends the job, and in the same step parks a copy for each subscription that its publish missed.
    pub async fn finish_parked(
        &self,
        parked: &Parked,
        copies: &[Parked],
        window: Duration,
    ) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        transaction.write(DELETE, parked.lane.columns(params![parked.position]));
        insert(&mut transaction, copies);
        let (life, now) = (parked.lane.life_column(), self.shared.clock.now());
        hold(&mut transaction, life, parked.position - 1, now, window);
        transaction.commit().await
    }

    pub async fn give_up_parked(&self, losses: &[Loss]) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Synced).await?;
        give_up(&mut transaction, losses, self.shared.clock.now());
        transaction.commit().await
    }

    /// Gives up some of what was parked by `cutoff`, of one tenant or of all. None is left when this gives none.
    pub async fn discard_some_parked(
        &self,
        tenant: Option<&str>,
        cutoff: Timestamp,
    ) -> Result<Vec<Loss>> {
        let mut transaction = self.shared.database.begin(Durability::Synced).await?;
        let sql = select!("WHERE tenant = COALESCE(?1, tenant) AND parked_at <= ?2 LIMIT ?3");
        let rows: Vec<Parked> = transaction
            .all(sql, params![tenant, cutoff, DISCARDS_PER_STEP])
            .await?;
        let losses: Vec<_> = rows
            .iter()
            .map(|row| row.lost(LossCause::Discarded))
            .collect();
        give_up(&mut transaction, &losses, self.shared.clock.now());
        transaction.commit().await?;
        Ok(losses)
    }
}

impl Edit {
    pub fn resend_parked_of(&mut self, row: &Subscription) {
        let sql = "UPDATE parked_publishes SET due_at = ?3 WHERE tenant = ?1 AND life = ?2";
        let values = row.direct_lane().columns(params![self.shared.clock.now()]);
        self.transaction.write(sql, values);
    }

    /// Drops the jobs for the events after `position`, which a replay will send anew.
    pub fn supersede_jobs(&mut self, row: &Subscription, position: Position) {
        for sql in [
            "DELETE FROM parked_publishes WHERE tenant = ?1 AND life = ?2 AND position > ?3",
            "UPDATE deliveries SET state = 'closed', due_at = NULL \
             WHERE tenant = ?1 AND life = ?2 AND position > ?3 AND state <> 'closed'",
        ] {
            self.transaction
                .write(sql, row.direct_lane().columns(params![position]));
        }
    }
}

fn give_up(transaction: &mut Transaction, losses: &[Loss], now: Timestamp) {
    let keys = losses
        .iter()
        .map(|loss| loss.lane.columns(params![loss.first]));
    transaction.write_each(DELETE, keys.collect());
    losses::insert(transaction, losses, now);
}

pub fn insert(transaction: &mut Transaction, rows: &[Parked]) {
    let sql = "INSERT INTO parked_publishes (tenant, life, position, reason, tries, parked_at, due_at) \
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO NOTHING";
    let columns = |row: &Parked| {
        row.lane.columns(params![
            row.position,
            &*row.reason,
            row.tries,
            row.parked_at,
            row.due_at
        ])
    };
    transaction.write_each(sql, rows.iter().map(columns).collect());
}

impl FromRow for Parked {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            lane: row.take()?,
            position: row.take()?,
            reason: row.take()?,
            tries: row.take()?,
            parked_at: row.take()?,
            due_at: row.take()?,
        })
    }
}
