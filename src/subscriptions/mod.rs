//! Webhook subscriptions: subscribe, refresh, recheck, end, erase and sweep. This writes the rows, and `destinations`
//! brings Outpost in line with them.

mod begin;
mod end;
mod erase;
mod look_up;
mod recheck;
mod refresh;
mod revoke;
mod shared_edit;
mod sign_in_changes;
mod status;
mod subscribe;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

pub use look_up::LookedUp;
pub use recheck::Rechecked;
pub use sweep::{SweepReport, Sweeper};

use crate::auth::Permissions;
use crate::callback::Challenger;
use crate::clock::Clock;
use crate::config::Settings;
use crate::destinations::{Destinations, TenantGuard};
use crate::live_catalog::LiveCatalog;
use crate::locks::Locks;
use crate::outpost::{EgressCheck, Outpost, Priority};
use crate::protocol::{EventsError, Tenant};
use crate::services::Services;
use crate::store::Store;
use shared_edit::SharedEdits;

/// How long a request waits for work in Outpost that its answer does not depend on.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long a subscribe waits behind others of its tenant.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(20);
/// Few enough that a subscribe still gets its turn under a request limit.
const TENANTS_AT_ONCE: usize = 4;

pub struct Subscriptions {
    settings: Arc<Settings>,
    clock: Clock,
    store: Store,
    outpost: Arc<Outpost>,
    catalog: LiveCatalog,
    permissions: Arc<Permissions>,
    challenger: Challenger,
    egress: EgressCheck,
    destinations: Arc<Destinations>,
    /// By tenant. Subscribes line up here first, so the relay and the sweeper wait behind one of them at most.
    subscribe_lines: Locks,
    /// By tenant and URL, so that identical subscribes share one challenge.
    challenges: Locks,
    /// Read by each refresh while it looks at its destination with a spare request.
    spare_checks: tokio::sync::RwLock<()>,
    shared_edits: SharedEdits,
    tasks: TaskTracker,
}

impl Subscriptions {
    pub fn new(
        services: &Services,
        challenger: Challenger,
        destinations: Arc<Destinations>,
    ) -> Self {
        Self {
            settings: services.settings.clone(),
            clock: services.clock.clone(),
            store: services.store.clone(),
            outpost: services.outpost.clone(),
            catalog: services.catalog.clone(),
            permissions: services.permissions.clone(),
            tasks: services.tasks.clone(),
            subscribe_lines: Locks::default(),
            challenges: Locks::default(),
            shared_edits: SharedEdits::default(),
            spare_checks: tokio::sync::RwLock::default(),
            egress: EgressCheck::new(services.outpost.clone(), services.clock.clone()),
            challenger,
            destinations,
        }
    }

    /// How many requests and sweeps of this replica wait to change the tenant's destinations.
    pub fn waiting_for(&self, tenant: &Tenant) -> usize {
        self.subscribe_lines.waiting(tenant.as_str()) + self.destinations.waiting_for(tenant)
    }

    /// Runs `work` with the tenant's guard, after coming to the front of the tenant's line of subscribes.
    async fn in_line<'a, T, Work: Future<Output = Result<T, EventsError>>>(
        &'a self,
        tenant: &'a Tenant,
        work: impl FnOnce(TenantGuard<'a>) -> Work,
    ) -> Result<T, EventsError> {
        let front =
            tokio::time::timeout(QUEUE_TIMEOUT, self.subscribe_lines.lock(tenant.as_str())).await;
        let _front = front.map_err(|_| EventsError::Unavailable("Webhook delivery"))?;
        self.destinations.lock(tenant, work).await
    }

    /// Stops waiting for `work` after `PATIENCE`. It then goes on by itself.
    async fn wait_or_detach<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let task = self.tasks.spawn(work.in_current_span());
        tokio::time::timeout(PATIENCE, task).await.ok()?.ok()
    }

    /// For a request that ended or changed subscriptions. What is not done here, the relay or the sweeper does.
    async fn try_to_reconcile(&self, tenants: impl IntoIterator<Item = Tenant>) {
        let (destinations, tenants) = (self.destinations.clone(), Vec::from_iter(tenants));
        self.wait_or_detach(async move {
            let reconcile = |tenant: Tenant| {
                let destinations = &destinations;
                async move {
                    let reconciled = destinations.lock_and_reconcile(&tenant, Priority::Subscribe).await;
                    reconciled.or_else(|error| error.unless_only_for(&tenant))
                }
            };
            let each = stream::iter(tenants).map(Ok).try_for_each_concurrent(TENANTS_AT_ONCE, reconcile);
            if let Err(error) = each.await {
                tracing::warn!(%error, "destinations of ended subscriptions are left for the sweeper");
            }
        })
        .await;
    }
}
