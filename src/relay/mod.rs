//! The relay follows the log, matches in memory, publishes to Outpost only where something matches, and
//! records what became of each publish.
//!
//! | Part | Job |
//! |---|---|
//! | `routing` | which subscriptions an event is for |
//! | `handover` | one publish: its plan, its request, and what came of it |
//! | `lanes` | what each lane has yet to hand over, and whose turn it is |
//! | `scheduler` | the loop that drives those three, and stores how far they have come |
//! | `ledger` | what became of each webhook, and what is next for it |
//! | `jobs` | parked publishes, retries, missed webhooks and `gap` envelopes |
//! | `outpost_check` | whether Outpost answers, also while nothing is sent |

#[cfg(test)]
mod fixture;
mod handover;
mod jobs;
mod lanes;
mod ledger;
mod outpost_check;
mod routing;
mod scheduler;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::{JoinError, JoinSet};

use crate::destinations::{Destinations, StepError};
use crate::services::Services;
use crate::store::{Behind, Lane, Reason, Store, StoreError};
use handover::Sender;
use jobs::Jobs;
use ledger::{Ledger, Lookups, MISSES_WHEN_DOWN};
use routing::RoutingTable;
use scheduler::Scheduler;

const STORE_RETRY_DELAY: Duration = Duration::from_millis(500);
/// How often the store is asked for work that has fallen due.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// What the ledger and the jobs learn that bears on a lane.
pub enum Signal {
    ReceiverDown(Lane),
    ReceiverBack(Lane),
    /// Outpost took one of its parked publishes.
    OutpostTakes(Lane),
}

/// One term as the leader, begun from what the store holds. Returns when another relay has taken
/// over, or at shutdown once all that can be handed over is.
pub async fn run(services: Services, destinations: Arc<Destinations>) {
    let store = &services.store;
    let claim = until_stored(|| store.relay.claim_relay()).await;
    let behind = until_stored(|| store.relay.lanes_behind()).await;
    (services.budgets.of_webhooks).replace(until_stored(|| store.relay.wake_ups()).await);
    let (signals, signalled) = mpsc::unbounded_channel();
    for lane in until_stored(|| receivers_back(store, &behind)).await {
        signals.send(Signal::ReceiverBack(lane)).ok();
    }

    let routes = Arc::new(RoutingTable::new(
        store.clone(),
        services.catalog.clone(),
        services.settings.subscriptions.budget,
        services.budgets.clone(),
    ));
    let sender = Arc::new(Sender::new(
        &services,
        routes.clone(),
        destinations,
        claim.last_success_at,
    ));
    let ledger = Arc::new(Ledger::new(&services, signals.clone()));
    // In tasks of their own, since they must not wait while the scheduler works.
    let mut workers = JoinSet::new();
    workers.spawn(Lookups::new(ledger.clone(), services.outpost.clone()).run());
    workers.spawn(Jobs::new(&services, &routes, &sender, ledger, signals).run());
    workers.spawn(outpost_check::run(
        services.outpost.clone(),
        store.relay.clone(),
    ));
    let outages = sender.clone();
    workers.spawn(async move { outages.health.clear_stale_records().await });
    let scheduler = Scheduler::new(services, routes, sender, claim, behind);
    tokio::select! {
        biased;
        () = scheduler.run(signalled) => {}
        Some(ended) = workers.join_next() => match unless_panicked(ended) {},
    }
}

/// Asks now for the attempts of every open webhook, of an Outpost that is about to forget them.
pub async fn look_up_all(services: &Services) -> Result<(), StepError> {
    let ledger = Ledger::new(services, mpsc::unbounded_channel().0);
    services.store.ledger.hasten_lookups().await?;
    let lookups = Lookups::new(Arc::new(ledger), services.outpost.clone());
    lookups.look_up_all_due().await
}

/// The lanes whose `ReceiverBack` an earlier term did not live to store.
async fn receivers_back(store: &Store, behind: &[(Lane, Behind)]) -> Result<Vec<Lane>, StoreError> {
    let down = behind.iter().filter_map(|(lane, behind)| match lane {
        Lane::Direct { life, .. } if behind.reason == Reason::ReceiverDown => Some((lane, *life)),
        _ => None,
    });
    let (lanes, lives): (Vec<_>, Vec<_>) = down.unzip();
    let counted = lanes
        .into_iter()
        .zip(store.ledger.count_missed_in_a_row(&lives).await?);
    let back = counted.filter(|&(_, in_a_row)| in_a_row < MISSES_WHEN_DOWN);
    Ok(back.map(|(lane, _)| lane.clone()).collect())
}

/// No task of the relay is aborted while its handle lives, and a panic in one must end the server.
fn unless_panicked<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)))
}

/// Tries until the store answers.
async fn until_stored<T, F: Future<Output = Result<T, StoreError>>>(
    mut step: impl FnMut() -> F,
) -> T {
    let mut wait = StoreWait::default();
    loop {
        match step().await {
            Ok(value) => return value,
            Err(error) => wait.after(&error).await,
        }
    }
}

/// Logs a run of failures once.
#[derive(Default)]
struct StoreWait {
    has_logged: bool,
}

impl StoreWait {
    async fn after(&mut self, error: &StoreError) {
        if !std::mem::replace(&mut self.has_logged, true) {
            tracing::error!(%error, "the relay is waiting for the store");
        }
        tokio::time::sleep(STORE_RETRY_DELAY).await;
    }
}
