//! Keeping Outpost's destinations in line with the subscriptions' rows.
//!
//! A row says what should be, and is written first. Whoever gets there first then reconciles Outpost with
//! it, under the tenant's lock: the request, the relay or the sweeper.

mod install;
mod reconcile;
mod route;
mod strays;
mod termination;
mod tombstones;

use std::sync::Arc;

pub use install::metadata;
pub use route::Route;

use crate::clock::Clock;
use crate::config::Settings;
use crate::driver::Driver;
use crate::live_catalog::LiveCatalog;
use crate::locks::{Held, Locks};
use crate::metrics::Metrics;
use crate::outpost::{Outpost, OutpostError};
use crate::protocol::{EventsError, Tenant};
use crate::services::Services;
use crate::store::{Store, StoreError};

pub struct Destinations {
    settings: Arc<Settings>,
    clock: Clock,
    store: Store,
    outpost: Arc<Outpost>,
    driver: Arc<Driver>,
    catalog: LiveCatalog,
    metrics: Arc<Metrics>,
    tenants: Locks,
}

/// Shows that nobody else, on any replica, is writing to a tenant's destinations.
pub struct TenantGuard<'a> {
    tenant: &'a Tenant,
    _held: Held<'a>,
}

/// Why a step between the store and Outpost could not be taken.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StepError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Outpost(#[from] OutpostError),
}

impl Destinations {
    pub fn new(services: &Services) -> Self {
        Self {
            settings: services.settings.clone(),
            clock: services.clock.clone(),
            store: services.store.clone(),
            outpost: services.outpost.clone(),
            driver: services.driver.clone(),
            catalog: services.catalog.clone(),
            metrics: services.metrics.clone(),
            tenants: Locks::default(),
        }
    }

    /// How many tasks of this replica wait for the tenant's guard.
    pub fn waiting_for(&self, tenant: &Tenant) -> usize {
        self.tenants.waiting(tenant.as_str())
    }

    /// Runs `work` with the tenant's guard. Should the lock stop being sure, `work` stops where it is, as in a crash.
    pub async fn lock<'a, T, E: From<StoreError>, Work: Future<Output = Result<T, E>>>(
        &'a self,
        tenant: &'a Tenant,
        work: impl FnOnce(TenantGuard<'a>) -> Work,
    ) -> Result<T, E> {
        let _held = self.tenants.lock(tenant.as_str()).await;
        let lease = self.store.lease(tenant.as_str()).await?;
        lease.guard(work(TenantGuard { tenant, _held })).await?
    }
}

impl StepError {
    /// Whether any other step would fail too.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Store(_) => true,
            Self::Outpost(error) => error.is_outage(),
        }
    }

    /// One tenant's trouble should not keep the next from its turn. An outage would, so it stops the round.
    pub fn unless_only_for(self, tenant: &Tenant) -> Result<(), Self> {
        if self.is_outage() {
            return Err(self);
        }
        tracing::warn!(tenant = tenant.as_str(), error = %self, "cannot bring a tenant's destinations up to date");
        Ok(())
    }
}

impl From<StepError> for EventsError {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Store(error) => error.into(),
            StepError::Outpost(error) => {
                tracing::warn!(%error, "a subscribe failed in Outpost");
                match error {
                    // Asking again would change nothing.
                    OutpostError::Refused { message, .. } => Self::DeliveryRefused(message),
                    _ => Self::Unavailable("Webhook delivery"),
                }
            }
        }
    }
}
