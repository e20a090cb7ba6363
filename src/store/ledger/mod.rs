//! The ledger: what became of each webhook that Outpost was handed.
//!
//! Only `relay/ledger/` changes a row's state. Others may ask it to close one, by `closes_as` and a lookup.

mod addressee;
mod callback;
mod edit;
mod webhook;

pub use addressee::Addressee;
pub use callback::{Callback, LastAttempt};
pub use edit::LedgerEdit;
pub use webhook::{Answered, Step, Webhook, WebhookKey, WebhookKind, WebhookState};

use std::time::Duration;

use tokio::time::Instant;

use super::columns::{Columns, insert, select};
use super::database::Durability;
use super::retention::ROWS_PER_STEP;
use super::row::{Word, params};
use super::transaction::Transaction;
use super::{LedgerStore, Result, Span};
use crate::clock::Timestamp;
use crate::protocol::ids::Life;
use crate::protocol::{Position, Tenant};

const DELETE: &str = "DELETE FROM webhooks WHERE position = ?1 AND life = ?2 AND webhook_id = ?3";
const LARGE_COUNT: usize = 2000;
const LARGE_COUNT_LASTS: Duration = Duration::from_secs(5);

pub type Counts = Vec<(WebhookState, usize)>;

impl LedgerStore {
    /// For a publish that no checkpoint covers.
    pub async fn record_webhooks(&self, webhooks: &[Webhook]) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Synced).await?;
        insert(&mut transaction, webhooks);
        transaction.commit().await
    }

    /// Open or closed, oldest first.
    pub async fn webhooks_at(&self, position: Position, life: Life) -> Result<Vec<Webhook>> {
        let sql = select!(
            Webhook,
            "FROM webhooks WHERE position = ?1 AND life = ?2 ORDER BY sent_at"
        );
        self.shared.database.all(sql, params![position, life]).await
    }

    /// Those whose `step` is due, the longest due first.
    pub async fn webhooks_due(&self, step: Step, limit: usize) -> Result<Vec<Webhook>> {
        let sql = select!(
            Webhook,
            "FROM webhooks WHERE step IS NOT NULL AND step = ?1 AND due_at <= ?2 ORDER BY due_at LIMIT ?3"
        );
        let values = params![Word(step), self.shared.clock.now(), limit];
        self.shared.database.all(sql, values).await
    }

    /// For each of a life's webhooks that has an event, its `webhook-id` and the event's id. It reads `span`
    /// from its end until it has found them all.
    pub async fn events_sent_as(
        &self,
        life: Life,
        span: Span,
        webhook_ids: &[&str],
    ) -> Result<Vec<(String, String)>> {
        // Both databases have `replace`, and they spell a search in a text differently.
        let sql = "SELECT webhook_id, id FROM (SELECT position, webhook_id FROM webhooks WHERE position > ?4 AND position <= ?5 AND life = ?1 \
                   AND replace(?2, webhook_id, '') <> ?2 ORDER BY position DESC LIMIT ?3) AS sent \
                   JOIN events ON events.position = sent.position";
        let values = params![
            life,
            webhook_ids.join(" "),
            webhook_ids.len(),
            span.after,
            span.through
        ];
        self.shared.database.all(sql, values).await
    }

    pub async fn retries_due(&self, tenant: &Tenant, limit: usize) -> Result<Vec<Webhook>> {
        let sql = select!(
            Webhook,
            "FROM webhooks WHERE step IS NOT NULL AND step = 'retry' AND due_at <= ?2 \
             AND life IN (SELECT life FROM subscriptions WHERE tenant = ?1) ORDER BY due_at LIMIT ?3"
        );
        let values = params![tenant, self.shared.clock.now(), limit];
        self.shared.database.all(sql, values).await
    }

    /// The open rows of every subscription that one publish named.
    pub async fn open_webhooks_like(&self, key: &WebhookKey) -> Result<Vec<Webhook>> {
        let sql = select!(
            Webhook,
            "FROM webhooks WHERE position = ?1 AND webhook_id = ?2 AND step IS NOT NULL"
        );
        let values = params![key.position, &*key.id];
        self.shared.database.all(sql, values).await
    }

    /// Those that wait for their callback, in the order in which they may be tried.
    pub async fn missed_webhooks(&self, life: Life, limit: usize) -> Result<Vec<Webhook>> {
        let sql = select!(
            Webhook,
            "FROM webhooks WHERE life = ?1 AND state = 'missed' AND step = 'recovery' ORDER BY due_at, position LIMIT ?2"
        );
        self.shared.database.all(sql, params![life, limit]).await
    }

    /// Missed webhooks that were tried again, with no outcome yet.
    pub async fn count_recovering(&self, life: Life) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM webhooks WHERE life = ?1 AND state = 'missed' AND step = 'lookup' AND closes_as IS NULL";
        self.shared.database.one(sql, params![life]).await
    }

    /// For each life, how many of its webhooks are missed and have failed since its callback last accepted one.
    pub async fn count_missed_in_a_row(&self, lives: &[Life]) -> Result<Vec<usize>> {
        let sql = "SELECT COUNT(*) FROM webhooks WHERE life = ?1 AND state = 'missed' \
                   AND attempted_at > COALESCE((SELECT succeeded_at FROM callbacks WHERE life = ?1), 0)";
        let each = lives.iter().map(|&life| params![life]).collect();
        self.shared.database.each(sql, each).await
    }

    /// It reads every open row, so a large count serves for a few seconds.
    pub async fn count_open_webhooks(&self) -> Result<Counts> {
        let known = self.shared.open_webhooks.lock().clone();
        if let Some((_, counts)) = known.filter(|(at, _)| at.elapsed() < LARGE_COUNT_LASTS) {
            return Ok(counts);
        }
        let sql = "SELECT state, COUNT(*) FROM webhooks WHERE step IS NOT NULL AND kind = 'event' GROUP BY state";
        let counts: Vec<(Word<_>, _)> = self.shared.database.all(sql, params![]).await?;
        let counts = Counts::from_iter(counts.into_iter().map(|(Word(a), b)| (a, b)));
        let is_large = counts.iter().any(|&(_, rows)| rows > LARGE_COUNT);
        *self.shared.open_webhooks.lock() = is_large.then(|| (Instant::now(), counts.clone()));
        Ok(counts)
    }

    /// Of those that have had no attempt since they were handed over or repeated.
    pub async fn oldest_unattempted(&self) -> Result<Option<Webhook>> {
        let sql = select!(
            Webhook,
            "FROM webhooks WHERE step IS NOT NULL AND state = 'handed_over' AND kind IN ('event', 'gap') AND closes_as IS NULL \
             ORDER BY sent_at, position, life LIMIT 1"
        );
        self.shared.database.first(sql, params![]).await
    }

    /// When the newest webhook that Outpost has attempted was handed over or repeated.
    pub async fn attempted_through(&self) -> Result<Timestamp> {
        let sql = "SELECT attempted_through FROM relay_state";
        self.shared.database.one(sql, params![]).await
    }

    /// The events up to here were handed over by a release that kept no ledger.
    pub async fn ledger_begins_after(&self) -> Result<Position> {
        let sql = "SELECT ledger_after FROM relay_state";
        self.shared.database.one(sql, params![]).await
    }

    /// Makes every lookup due now.
    pub async fn hasten_lookups(&self) -> Result<()> {
        let sql = "UPDATE webhooks SET due_at = ?1 WHERE step IS NOT NULL AND step = 'lookup' AND due_at > ?1";
        let (database, now) = (&self.shared.database, self.shared.clock.now());
        (database.execute(Durability::Deferred, sql, params![now])).await
    }

    /// Those of every subscription that is erased, but for its `terminated`. No index finds a life's closed rows,
    /// so they are found by a read, which holds up no publisher.
    pub async fn delete_erased_webhooks(&self) -> Result<()> {
        let database = &self.shared.database;
        let sql = "SELECT position, life, webhook_id FROM webhooks WHERE kind <> 'terminated' \
                   AND NOT EXISTS (SELECT 1 FROM subscriptions WHERE life = webhooks.life AND COALESCE(end_reason, '') <> 'erased') \
                   AND NOT EXISTS (SELECT 1 FROM past_subscriptions WHERE life = webhooks.life)";
        let keys: Vec<WebhookKey> = database.all(sql, params![]).await?;
        for keys in keys.chunks(ROWS_PER_STEP) {
            let mut transaction = database.begin(Durability::Deferred).await?;
            transaction.write_each(DELETE, keys.iter().map(Columns::values).collect());
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Deletes the closed rows of trimmed events, and those without an event from before `cutoff`. Open rows
    /// from before `cutoff` get their last lookup.
    pub(super) async fn trim_ledger(&self, floor: Position, cutoff: Timestamp) -> Result<()> {
        let (database, now) = (&self.shared.database, self.shared.clock.now());
        let expire = "UPDATE webhooks SET step = 'lookup', due_at = ?2 \
                      WHERE step IS NOT NULL AND step IN ('retry', 'repeat', 'recovery') AND sent_at <= ?1";
        (database.execute(Durability::Deferred, expire, params![cutoff, now])).await?;
        let of_events = "DELETE FROM webhooks WHERE (position, life, webhook_id) IN (SELECT position, life, webhook_id \
                         FROM webhooks AS trimmed WHERE position > 0 AND position <= ?1 AND step IS NULL \
                         AND NOT EXISTS (SELECT 1 FROM events WHERE position = trimmed.position) LIMIT ?2) RETURNING life";
        self.shared.delete_in_steps(of_events, floor.into()).await?;
        let others = "DELETE FROM webhooks WHERE (position, life, webhook_id) IN (SELECT position, life, webhook_id \
                      FROM webhooks WHERE position = 0 AND step IS NULL AND sent_at < ?1 LIMIT ?2) RETURNING life";
        self.shared
            .delete_in_steps(others, cutoff.into())
            .await
            .map(drop)
    }
}

/// A publish that is made again after a crash finds its row, and leaves it as it is.
pub(super) fn insert(transaction: &mut Transaction, webhooks: &[Webhook]) {
    let sql = insert!(Webhook, "webhooks", " ON CONFLICT DO NOTHING");
    transaction.write_each(sql, webhooks.iter().map(Columns::values).collect());
}
