//! Who changed what.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::columns::{Columns, columns, select, sql};
use super::database::Durability;
use super::row::{Json, Word, params};
use super::{AuditStore, Result};
use crate::clock::Timestamp;

const KEPT: Duration = Duration::from_hours(400 * 24);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    #[serde(skip)]
    pub number: i64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// The name of a token.
    pub actor: String,
    pub action: String,
    pub outcome: AuditOutcome,
    /// What it was about, such as a `selector` or a `subscription`, and its `result`.
    #[serde(flatten)]
    #[schema(value_type = HashMap<String, Value>)]
    pub details: Map<String, Value>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AuditOutcome {
    /// It is under way, or the server stopped meanwhile.
    Unfinished,
    Done,
    /// Some of it may have been done.
    Failed,
}

columns!(AuditEntry { number, at as "created_at", actor, action, outcome: Word, details: Json });

impl AuditStore {
    /// Gives it its number. Where `request` has an entry already, this gives that one's outcome and adds nothing.
    pub async fn add_audit_entry(
        &self,
        request: &str,
        entry: &mut AuditEntry,
    ) -> Result<Option<AuditOutcome>> {
        let mut transaction = self.shared.database.begin(Durability::Synced).await?;
        let state =
            "SELECT (SELECT outcome FROM audit_log WHERE request = ?1), MAX(number) FROM audit_log";
        let (earlier, last): (Option<Word<_>>, Option<i64>) =
            transaction.one(state, params![request]).await?;
        if let Some(Word(outcome)) = earlier {
            return Ok(Some(outcome));
        }
        entry.number = last.unwrap_or(0) + 1;
        let insert = sql!(
            "INSERT INTO audit_log (request, {}) VALUES ({})",
            AuditEntry::names(),
            <(String, AuditEntry)>::placeholders()
        );
        transaction.write(insert, (request.to_owned(), &*entry).values());
        transaction.commit().await.map(|()| None)
    }

    /// Applies `change` to the entry as it is now, since an erasure may have edited it.
    pub async fn edit_audit_entry(
        &self,
        number: i64,
        change: impl FnOnce(&mut AuditEntry),
    ) -> Result<Option<AuditEntry>> {
        let mut transaction = self.shared.database.begin(Durability::Synced).await?;
        let found = transaction.all::<AuditEntry>(
            select!(AuditEntry, "FROM audit_log WHERE number = ?1"),
            params![number],
        );
        let Some(mut entry) = found.await?.pop() else {
            return Ok(None);
        };
        let before = entry.outcome;
        change(&mut entry);
        // SQLite's rewrite tells the two apart: finishing an entry takes nothing out of it.
        let sql = match entry.outcome == before {
            true => "UPDATE audit_log SET details = ?3, outcome = ?2 WHERE number = ?1",
            false => "UPDATE audit_log SET outcome = ?2, details = ?3 WHERE number = ?1",
        };
        transaction.write(
            sql,
            params![number, Word(entry.outcome), Json(&entry.details)],
        );
        transaction.commit().await.map(|()| Some(entry))
    }

    pub async fn delete_audit_entry(&self, number: i64) -> Result<()> {
        let (sql, database) = (
            "DELETE FROM audit_log WHERE number = ?1",
            &self.shared.database,
        );
        (database.execute(Durability::Synced, sql, params![number])).await
    }

    /// Newest first.
    pub async fn audit_before(&self, number: i64, limit: usize) -> Result<Vec<AuditEntry>> {
        let sql = select!(
            AuditEntry,
            "FROM audit_log WHERE number < ?1 ORDER BY number DESC LIMIT ?2"
        );
        self.shared.database.all(sql, params![number, limit]).await
    }

    pub async fn count_audit_entries(&self) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM audit_log";
        self.shared.database.one(sql, params![]).await
    }

    pub(super) async fn trim_audit(&self) -> Result<()> {
        let sql = "DELETE FROM audit_log WHERE number IN (SELECT number FROM audit_log WHERE created_at < ?1 LIMIT ?2) RETURNING number";
        let cutoff = self.shared.clock.now() - KEPT;
        self.shared
            .delete_in_steps(sql, cutoff.into())
            .await
            .map(drop)
    }
}
