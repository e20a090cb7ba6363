//! Work that concerns one event or one notice. It runs beside the lanes, and tenants take turns.

mod changes;
mod deliveries;
mod failures;
mod gap;
mod locate;
mod parked;
mod receivers;
mod recovery;
mod retry_rules;
mod supersede;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::task::AbortOnDropHandle;

pub use receivers::Receivers;

use super::handover::Sender;
use super::routing::RoutingTable;
use super::until_stored;
use crate::destinations::StepError;
use crate::services::Services;
use crate::store::{Lane, StoreError};
use retry_rules::RetryRules;

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// What jobs learn that bears on a lane.
pub enum Signal {
    ReceiverDown(Lane),
    ReceiverBack(Lane),
    /// Outpost took one of its parked publishes.
    OutpostTakes(Lane),
}

/// What every kind of job works with.
pub struct Jobs {
    services: Services,
    routes: Arc<RoutingTable>,
    sender: Arc<Sender>,
    receivers: Arc<Receivers>,
    signals: UnboundedSender<Signal>,
    rules: RetryRules,
}

impl Jobs {
    pub fn new(
        services: Services,
        routes: Arc<RoutingTable>,
        sender: Arc<Sender>,
        receivers: Arc<Receivers>,
        signals: UnboundedSender<Signal>,
    ) -> Self {
        Self {
            rules: RetryRules::new(&services.settings),
            services,
            routes,
            sender,
            receivers,
            signals,
        }
    }

    /// In a task of its own, since it must not wait while the scheduler works.
    pub async fn run(self) {
        let work = async move { tokio::join!(self.take_turns(), failures::follow(&self)) };
        if let Err(error) = AbortOnDropHandle::new(tokio::spawn(work)).await {
            tracing::error!(%error, "the relay's jobs have stopped");
        }
    }

    async fn take_turns(&self) {
        let places = self.services.settings.outpost.concurrency.get().div_ceil(4);
        let (mut line, mut busy) = (VecDeque::new(), HashSet::new());
        let mut turns = FuturesUnordered::new();
        let mut look = Box::pin(self.tenants_with_work(Duration::ZERO));
        loop {
            while turns.len() < places
                && let Some(tenant) = line.pop_front()
            {
                if busy.insert(String::clone(&tenant)) {
                    turns.push(self.take_turn(tenant));
                }
            }
            tokio::select! {
                Some((tenant, has_more)) = turns.next() => {
                    busy.remove(&tenant);
                    line.extend(bool::then_some(has_more, tenant));
                }
                tenants = &mut look => {
                    let known: HashSet<&String> = line.iter().chain(&busy).collect();
                    let new: Vec<_> = tenants.into_iter().filter(|tenant| !known.contains(tenant)).collect();
                    line.extend(new);
                    look.set(self.tenants_with_work(LOOK_EVERY));
                }
            }
        }
    }

    async fn tenants_with_work(&self, after: Duration) -> HashSet<String> {
        tokio::time::sleep(after).await;
        let due = until_stored(|| {
            self.services
                .store
                .tenants_with_jobs_due(self.services.clock.now())
        })
        .await;
        let to_check = self
            .receivers
            .due(&self.routes, &self.rules, self.services.clock.now());
        let to_check = to_check.iter().map(|lane| lane.tenant().to_string());
        let can_work = !self.sender.health.is_down() && !self.services.draining.is_cancelled();
        due.into_iter()
            .chain(to_check)
            .filter(|_| can_work)
            .collect()
    }

    /// Does a few jobs of each kind. Says whether more may be due.
    #[tracing::instrument(name = "jobs", skip_all, fields(tenant = tenant))]
    async fn take_turn(&self, tenant: String) -> (String, bool) {
        let mut has_more = false;
        for done in [
            parked::work(self, &tenant).await,
            deliveries::work(self, &tenant).await,
            recovery::work(self, &tenant).await,
            gap::work(self, &tenant).await,
        ] {
            has_more |= done.unwrap_or_else(|error: StoreError| {
                tracing::debug!(%error, "a job waits for the store");
                false
            });
        }
        (tenant, has_more && !self.services.draining.is_cancelled())
    }

    fn signal(&self, signal: Signal) {
        // It fails only once the scheduler has ended, and the jobs then end too.
        self.signals.send(signal).ok();
    }
}

/// A job goes on after Outpost has failed it, and stops when the store does.
fn unless_store_failed<T>(step: Result<T, StepError>) -> Result<Option<T>, StoreError> {
    match step {
        Ok(value) => Ok(Some(value)),
        Err(StepError::Store(error)) => Err(error),
        Err(StepError::Outpost(error)) => {
            tracing::debug!(error = error.of_one_request(), "a job is put off");
            Ok(None)
        }
    }
}
