//! The one `gap` that a subscriber is owed for a run of losses, until it is handed over and the ledger follows it.

use crate::clock::Timestamp;
use crate::protocol::Tenant;
use crate::protocol::ids::{self, Life};
use crate::store::database::Durability;
use crate::store::row::{FromRow, Row, params};
use crate::store::transaction::Transaction;
use crate::store::{JobStore, Result, Shared, Webhook, ledger};

#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub life: Life,
    /// Decides its `webhook-id`. Each loss changes it, or Outpost could drop the gap as a repeat of one from before that loss.
    pub nonce: String,
    pub first_lost_at: Timestamp,
    pub last_lost_at: Timestamp,
    /// An earlier gap is still open in the ledger.
    pub follows_another: bool,
}

macro_rules! open_gap {
    ($life:literal) => {
        concat!(
            "FROM webhooks WHERE position = 0 AND life = ",
            $life,
            " AND kind = 'gap' AND step IS NOT NULL"
        )
    };
}

impl Shared {
    /// Until its callback is seen to accept one.
    pub async fn owes_gap(&self, life: Life) -> Result<bool> {
        let sql = concat!(
            "SELECT life FROM gaps WHERE life = ?1 UNION ALL SELECT life ",
            open_gap!("?1")
        );
        let found = self.database.first::<()>(sql, params![life]);
        Ok(found.await?.is_some())
    }
}

impl JobStore {
    pub async fn gaps_due(&self, tenant: &Tenant) -> Result<Vec<Gap>> {
        let sql = concat!(
            "SELECT life, nonce, first_lost_at, last_lost_at, (SELECT COUNT(*) ",
            open_gap!("gaps.life"),
            ") FROM gaps WHERE due_at <= ?2 AND tenant = ?1"
        );
        let values = params![tenant, self.shared.clock.now()];
        self.shared.database.all(sql, values).await
    }

    pub async fn postpone_gap(&self, life: Life, until: Timestamp) -> Result<()> {
        let sql = "UPDATE gaps SET due_at = ?2 WHERE life = ?1";
        let database = &self.shared.database;
        (database.execute(Durability::Deferred, sql, params![life, until])).await
    }

    /// What was lost since `gap` was read is owed another.
    pub async fn finish_gap(&self, gap: &Gap, handed_over: &[Webhook]) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        ledger::insert(&mut transaction, handed_over);
        transaction.write(
            "DELETE FROM gaps WHERE life = ?1 AND nonce = ?2",
            params![gap.life, gap.nonce.as_str()],
        );
        transaction.write(
            "UPDATE gaps SET first_lost_at = last_lost_at WHERE life = ?1",
            params![gap.life],
        );
        transaction.commit().await
    }
}

/// Only a `final` subscriber can be told.
pub fn owe(transaction: &mut Transaction, life: Life, now: Timestamp) {
    let sql = "INSERT INTO gaps (life, tenant, nonce, first_lost_at, last_lost_at, due_at) \
               SELECT life, tenant, CAST(?2 AS TEXT), CAST(?3 AS BIGINT), ?3, ?3 FROM subscriptions \
               WHERE life = ?1 AND dialect = 'final' AND stage IN ('active', 'suspended') \
               ON CONFLICT (life) DO UPDATE SET last_lost_at = excluded.last_lost_at, nonce = excluded.nonce";
    transaction.write(sql, params![life, ids::random(), now]);
}

impl FromRow for Gap {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            life: row.take()?,
            nonce: row.take()?,
            first_lost_at: row.take()?,
            last_lost_at: row.take()?,
            follows_another: row.take::<usize>()? > 0,
        })
    }
}
