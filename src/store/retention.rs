//! Trimming what is past `store.retention`, in steps short enough not to hold up publishers.

use std::time::Duration;

use super::database::Durability;
use super::row::{Datum, params};
use super::{Result, Shared, Store};
use crate::protocol::Position;

const ROWS_PER_STEP: usize = 1000;
/// Long enough for any request or cached answer that a row could still bear on.
const KEPT_AT_LEAST: Duration = Duration::from_mins(10);

impl Store {
    /// Trims the log and its bookkeeping, and says how many events went.
    pub async fn trim(&self, retention: Duration, window: Duration) -> Result<usize> {
        let now = self.shared.clock.now();
        let finished = "DELETE FROM owed WHERE key IN (SELECT key FROM owed WHERE done_at <= ?1 LIMIT ?2) RETURNING tries";
        self.delete_in_steps(finished, (now - window.max(KEPT_AT_LEAST)).into())
            .await?;

        let head = self.head().await?;
        let expired = self
            .last_before(&head, head.floor, now - retention)
            .await?
            .position;
        // No watermark is behind the older of these two, so no cursor that we gave out is trimmed early.
        // In this order, since a row is owed by the time that the position passes it.
        let settled = self.settled_position(window).await?;
        let sql = "SELECT MIN(first_position) FROM owed";
        let oldest_owed: Option<Position> = self.shared.database.one(sql, params![]).await?;
        let through = expired
            .min(settled)
            .min(oldest_owed.map_or(Position::MAX, |first| first - 1));
        let floor = self.cursor_at(&head, through).await?;
        if floor.position > head.floor.position {
            let mut edit = self.edit().await?;
            if floor.position > edit.head.floor.position {
                edit.head.floor = floor;
            }
            edit.commit().await?;
        }

        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let superseded = "DELETE FROM handovers WHERE handed_at < (SELECT MAX(handed_at) FROM handovers WHERE handed_at <= ?1)";
        transaction.write(superseded, params![now - window]);
        let spent = "DELETE FROM revocations WHERE position <= ?1 AND revoked_at < ?2";
        transaction.write(spent, params![floor.position, now - KEPT_AT_LEAST]);
        transaction.commit().await?;
        self.shared.forget_revocations(floor.position);

        let events = "DELETE FROM events WHERE position IN \
                      (SELECT position FROM events WHERE position <= ?1 ORDER BY position LIMIT ?2) RETURNING position";
        self.delete_in_steps(events, floor.position.into()).await
    }

    async fn delete_in_steps(&self, sql: &'static str, bound: Datum) -> Result<usize> {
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
