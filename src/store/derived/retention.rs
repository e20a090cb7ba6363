//! What derived types keep from being trimmed, and what is trimmed of theirs.

use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::store::database::Durability;
use crate::store::row::params;
use crate::store::{DerivedStore, Result, Shared};

impl DerivedStore {
    /// How far the events from before `cutoff` may go: not past one that is unread, or in an open window.
    pub(in crate::store) async fn unneeded_through(&self, cutoff: Timestamp) -> Result<Position> {
        // One statement, since a step turns unread events into windows.
        let sql = "SELECT MIN(position), \
                   MIN((SELECT MIN(oldest) - 1 FROM windows WHERE windows.series = series.id AND due_at <= ?1 + reach)) \
                   FROM series WHERE stage = 'current'";
        let (read, closed): (Option<Position>, Option<Position>) =
            self.shared.database.one(sql, params![cutoff]).await?;
        Ok(read
            .into_iter()
            .chain(closed)
            .min()
            .unwrap_or(Position::MAX))
    }

    pub(in crate::store) async fn trim_derived(&self, floor: Position) -> Result<()> {
        let lineages = "DELETE FROM lineages WHERE position IN \
                        (SELECT position FROM lineages WHERE position <= ?1 ORDER BY position LIMIT ?2) RETURNING position";
        self.shared.delete_in_steps(lineages, floor.into()).await?;
        let database = &self.shared.database;
        let dropped = "SELECT id FROM series WHERE stage = 'dropped'";
        for id in database.all::<i64>(dropped, params![]).await? {
            let windows = "DELETE FROM windows WHERE series = ?1 AND key IN \
                           (SELECT key FROM windows WHERE series = ?1 LIMIT ?2) RETURNING series";
            self.shared.delete_in_steps(windows, id.into()).await?;
            let spent = "DELETE FROM series WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM lineages WHERE lineages.series = ?1)";
            database
                .execute(Durability::Deferred, spent, params![id])
                .await?;
        }
        Ok(())
    }
}

impl Shared {
    /// The last position of which nothing can be read above `floor`, not even in a derived event.
    pub(in crate::store) async fn forgotten_through(&self, floor: Position) -> Result<Position> {
        let sql = "SELECT oldest FROM lineages WHERE oldest <= ?1 AND position > ?1 ORDER BY oldest LIMIT 1";
        let oldest: Option<Position> = self.database.first(sql, params![floor]).await?;
        Ok(oldest.map_or(floor, |oldest| oldest - 1))
    }
}
