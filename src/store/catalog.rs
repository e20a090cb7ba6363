//! The deployment's catalog. Schemas are stored apart and one at a time, since all of them in one
//! transaction would hold up publishers.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::columns::{columns, select};
use super::database::Durability;
use super::row::{Json, Word, params};
use super::subscription::select_subscriptions;
use super::{CatalogStore, Edit, Result, Subscription};
use crate::catalog::Reshaped;
use crate::protocol::RpcError;
use crate::protocol::ids::Life;

pub struct StoredCatalog {
    pub revision: i64,
    /// The hash of `declarations`.
    pub fingerprint: String,
    pub loaded_by: LoadedBy,
    pub reshaped: Reshaped,
    /// A JSON array.
    pub declarations: String,
}
columns!(StoredCatalog { revision as "catalog_revision", fingerprint, loaded_by: Word, reshaped: Json, declarations });

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LoadedBy {
    #[default]
    Start,
    Reload,
}

const SCHEMA_HASHES: &str = "SELECT hash FROM payload_schemas";

impl CatalogStore {
    /// `None` until a server has started on this store.
    pub async fn catalog(&self) -> Result<Option<StoredCatalog>> {
        let sql = select!(StoredCatalog, "FROM catalog, log_head");
        self.shared.database.first(sql, params![]).await
    }

    pub async fn has_had_catalog(&self, fingerprint: &str) -> Result<bool> {
        let sql = "SELECT fingerprint FROM catalog_history WHERE fingerprint = ?1";
        let found = self.shared.database.first::<()>(sql, params![fingerprint]);
        Ok(found.await?.is_some())
    }

    pub async fn schema_hashes(&self) -> Result<Vec<String>> {
        self.shared.database.all(SCHEMA_HASHES, params![]).await
    }

    pub async fn schema(&self, hash: &str) -> Result<Option<String>> {
        let sql = "SELECT json FROM payload_schemas WHERE hash = ?1";
        self.shared.database.first(sql, params![hash]).await
    }

    /// The commit of the catalog that names it puts it on disk.
    pub async fn add_schema(&self, hash: &str, json: &str) -> Result<()> {
        let sql = "INSERT INTO payload_schemas (hash, json) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        let values = params![hash, json];
        self.shared
            .database
            .execute(Durability::Deferred, sql, values)
            .await
    }

    /// Does nothing once `revision`, which has no use for the schema, has been replaced.
    pub async fn remove_schema(&self, hash: &str, revision: i64) -> Result<()> {
        let sql = "DELETE FROM payload_schemas WHERE hash = ?1 AND (SELECT catalog_revision FROM log_head) = ?2";
        let values = params![hash, revision];
        self.shared
            .database
            .execute(Durability::Deferred, sql, values)
            .await
    }

    pub async fn has_endings(&self) -> Result<bool> {
        let sql = "SELECT life FROM endings LIMIT 1";
        Ok(self
            .shared
            .database
            .first::<()>(sql, params![])
            .await?
            .is_some())
    }
}

impl Edit {
    pub async fn schema_hashes(&mut self) -> Result<Vec<String>> {
        self.transaction.all(SCHEMA_HASHES, params![]).await
    }

    /// That of the catalog in force.
    pub async fn reshaped(&mut self) -> Result<Reshaped> {
        let sql = "SELECT reshaped FROM catalog";
        let stored = self.transaction.all(sql, params![]).await?.pop();
        Ok(stored.map_or_else(Reshaped::default, |Json(reshaped)| reshaped))
    }

    pub fn replace_catalog(&mut self, catalog: &StoredCatalog) {
        self.head.catalog_revision = catalog.revision;
        let replace = "INSERT INTO catalog (only_row, fingerprint, loaded_by, declarations, reshaped) \
                       VALUES (1, ?1, ?2, ?3, ?4) \
                       ON CONFLICT (only_row) DO UPDATE SET fingerprint = ?1, loaded_by = ?2, declarations = ?3, reshaped = ?4";
        let values = params![
            &*catalog.fingerprint,
            Word(catalog.loaded_by),
            &*catalog.declarations,
            Json(&catalog.reshaped)
        ];
        self.transaction.write(replace, values);
        let remember =
            "INSERT INTO catalog_history (fingerprint) VALUES (?1) ON CONFLICT DO NOTHING";
        self.transaction
            .write(remember, params![&*catalog.fingerprint]);
    }

    /// Far quicker than ending them, which can then be done in steps and outlasts a crash.
    pub fn schedule_endings<'a>(&mut self, endings: impl Iterator<Item = (Life, &'a RpcError)>) {
        let sql = "INSERT INTO endings (life, error) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        let rows = endings.map(|(life, error)| params![life, Json(error)]);
        self.transaction.write_each(sql, rows.collect());
    }

    /// Up to `limit` scheduled endings, which the caller carries out in this edit.
    pub async fn take_endings(&mut self, limit: usize) -> Result<Vec<(Subscription, RpcError)>> {
        let first = select_subscriptions!(
            "WHERE life IN (SELECT life FROM endings ORDER BY life LIMIT ?1) ORDER BY life"
        );
        let rows: Vec<Subscription> = self.transaction.all(first, params![limit]).await?;
        let take = "DELETE FROM endings WHERE life IN (SELECT life FROM endings ORDER BY life LIMIT ?1) \
                    RETURNING life, error";
        let errors: Vec<(Life, Json<RpcError>)> =
            self.transaction.all(take, params![limit]).await?;
        let mut errors: HashMap<_, _> = errors.into_iter().collect();
        let with_error =
            |row: Subscription| errors.remove(&row.life).map(|Json(error)| (row, error));
        Ok(rows.into_iter().filter_map(with_error).collect())
    }
}
