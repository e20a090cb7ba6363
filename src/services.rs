//! What every part above the store shares. `app` makes it.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::auth::Permissions;
use crate::clock::Clock;
use crate::config::Settings;
use crate::driver::Driver;
use crate::live_catalog::LiveCatalog;
use crate::metrics::Metrics;
use crate::outpost::Outpost;
use crate::presence::Presence;
use crate::refusals::Refusals;
use crate::store::Store;
use crate::usage::Usage;
use crate::waking::Budgets;

#[derive(Clone)]
pub struct Services {
    pub settings: Arc<Settings>,
    pub catalog: LiveCatalog,
    pub clock: Clock,
    pub store: Store,
    pub outpost: Arc<Outpost>,
    pub driver: Arc<Driver>,
    pub permissions: Arc<Permissions>,
    pub metrics: Arc<Metrics>,
    pub refusals: Arc<Refusals>,
    pub presence: Arc<Presence>,
    pub usage: Arc<Usage>,
    pub budgets: Arc<Budgets>,
    /// Work that must not stop halfway because its caller hung up. Shutdown waits for it.
    pub tasks: TaskTracker,
    /// The first step of shutdown: no more requests, and streams end.
    pub stopping: CancellationToken,
    /// The second, when the last request is answered: the relay hands over what it can.
    pub draining: CancellationToken,
}
