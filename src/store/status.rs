//! How delivery is going for the whole deployment, as the leader and the ledger have recorded it.

use super::columns::{columns, select};
use super::database::Durability;
use super::row::{Word, params};
use super::{LossCause, RelayStore, Result};
use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::protocol::ids::Life;

pub struct RelayRecord {
    pub position: Position,
    /// Why the relay is waiting for Outpost, while it is.
    pub outage: Option<String>,
    /// When the leader last checked on Outpost, and what was wrong then.
    pub checked_at: Timestamp,
    pub outpost_error: Option<String>,
}
columns!(RelayRecord {
    position,
    outage,
    checked_at,
    outpost_error
});

impl RelayStore {
    pub async fn relay_record(&self) -> Result<RelayRecord> {
        let sql = select!(RelayRecord, "FROM relay_state");
        self.shared.database.one(sql, params![]).await
    }

    pub async fn record_outage(&self, cause: Option<&str>) -> Result<()> {
        let (sql, database) = ("UPDATE relay_state SET outage = ?1", &self.shared.database);
        (database.execute(Durability::Deferred, sql, params![cause])).await
    }

    pub async fn record_outpost_check(&self, error: Option<&str>) -> Result<()> {
        let sql = "UPDATE relay_state SET checked_at = ?1, outpost_error = ?2";
        let (database, values) = (
            &self.shared.database,
            params![self.shared.clock.now(), error],
        );
        database.execute(Durability::Deferred, sql, values).await
    }

    /// How many live subscriptions have a callback that is failing, and the life of one.
    pub async fn count_failing(&self) -> Result<(usize, Option<Life>)> {
        let sql = "SELECT COUNT(*), MIN(life) FROM subscriptions WHERE stage = 'active' AND expires_at > ?1 AND life IN \
                   (SELECT life FROM callbacks WHERE failing_since IS NOT NULL UNION SELECT life FROM lanes WHERE reason = 'receiver_down')";
        let values = params![self.shared.clock.now()];
        self.shared.database.one(sql, values).await
    }

    /// The webhooks that Outpost took before `time`, and of which no attempt is on record.
    pub async fn count_unattempted_before(&self, time: Timestamp) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM webhooks WHERE step IS NOT NULL AND state = 'handed_over' AND sent_at < ?1";
        self.shared.database.one(sql, params![time]).await
    }

    /// How many events were lost for each cause.
    pub async fn count_lost_since(&self, time: Timestamp) -> Result<Vec<(LossCause, usize)>> {
        let sql = "SELECT cause, CAST(SUM(events) AS BIGINT) FROM losses WHERE lost_at >= ?1 GROUP BY cause ORDER BY cause";
        let counts: Vec<(Word<_>, _)> = self.shared.database.all(sql, params![time]).await?;
        Ok(counts
            .into_iter()
            .map(|(Word(cause), events)| (cause, events))
            .collect())
    }
}
