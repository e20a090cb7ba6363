//! The cursor that a webhook subscriber can keep. Every event before it was handed to Outpost more than
//! a retry window ago, and is not known to have failed since.

use std::time::Duration;

use super::row::params;
use super::transaction::Transaction;
use super::{Result, Store};
use crate::clock::{Timestamp, millis};
use crate::protocol::ids::Life;
use crate::protocol::{Cursor, Position};

/// How many earlier positions are remembered over one retry window: of the relay, and of each lane.
const HANDOVERS_PER_WINDOW: i64 = 200;
const HOLDS_PER_WINDOW: i64 = 20;

impl Store {
    /// Where the relay stood `window` ago.
    pub async fn position_a_window_ago(&self, window: Duration) -> Result<Position> {
        let sql =
            "SELECT position FROM handovers WHERE handed_at <= ?1 ORDER BY handed_at DESC LIMIT 1";
        let position = self
            .shared
            .database
            .first(sql, params![self.shared.clock.now() - window]);
        Ok(position.await?.unwrap_or(0))
    }

    /// It is never before `floor`.
    pub async fn watermark(
        &self,
        tenant: &str,
        life: Life,
        floor: Position,
        window: Duration,
    ) -> Result<Cursor> {
        // One statement, so that nothing is missed on its way from one table to another.
        let sql = "SELECT MIN(position) FROM ( \
                   SELECT COALESCE(MAX(position), 0) AS position FROM handovers \
                       WHERE handed_at = (SELECT MAX(handed_at) FROM handovers WHERE handed_at <= ?3) \
                   UNION ALL SELECT rewind_to FROM subscriptions WHERE life = ?2 \
                   UNION ALL SELECT position FROM lanes WHERE tenant = ?1 AND life = ?2 \
                   UNION ALL SELECT MIN(position) FROM holds WHERE life = ?2 AND handed_at > ?3 \
                   UNION ALL SELECT MIN(position) - 1 FROM parked_publishes WHERE tenant = ?1 AND life = ?2 \
                   UNION ALL SELECT MIN(position) - 1 FROM deliveries WHERE life = ?2 AND state <> 'closed' \
                   ) AS limits";
        let values = params![tenant, life, self.shared.clock.now() - window];
        let position: Position = self.shared.database.one(sql, values).await?;
        self.cursor_at(&self.head().await?, position.max(floor))
            .await
    }
}

pub fn note_handover(
    transaction: &mut Transaction,
    position: Position,
    now: Timestamp,
    window: Duration,
) {
    let sql = "INSERT INTO handovers (handed_at, position) VALUES (?1, ?2) \
               ON CONFLICT (handed_at) DO UPDATE SET position = excluded.position";
    transaction.write(
        sql,
        params![rounded_up(now, window, HANDOVERS_PER_WINDOW), position],
    );
}

/// Keeps a watermark at or before `position` for one more window.
pub fn hold(
    transaction: &mut Transaction,
    life: Life,
    position: Position,
    now: Timestamp,
    window: Duration,
) {
    let sql = "INSERT INTO holds (life, handed_at, position) VALUES (?1, ?2, ?3) ON CONFLICT (life, handed_at) \
               DO UPDATE SET position = excluded.position WHERE excluded.position < holds.position";
    transaction.write(
        sql,
        params![life, rounded_up(now, window, HOLDS_PER_WINDOW), position],
    );
}

/// Up, so that a watermark errs on the early side.
fn rounded_up(time: Timestamp, window: Duration, steps: i64) -> i64 {
    let step = (millis(window) / steps).max(1);
    (time.0 / step + 1) * step
}
