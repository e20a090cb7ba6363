//! The cursor that a webhook subscriber can keep. Each event before it was accepted by the callback, or is owed no more.

use super::row::params;
use super::{Result, Store};
use crate::protocol::ids::Life;
use crate::protocol::{Cursor, Position};

impl Store {
    /// It is never before `floor`.
    pub async fn watermark(&self, tenant: &str, life: Life, floor: Position) -> Result<Cursor> {
        // One statement, so that nothing is missed on its way from one table to another.
        let sql = "SELECT MIN(position) FROM (SELECT position FROM relay_state \
                   UNION ALL SELECT rewind_to FROM subscriptions WHERE life = ?2 \
                   UNION ALL SELECT position FROM lanes WHERE tenant = ?1 AND life = ?2 \
                   UNION ALL SELECT MIN(position) - 1 FROM parked_publishes WHERE tenant = ?1 AND life = ?2 \
                   UNION ALL SELECT MIN(position) - 1 FROM webhooks WHERE life = ?2 AND step IS NOT NULL AND kind = 'event' \
                   ) AS limits";
        let position: Position = self.shared.database.one(sql, params![tenant, life]).await?;
        let (position, head) = (position.max(floor), self.head().await?);
        let cursor = self.cursor_at(&head, position).await?;
        // An open webhook can outlast its event's place in the log. Resuming from before it then says `truncated`.
        Ok(Cursor {
            position: position.min(cursor.position),
            ..cursor
        })
    }
}
