//! Trimming what is past `store.retention`, in steps short enough not to hold up publishers.

use std::time::Duration;

use super::database::Durability;
use super::row::{Datum, params};
use super::{Head, Result, Shared, Store};
use crate::protocol::Position;

pub(super) const ROWS_PER_STEP: usize = 1000;
/// Long enough for any request or cached answer that a row could still bear on.
const KEPT_AT_LEAST: Duration = Duration::from_mins(10);

impl Store {
    /// Trims the log and its bookkeeping, and says how many events went.
    pub async fn trim(&self, retention: Duration, window: Duration) -> Result<usize> {
        let now = self.shared.clock.now();
        let head = self.log.head().await?;
        let expired = self.last_expired(&head, retention).await?;
        // One statement, since a lane or a webhook has its row by the time that the relay's position passes it.
        // A webhook holds the log back for one window, so that a subscriber who lapses meanwhile can replay it.
        let sql = "SELECT MIN(position) FROM (SELECT position FROM relay_state UNION ALL SELECT MIN(position) FROM lanes \
                   UNION ALL SELECT MIN(rewind_to) FROM subscriptions WHERE rewind_to IS NOT NULL \
                   UNION ALL SELECT MIN(position + 0) - 1 FROM webhooks WHERE step IS NOT NULL AND kind = 'event' AND sent_at > ?1 \
                   ) AS limits";
        let held: Position = self.shared.database.one(sql, params![now - window]).await?;
        let cutoff = self.shared.clock.now() - retention;
        let derived_from = self.derived.unneeded_through(cutoff).await?;
        let through = expired.min(held).min(derived_from);
        let floor = self.log.cursor_at(&head, through).await?;
        if floor.position > head.floor.position {
            let mut edit = self.shared.edit().await?;
            if floor.position > edit.head.floor.position {
                edit.head.floor = floor;
            }
            edit.commit().await?;
        }

        let forgotten = self.shared.forgotten_through(floor.position).await?;
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let spent =
            "DELETE FROM revocations WHERE position <= ?1 AND revoked_at < ?2 AND kind <> 'block'";
        transaction.write(spent, params![forgotten, now - KEPT_AT_LEAST]);
        transaction.commit().await?;
        self.shared.forget_revocations(forgotten);
        self.derived.trim_derived(floor.position).await?;
        self.listing.unindex_those_ended_before(cutoff).await?;
        self.listing
            .forget_subscriptions_ended_before(cutoff)
            .await?;
        self.reports.trim_usage().await?;
        self.relay.trim_wake_ups().await?;
        self.audit.trim_audit().await?;
        self.reports.trim_notes().await?;
        self.erasures.trim_erased_tenants().await?;

        let losses = "DELETE FROM losses WHERE (tenant, life, first_position) IN \
                      (SELECT tenant, life, first_position FROM losses WHERE lost_at < ?1 LIMIT ?2) RETURNING life";
        self.shared
            .delete_in_steps(losses, (now - retention.max(KEPT_AT_LEAST)).into())
            .await?;

        self.log_index.trim_index(floor.position).await?;

        // A parked publish or an open webhook keeps its own event below the floor, where no reader sees it.
        let events = "DELETE FROM events WHERE position IN (SELECT position FROM events AS trimmed WHERE position <= ?1 \
                      AND NOT EXISTS (SELECT 1 FROM parked_publishes WHERE position = trimmed.position) \
                      AND NOT EXISTS (SELECT 1 FROM webhooks WHERE position = trimmed.position AND step IS NOT NULL) \
                      ORDER BY position LIMIT ?2) RETURNING position";
        let trimmed = self
            .shared
            .delete_in_steps(events, floor.position.min(held).into())
            .await?;
        self.ledger.trim_ledger(floor.position, cutoff).await?;
        self.shared.database.give_back_room().await?;
        Ok(trimmed)
    }

    /// The position of the newest event that is older than `retention`.
    pub async fn last_expired(&self, head: &Head, retention: Duration) -> Result<Position> {
        let cutoff = self.shared.clock.now() - retention;
        Ok(self
            .log
            .last_before(head, head.floor, cutoff)
            .await?
            .position)
    }
}

impl Shared {
    pub(super) async fn delete_in_steps(&self, sql: &'static str, bound: Datum) -> Result<usize> {
        let mut deleted = 0;
        loop {
            let step = self
                .database
                .write::<()>(
                    Durability::Deferred,
                    sql,
                    params![bound.clone(), ROWS_PER_STEP],
                )
                .await?
                .len();
            deleted += step;
            if step < ROWS_PER_STEP {
                return Ok(deleted);
            }
        }
    }

    pub fn forget_revocations(&self, floor: Position) {
        self.revocations
            .write()
            .forget(floor, self.clock.now() - KEPT_AT_LEAST);
    }
}
