//! Trimming what is past `store.retention`, in steps short enough not to hold up publishers.

use std::time::Duration;

use super::database::Durability;
use super::log_index::SEGMENT_POSITIONS;
use super::row::{Datum, params};
use super::{Head, Result, Shared, Store};
use crate::protocol::Position;

const ROWS_PER_STEP: usize = 1000;
/// Long enough for any request or cached answer that a row could still bear on.
const KEPT_AT_LEAST: Duration = Duration::from_mins(10);

impl Store {
    /// Trims the log and its bookkeeping, and says how many events went.
    pub async fn trim(&self, retention: Duration, window: Duration) -> Result<usize> {
        let now = self.shared.clock.now();
        let head = self.head().await?;
        let expired = self.last_expired(&head, retention).await?;
        // No watermark of a live lane is behind the first, and the rest is for the lanes that are or were behind.
        // In this order, since a lane has its row by the time that the relay's position passes it.
        let handed_over = self.position_a_window_ago(window).await?;
        let sql = "SELECT MIN(position) FROM (SELECT MIN(position) AS position FROM lanes \
                   UNION ALL SELECT MIN(rewind_to) FROM subscriptions WHERE rewind_to IS NOT NULL \
                   UNION ALL SELECT MIN(position) FROM holds WHERE handed_at > ?1) AS limits";
        let held: Option<Position> = self.shared.database.one(sql, params![now - window]).await?;
        let held = held.unwrap_or(Position::MAX);
        let cutoff = self.shared.clock.now() - retention;
        let derived_from = self.unneeded_through(cutoff).await?;
        let through = expired.min(handed_over).min(held).min(derived_from);
        let floor = self.cursor_at(&head, through).await?;
        if floor.position > head.floor.position {
            let mut edit = self.edit().await?;
            if floor.position > edit.head.floor.position {
                edit.head.floor = floor;
            }
            edit.commit().await?;
        }

        let forgotten = self.shared.forgotten_through(floor.position).await?;
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let superseded = "DELETE FROM handovers WHERE handed_at < (SELECT MAX(handed_at) FROM handovers WHERE handed_at <= ?1)";
        transaction.write(superseded, params![now - window]);
        transaction.write(
            "DELETE FROM holds WHERE handed_at <= ?1",
            params![now - window],
        );
        let spent = "DELETE FROM revocations WHERE position <= ?1 AND revoked_at < ?2";
        transaction.write(spent, params![forgotten, now - KEPT_AT_LEAST]);
        transaction.commit().await?;
        self.shared.forget_revocations(forgotten);
        self.trim_derived(floor.position).await?;
        self.forget_subscriptions_ended_before(cutoff).await?;
        self.trim_erased_tenants().await?;

        // A 410 is no loss, so a subscription's newest stays as the only sign that its callback refuses.
        let closed = "DELETE FROM deliveries WHERE (life, webhook_id) IN (SELECT life, webhook_id FROM deliveries gone \
                      WHERE state = 'closed' AND last_failed_at < ?1 AND (code <> '410' OR EXISTS \
                      (SELECT 1 FROM deliveries WHERE life = gone.life AND code = '410' AND position > gone.position)) \
                      LIMIT ?2) RETURNING life";
        self.delete_in_steps(closed, self.attempts_read_at().await?.into())
            .await?;
        let losses = "DELETE FROM losses WHERE (tenant, life, first_position) IN \
                      (SELECT tenant, life, first_position FROM losses WHERE lost_at < ?1 LIMIT ?2) RETURNING life";
        self.delete_in_steps(losses, (now - retention.max(KEPT_AT_LEAST)).into())
            .await?;

        let indexed = "DELETE FROM log_index WHERE (segment, audience_key, last_position) IN \
                       (SELECT segment, audience_key, last_position FROM log_index WHERE segment < ?1 LIMIT ?2) RETURNING segment";
        self.delete_in_steps(indexed, (floor.position / SEGMENT_POSITIONS).into())
            .await?;

        // A job keeps its own event below the floor, where no reader sees it.
        let events = "DELETE FROM events WHERE position IN (SELECT position FROM events AS trimmed WHERE position <= ?1 \
                      AND NOT EXISTS (SELECT 1 FROM parked_publishes WHERE position = trimmed.position) \
                      AND NOT EXISTS (SELECT 1 FROM deliveries WHERE position = trimmed.position AND state <> 'closed') \
                      ORDER BY position LIMIT ?2) RETURNING position";
        let trimmed = self
            .delete_in_steps(events, floor.position.min(held).into())
            .await?;
        self.shared.database.give_back_room().await?;
        Ok(trimmed)
    }

    /// The position of the newest event that is older than `retention`.
    pub async fn last_expired(&self, head: &Head, retention: Duration) -> Result<Position> {
        let cutoff = self.shared.clock.now() - retention;
        Ok(self.last_before(head, head.floor, cutoff).await?.position)
    }

    pub(super) async fn delete_in_steps(&self, sql: &'static str, bound: Datum) -> Result<usize> {
        let mut deleted = 0;
        loop {
            let step = self
                .shared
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
}

impl Shared {
    pub fn forget_revocations(&self, floor: Position) {
        self.revocations
            .write()
            .forget(floor, self.clock.now() - KEPT_AT_LEAST);
    }
}
