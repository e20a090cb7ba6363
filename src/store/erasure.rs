//! Erasing. An event's row stays, so that cursors hold and its id is still a duplicate.
//!
//! Each step counts in `Head::erasures`, which tells every replica that its copies of events are outdated.

use std::collections::BTreeSet;

use super::database::{Durability, Statement};
use super::log::{decode_events, select_at};
use super::row::{Json, Word, params};
use super::subscription::select_subscriptions;
use super::{Edit, ErasureStore, Result, Subscription};
use crate::catalog::derived::keys_after_erasure;
use crate::protocol::{Position, Tenant};
use crate::store::EndReason;

impl ErasureStore {
    /// Says how many were not erased already.
    pub async fn erase_events(&self, positions: &[Position]) -> Result<usize> {
        let mut edit = self.shared.edit().await?;
        let erased = edit.erase_events(positions).await?;
        edit.commit().await?;
        Ok(erased)
    }

    /// Takes `principals` out of these events. Says how many were left with none, and so erased.
    pub async fn erase_from_principals(
        &self,
        principals: &BTreeSet<String>,
        positions: &[Position],
    ) -> Result<usize> {
        let mut edit = self.shared.edit().await?;
        let [rows] = edit.transaction.run([select_at(positions)]).await?;
        let (mut emptied, mut narrowed) = (Vec::new(), Vec::new());
        let series = edit.all_series().await?;
        let events = decode_events(rows)?;
        edit.rekey_windows(&series, &events);
        for event in events {
            let keys = keys_after_erasure(&event, series.iter().map(|one| &one.derivation));
            let (position, now) = (event.position, self.shared.clock.now());
            let mut rest = event.principals.unwrap_or_default();
            rest.retain(|one| !principals.contains(one));
            match rest.is_empty() {
                true => emptied.push(position),
                false => narrowed.push(params![position, Json(rest), now, Json(keys)]),
            }
        }
        let narrow = "UPDATE events SET principals = ?2, erased_at = ?3, window_keys = ?4 WHERE position = ?1";
        edit.transaction.write_each(narrow, narrowed);
        let erased = edit.erase_events(&emptied).await?;
        edit.commit().await?;
        Ok(erased)
    }

    /// A callback is needed until its destination has gone, for the `terminated` envelope.
    pub async fn erase_callbacks_of(&self, tenant: &Tenant) -> Result<()> {
        let sql = "UPDATE subscriptions SET url = 'about:blank' WHERE tenant = ?1 AND stage = 'deleted' AND end_reason = ?2";
        let values = params![tenant, Word(EndReason::Erased)];
        let database = &self.shared.database;
        database.execute(Durability::Synced, sql, values).await
    }

    /// Leaves nothing that was erased or deleted readable in the database's files, where they are ours.
    pub async fn scrub(&self) -> Result<()> {
        self.shared.database.scrub().await
    }
}

impl Edit {
    async fn erase_events(&mut self, positions: &[Position]) -> Result<usize> {
        self.head.erasures += 1;
        let now = self.shared.clock.now();
        for forget in [
            "DELETE FROM parked_publishes WHERE position = ?1",
            "UPDATE webhooks SET data_hash = NULL WHERE position = ?1 AND step IS NOT NULL",
            // Those that Outpost has queued are followed to their end.
            "UPDATE webhooks SET closes_as = 'withheld', step = 'lookup', due_at = 0 \
             WHERE position = ?1 AND step <> 'lookup'",
        ] {
            let each = positions.iter().map(|&one| params![one]);
            self.transaction.write_each(forget, each.collect());
        }
        let erase = Statement {
            sql: "UPDATE events SET data = 'null', principals = '[]', window_keys = NULL, traceparent = NULL, erased_at = ?2 \
                  WHERE position = ?1 AND data <> 'null' RETURNING position",
            each: positions.iter().map(|&one| params![one, now]).collect(),
        };
        let [erased] = self.transaction.run([erase]).await?;
        Ok(erased.len())
    }

    /// Deletes the tenant's history. Gives its rows that Outpost may still know, for the caller to end.
    pub async fn erase_tenant(&mut self, tenant: &Tenant) -> Result<Vec<Subscription>> {
        self.head.erasures += 1;
        self.transaction.write(
            "INSERT INTO erased_tenants (erasure, tenant, erased_at, is_in_outpost) VALUES (?1, ?2, ?3, 1)",
            params![self.head.erasures, tenant, self.shared.clock.now()],
        );
        for delete in [
            "DELETE FROM subscription_claims WHERE life IN (SELECT life FROM subscriptions WHERE tenant = ?1 \
             UNION ALL SELECT life FROM past_subscriptions WHERE tenant = ?1)",
            "DELETE FROM past_subscriptions WHERE tenant = ?1",
            "DELETE FROM usage_by_hour WHERE caller IN (SELECT id FROM callers WHERE tenant = ?1)",
            "DELETE FROM callers WHERE tenant = ?1",
            "DELETE FROM replica_notes WHERE tenant = ?1",
            "DELETE FROM wake_ups WHERE tenant = ?1",
            "DELETE FROM losses WHERE tenant = ?1",
            "DELETE FROM callbacks WHERE tenant = ?1",
            "DELETE FROM parked_publishes WHERE tenant = ?1",
        ] {
            self.transaction.write(delete, params![tenant]);
        }
        let rows = select_subscriptions!("WHERE tenant = ?1");
        self.transaction.all(rows, params![tenant]).await
    }
}
