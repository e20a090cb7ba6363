//! The cursor that a webhook subscriber can keep. Each event before it was accepted by the callback, or is owed no more.

use futures_util::future::try_join;

use super::row::params;
use super::{Head, RelayStore, Result};
use crate::protocol::ids::Life;
use crate::protocol::{Cursor, Position, Tenant};

impl RelayStore {
    /// It is never before `floor`.
    pub async fn watermark(&self, tenant: &Tenant, life: Life, floor: Position) -> Result<Cursor> {
        let (position, head) = self.accepted_through(tenant, life).await?;
        self.watermark_at(position.max(floor), &head).await
    }

    /// Also says whether a `gap` is owed for something before it.
    pub async fn watermark_and_gap(
        &self,
        tenant: &Tenant,
        life: Life,
        floor: Position,
    ) -> Result<(Cursor, bool)> {
        let (position, head) = self.accepted_through(tenant, life).await?;
        // After the position, which passes a loss only once its gap is owed.
        try_join(
            self.watermark_at(position.max(floor), &head),
            self.shared.owes_gap(life),
        )
        .await
    }

    async fn accepted_through(&self, tenant: &Tenant, life: Life) -> Result<(Position, Head)> {
        // One statement, so that nothing is missed on its way from one table to another.
        let sql = "SELECT MIN(position) FROM (SELECT position FROM relay_state \
                   UNION ALL SELECT rewind_to FROM subscriptions WHERE life = ?2 \
                   UNION ALL SELECT position FROM lanes WHERE tenant = ?1 AND life = ?2 \
                   UNION ALL SELECT MIN(position) - 1 FROM parked_publishes WHERE tenant = ?1 AND life = ?2 \
                   UNION ALL SELECT MIN(position) - 1 FROM webhooks WHERE life = ?2 AND step IS NOT NULL AND kind = 'event' \
                   ) AS limits";
        try_join(
            self.shared.database.one(sql, params![tenant, life]),
            self.log.head(),
        )
        .await
    }

    async fn watermark_at(&self, position: Position, head: &Head) -> Result<Cursor> {
        let cursor = self.log.cursor_at(head, position).await?;
        // An open webhook can outlast its event's place in the log. Resuming from before it then says `truncated`.
        let position = position.min(cursor.position);
        Ok(Cursor { position, ..cursor })
    }
}
