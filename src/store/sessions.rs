//! Who is signed in to the console, on any replica.

use super::database::Durability;
use super::row::params;
use super::{Result, SessionStore};
use crate::clock::Timestamp;

impl SessionStore {
    pub async fn begin_session(&self, id: &str, expires_at: Timestamp) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        transaction.write(
            "DELETE FROM console_sessions WHERE expires_at <= ?1",
            params![self.shared.clock.now()],
        );
        transaction.write(
            "INSERT INTO console_sessions (id, expires_at) VALUES (?1, ?2)",
            params![id, expires_at],
        );
        transaction.commit().await
    }

    pub async fn has_session(&self, id: &str) -> Result<bool> {
        let sql = "SELECT id FROM console_sessions WHERE id = ?1 AND expires_at > ?2";
        let values = params![id, self.shared.clock.now()];
        Ok(self
            .shared
            .database
            .first::<()>(sql, values)
            .await?
            .is_some())
    }

    pub async fn end_session(&self, id: &str) -> Result<()> {
        let (sql, database) = (
            "DELETE FROM console_sessions WHERE id = ?1",
            &self.shared.database,
        );
        database.execute(Durability::Synced, sql, params![id]).await
    }
}
