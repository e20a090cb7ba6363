//! The relay: follows the log, matches in memory, and publishes to Outpost only where something matches.

mod backlog;
mod dispatch;
mod envelope;
mod failures;
mod handover;
mod index;
mod member;
mod progress;
mod retries;
mod roster;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::services::Services;
use crate::store::StoreError;
use crate::subscriptions::Subscriptions;
use roster::Roster;

const AFTER_STORE_FAILURE: Duration = Duration::from_millis(500);

/// One term of office. A replica that leads again later starts from the store, with a new one.
pub struct Relay {
    services: Services,
    subscriptions: Arc<Subscriptions>,
    roster: Roster,
    /// So that an outage is logged once, and not by every publish that meets it.
    is_waiting: AtomicBool,
}

impl Relay {
    /// Returns when another relay has taken over, or at shutdown once all that can be handed over is.
    pub async fn run(services: Services, subscriptions: Arc<Subscriptions>) {
        let roster = Roster::new(services.store.clone(), services.catalog.clone());
        let relay = Arc::new(Self {
            services,
            subscriptions,
            roster,
            is_waiting: AtomicBool::new(false),
        });
        tokio::select! {
            () = relay.follow_log() => {}
            () = relay.work_off_backlog() => {}
            () = relay.follow_failed_attempts(), if !relay.services.settings.retries.are_left_to_outpost() => {}
        }
    }
}

/// Tries until the store answers.
async fn persist<T, F: Future<Output = Result<T, StoreError>>>(mut step: impl FnMut() -> F) -> T {
    let mut has_warned = false;
    loop {
        match step().await {
            Ok(value) => return value,
            Err(error) if !std::mem::replace(&mut has_warned, true) => {
                tracing::error!(%error, "the relay is waiting for the store")
            }
            Err(_) => {}
        }
        tokio::time::sleep(AFTER_STORE_FAILURE).await;
    }
}
