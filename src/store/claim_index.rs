//! The subscriptions by the values of their claims. It only narrows a search, and whatever has changed since it was
//! written is read beside it.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::database::Durability;
use super::retention::ROWS_PER_STEP;
use super::revocations::members;
use super::row::{Json, params};
use super::{ListingStore, Result, Subscription};
use crate::catalog::claim;
use crate::clock::Timestamp;
use crate::protocol::ids::{self, Life};

/// What the index covers.
#[derive(Clone, PartialEq)]
pub struct IndexedClaims {
    pub names: BTreeSet<String>,
    /// A revision of the subscriptions.
    pub through: i64,
}

impl ListingStore {
    pub async fn indexed_claims(&self) -> Result<IndexedClaims> {
        let sql = "SELECT indexed_claims, claims_indexed_through FROM relay_state";
        let (Json(names), through) = self.shared.database.one(sql, params![]).await?;
        Ok(IndexedClaims { names, through })
    }

    /// Adds `rows`, with which the index covers `covered`. Nothing is taken out while its life is remembered.
    pub async fn index_claims(&self, rows: &[Subscription], covered: &IndexedClaims) -> Result<()> {
        let mut entries = Vec::new();
        for (row, name) in rows
            .iter()
            .flat_map(|row| covered.names.iter().map(move |name| (row, name)))
        {
            let spellings = claim::spellings(&row.identity, name).into_iter();
            entries.extend(spellings.map(|spelling| params![key_of(name, &spelling), row.life]));
        }
        let (database, mut steps) = (
            &self.shared.database,
            entries.chunks(ROWS_PER_STEP).peekable(),
        );
        loop {
            let mut transaction = database.begin(Durability::Deferred).await?;
            transaction.write_each(
                "INSERT INTO subscription_claims (claim_key, life) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                steps.next().unwrap_or_default().to_vec(),
            );
            if steps.peek().is_none() {
                let cover =
                    "UPDATE relay_state SET indexed_claims = ?1, claims_indexed_through = ?2";
                transaction.write(cover, params![Json(&covered.names), covered.through]);
                return transaction.commit().await;
            }
            transaction.commit().await?;
        }
    }

    /// The id and life of each that may have all of `claims`. `None` where the index has none of their names.
    pub async fn lives_with_claims(
        &self,
        claims: &Map<String, Value>,
    ) -> Result<Option<BTreeSet<(String, Life)>>> {
        if claims.is_empty() {
            return Ok(None);
        }
        let (database, indexed) = (&self.shared.database, self.indexed_claims().await?);
        let Some((name, values)) = claims
            .iter()
            .find(|(name, _)| indexed.names.contains(*name))
        else {
            return Ok(None);
        };
        // With both bounds, Postgres expects few rows and takes the index.
        let changed = "SELECT id, life FROM subscriptions WHERE revision > ?1 AND revision <= ?2 \
                       UNION ALL SELECT id, life FROM past_subscriptions WHERE revision > ?1 AND revision <= ?2";
        let mut lives = database
            .all(changed, params![indexed.through, i64::MAX])
            .await?;
        let filed = "SELECT COALESCE((SELECT id FROM subscriptions WHERE life = filed.life), \
                     (SELECT id FROM past_subscriptions WHERE life = filed.life), ''), life \
                     FROM subscription_claims AS filed WHERE claim_key = ?1";
        let spellings = members(values).iter().filter_map(claim::spelling);
        let keys = spellings.map(|spelling| params![key_of(name, &spelling)]);
        lives.extend(
            database
                .each::<(String, Life)>(filed, keys.collect())
                .await?,
        );
        Ok(Some(lives.into_iter().collect()))
    }

    pub(super) async fn unindex_those_ended_before(&self, cutoff: Timestamp) -> Result<()> {
        let sql = "DELETE FROM subscription_claims WHERE (claim_key, life) IN (SELECT claim_key, life FROM subscription_claims \
                   WHERE life IN (SELECT life FROM past_subscriptions WHERE stage_at < ?1) LIMIT ?2) RETURNING life";
        self.shared
            .delete_in_steps(sql, cutoff.into())
            .await
            .map(drop)
    }
}

fn key_of(name: &str, spelling: &str) -> i64 {
    ids::fingerprint(&[name.as_bytes(), spelling.as_bytes()])
}
