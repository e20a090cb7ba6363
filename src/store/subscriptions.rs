//! Finding subscriptions. `edit` changes them.

use url::Url;

use super::columns::{Columns, columns, sql};
use super::database::Durability;
use super::inspection::COUNT_SUSPENDED;
use super::row::{Word, params};
use super::subscription::select_subscriptions;
use super::{Changes, Result, Subscription, SubscriptionStore};
use crate::clock::Timestamp;
use crate::protocol::Tenant;
use crate::protocol::ids::Life;
use crate::store::EndReason;

/// What a subscribe needs to know of its tenant's other rows.
pub struct TenantRecord {
    /// When the callback last answered a challenge for this tenant.
    pub verified_at: Option<Timestamp>,
    pub others_live: usize,
}
columns!(TenantRecord {
    verified_at as "(SELECT MAX(verified_at) FROM subscriptions WHERE tenant = ?1 AND url = ?2)",
    others_live as "(SELECT COUNT(*) FROM subscriptions WHERE tenant = ?1 AND stage IN ('active', 'suspended') AND id <> ?3 AND expires_at > ?4)",
});

impl SubscriptionStore {
    pub async fn subscription(&self, life: Life) -> Result<Option<Subscription>> {
        self.shared
            .database
            .first(select_subscriptions!("WHERE life = ?1"), params![life])
            .await
    }

    /// Of those of `lives` that have a row.
    pub async fn subscriptions_with(&self, lives: &[Life]) -> Result<Vec<Subscription>> {
        let each = lives.iter().map(|&life| params![life]).collect();
        let sql = select_subscriptions!("WHERE life = ?1");
        self.shared.database.each(sql, each).await
    }

    /// Every life that an id still has a row for, newest first.
    pub async fn lives_of(&self, id: &str) -> Result<Vec<Subscription>> {
        self.shared
            .database
            .all(
                select_subscriptions!("WHERE id = ?1 ORDER BY created_at DESC"),
                params![id],
            )
            .await
    }

    /// The tenant's rows that have or may have a destination.
    pub async fn subscriptions_of(&self, tenant: &Tenant) -> Result<Vec<Subscription>> {
        let sql = select_subscriptions!(
            "WHERE tenant = ?1 AND stage IN ('pending', 'active', 'suspended', 'ended')"
        );
        self.shared.database.all(sql, params![tenant]).await
    }

    pub async fn tombstones_of(&self, tenant: &Tenant) -> Result<Vec<Subscription>> {
        self.shared
            .database
            .all(
                select_subscriptions!("WHERE tenant = ?1 AND stage = 'deleted'"),
                params![tenant],
            )
            .await
    }

    /// For the subscription `id`, whose callback is at `url`.
    pub async fn tenant_record(
        &self,
        tenant: &Tenant,
        id: &str,
        url: &Url,
    ) -> Result<TenantRecord> {
        let sql = sql!("SELECT {}", TenantRecord::names());
        let values = params![tenant, url.as_str(), id, self.shared.clock.now()];
        self.shared.database.one(sql, values).await
    }

    pub fn changed_after(&self, revision: i64) -> Changes {
        let sql = select_subscriptions!("WHERE revision > ?1 ORDER BY revision LIMIT ?2");
        Changes::after(revision, self.shared.clone(), sql)
    }

    pub async fn count_live_subscriptions(&self) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM subscriptions WHERE stage IN ('active', 'suspended') AND expires_at > ?1";
        self.shared
            .database
            .one(sql, params![self.shared.clock.now()])
            .await
    }

    pub async fn count_suspended_subscriptions(&self) -> Result<usize> {
        let values = params![self.shared.clock.now()];
        self.shared.database.one(COUNT_SUSPENDED, values).await
    }

    pub async fn last_suspended_at(&self) -> Result<Timestamp> {
        let sql = "SELECT last_suspended_at FROM relay_state";
        self.shared.database.one(sql, params![]).await
    }

    /// Whether the relay has yet to come to an event of the subscription's time, in one of its lanes or parked.
    pub async fn has_events_waiting(&self, row: &Subscription) -> Result<bool> {
        let sql = "SELECT position FROM events WHERE accepted_at < ?3 AND position IN (SELECT position + 1 FROM relay_state \
                   UNION ALL SELECT position + 1 FROM lanes WHERE tenant = ?1 AND life IN (0, ?2) \
                   UNION ALL SELECT position FROM parked_publishes WHERE tenant = ?1 AND life IN (0, ?2)) LIMIT 1";
        let found = self
            .shared
            .database
            .first::<()>(sql, params![&row.tenant, row.life, row.expires_at]);
        Ok(found.await?.is_some())
    }

    /// Those of `lives` that have a row, if only a tombstone.
    pub async fn unpurged(&self, lives: &[Life]) -> Result<Vec<Life>> {
        let each = lives.iter().map(|&life| params![life]).collect();
        (self.shared.database)
            .each("SELECT life FROM subscriptions WHERE life = ?1", each)
            .await
    }

    /// The tenants with a row that the sweeper has work on.
    pub async fn tenants_to_sweep(&self, tombstones_before: Timestamp) -> Result<Vec<Tenant>> {
        let sql = "SELECT DISTINCT tenant FROM subscriptions WHERE stage IN ('pending', 'ended') \
                   OR (stage IN ('active', 'suspended') AND (expires_at <= ?1 OR filter_hash IS NULL)) \
                   OR (stage = 'deleted' AND (stage_at <= ?2 OR termination IS NOT NULL))";
        self.shared
            .database
            .all(sql, params![self.shared.clock.now(), tombstones_before])
            .await
    }

    /// Moves a tombstone to the past subscriptions, or forgets it if it was erased.
    pub async fn purge(&self, life: Life) -> Result<()> {
        let remember = sql!(
            "INSERT INTO past_subscriptions ({}) {}",
            Subscription::names(),
            select_subscriptions!("WHERE life = ?1 AND stage = 'deleted' AND end_reason <> ?2")
        );
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        transaction.write(remember, params![life, Word(EndReason::Erased)]);
        for delete in [
            "DELETE FROM webhooks WHERE position = 0 AND life = ?1 AND kind = 'terminated'",
            "DELETE FROM callbacks WHERE life = ?1",
            "DELETE FROM subscriptions WHERE life = ?1 AND stage = 'deleted'",
        ] {
            transaction.write(delete, params![life]);
        }
        transaction.commit().await
    }
}
