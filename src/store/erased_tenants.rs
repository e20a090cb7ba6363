//! Who was erased lately, so that every replica forgets them too, and so does Outpost.

use std::collections::BTreeSet;
use std::time::Duration;

use super::database::Durability;
use super::row::params;
use super::transaction::Transaction;
use super::{ErasureStore, Result};
use crate::protocol::{Tenant, ids};

/// Longer than a replica that is cut off from the store keeps a hook's answer or a stream.
const NAME_KEPT: Duration = Duration::from_mins(10);
const ERASED_AFTER: &str = "SELECT tenant FROM erased_tenants WHERE erasure > ?1";

pub struct ErasedTenants {
    pub named: BTreeSet<Tenant>,
    /// Some were erased so long ago that they could be anyone.
    pub has_unnamed: bool,
}

impl ErasedTenants {
    fn new(tenants: Vec<Tenant>) -> Self {
        let mut named = BTreeSet::from_iter(tenants);
        let has_unnamed = named.remove(&Tenant::default());
        Self { named, has_unnamed }
    }

    /// The principal's tenant, unless it may be one of them. It is empty for the anonymous.
    pub(super) fn spared(&self, principal: Option<&str>) -> Option<Tenant> {
        match principal.map(ids::tenant) {
            Some(tenant) if self.has_unnamed || self.named.contains(&tenant) => None,
            tenant => Some(tenant.unwrap_or_default()),
        }
    }
}

impl Transaction {
    /// For one who writes down what it has kept in memory, and must not bring an erased principal back.
    pub(super) async fn tenants_erased_after(&mut self, erasures: i64) -> Result<ErasedTenants> {
        let tenants = self.all(ERASED_AFTER, params![erasures]).await;
        tenants.map(ErasedTenants::new)
    }
}

impl ErasureStore {
    /// Since `Head::erasures` was `erasures`.
    pub async fn tenants_erased_after(&self, erasures: i64) -> Result<ErasedTenants> {
        let tenants = self.shared.database.all(ERASED_AFTER, params![erasures]);
        tenants.await.map(ErasedTenants::new)
    }

    /// The erasures whose part in Outpost is not done, with their tenants, newest first.
    pub async fn erasures_in_outpost(&self) -> Result<Vec<(i64, Tenant)>> {
        let sql = "SELECT erasure, tenant FROM erased_tenants WHERE is_in_outpost = 1 ORDER BY erasure DESC";
        self.shared.database.all(sql, params![]).await
    }

    pub async fn note_erased_in_outpost(&self, erasure: i64) -> Result<()> {
        let sql = "UPDATE erased_tenants SET is_in_outpost = 0 WHERE erasure = ?1";
        let database = &self.shared.database;
        (database.execute(Durability::Deferred, sql, params![erasure])).await
    }

    /// The newest that is due stays without its name, for a replica that has missed them.
    pub(super) async fn trim_erased_tenants(&self) -> Result<()> {
        let unname = "UPDATE erased_tenants SET tenant = '' WHERE erasure IN (SELECT erasure FROM erased_tenants \
                      WHERE erased_at < ?1 AND is_in_outpost = 0 AND tenant <> '' LIMIT ?2) RETURNING erasure";
        let cutoff = self.shared.clock.now() - NAME_KEPT;
        self.shared.delete_in_steps(unname, cutoff.into()).await?;
        let delete = "DELETE FROM erased_tenants WHERE erasure IN (SELECT erasure FROM erased_tenants WHERE tenant = ?1 \
                      AND erasure < (SELECT MAX(erasure) FROM erased_tenants WHERE tenant = ?1) LIMIT ?2) RETURNING erasure";
        self.shared
            .delete_in_steps(delete, "".into())
            .await
            .map(drop)
    }
}
