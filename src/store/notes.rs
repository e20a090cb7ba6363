//! What replicas tell each other of their refusals and readers, for operators alone.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::database::Durability;
use super::row::{Json, Word, params};
use super::{ReportStore, Result};
use crate::clock::Timestamp;
use crate::protocol::Tenant;

/// A replica that has been silent for this long has no streams.
const ALIVE_FOR: Duration = Duration::from_secs(10);
const DELETE: &str = "DELETE FROM replica_notes WHERE replica = ?1 AND note_key = ?2";

#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NoteKind {
    Refusal,
    Poller,
    Stream,
}

pub struct Note {
    /// Not 0, which is the key of a replica's sign of life.
    pub key: i64,
    pub kind: NoteKind,
    pub principal: Option<Arc<str>>,
    pub expires_at: Timestamp,
    pub json: String,
}

macro_rules! of_others {
    ($columns:literal, $rest:literal) => {
        concat!(
            "SELECT ",
            $columns,
            " FROM replica_notes WHERE kind = ?1 AND replica <> ?2 AND expires_at > ?3 AND (kind <> 'stream' OR replica IN \
             (SELECT replica FROM replica_notes WHERE kind = 'alive' AND expires_at > ?3))",
            $rest
        )
    };
}

impl ReportStore {
    /// False when the last sign of life is gone. This replica then has no notes, and must write them all.
    pub async fn note_alive(&self) -> Result<bool> {
        let (replica, now) = (self.shared.replica, self.shared.clock.now());
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let renew = "UPDATE replica_notes SET expires_at = ?2 WHERE replica = ?1 AND note_key = 0 RETURNING replica";
        let renewed = transaction.all::<()>(renew, params![replica, now + ALIVE_FOR]);
        let was_known = !renewed.await?.is_empty();
        if !was_known {
            transaction.write(
                "DELETE FROM replica_notes WHERE replica = ?1",
                params![replica],
            );
            transaction.write(
                "INSERT INTO replica_notes (replica, note_key, kind, tenant, expires_at, note) VALUES (?1, 0, 'alive', '', ?2, '')",
                params![replica, now + ALIVE_FOR],
            );
        }
        transaction.commit().await.map(|()| was_known)
    }

    /// Gives the keys that it wrote. It leaves out the principals that were erased after `Head::erasures` was `erasures`.
    pub async fn write_notes<'a>(&self, notes: &'a [Note], erasures: i64) -> Result<Vec<i64>> {
        let replica = self.shared.replica;
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let erased = transaction.tenants_erased_after(erasures).await?;
        let with_tenant = |note: &'a Note| Some((note, erased.spared(note.principal.as_deref())?));
        let notes = notes.iter().filter_map(with_tenant);
        let keys = notes.clone().map(|(note, _)| params![replica, note.key]);
        transaction.write_each(DELETE, keys.collect());
        let columns = |(note, tenant): (&Note, Tenant)| {
            params![
                replica,
                note.key,
                Word(note.kind),
                tenant,
                note.expires_at,
                &*note.json
            ]
        };
        transaction.write_each(
            "INSERT INTO replica_notes (replica, note_key, kind, tenant, expires_at, note) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            notes.clone().map(columns).collect(),
        );
        transaction.commit().await?;
        Ok(notes.map(|(note, _)| note.key).collect())
    }

    pub async fn delete_notes(&self, keys: &[i64]) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let each = keys.iter().map(|&key| params![self.shared.replica, key]);
        transaction.write_each(DELETE, each.collect());
        transaction.commit().await
    }

    /// Those of the other replicas, about one tenant or about any.
    pub async fn notes<T: DeserializeOwned>(
        &self,
        kind: NoteKind,
        tenant: Option<&Tenant>,
    ) -> Result<Vec<T>> {
        let mut values = params![Word(kind), self.shared.replica, self.shared.clock.now()];
        values.extend(tenant.map(Into::into));
        let sql = match tenant {
            Some(_) => of_others!("note", " AND tenant = ?4"),
            None => of_others!("note", ""),
        };
        let notes: Vec<Json<T>> = self.shared.database.all(sql, values).await?;
        Ok(notes.into_iter().map(|Json(note)| note).collect())
    }

    pub async fn count_notes(&self, kind: NoteKind) -> Result<usize> {
        let values = params![Word(kind), self.shared.replica, self.shared.clock.now()];
        let sql = of_others!("COUNT(*)", "");
        self.shared.database.one(sql, values).await
    }

    pub(super) async fn trim_notes(&self) -> Result<()> {
        let sql = "DELETE FROM replica_notes WHERE (replica, note_key) IN (SELECT replica, note_key FROM replica_notes \
                   WHERE expires_at <= ?1 OR (kind = 'stream' AND replica NOT IN (SELECT replica FROM replica_notes WHERE kind = 'alive')) \
                   LIMIT ?2) RETURNING replica";
        let now = self.shared.clock.now();
        self.shared.delete_in_steps(sql, now.into()).await.map(drop)
    }
}
