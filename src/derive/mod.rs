//! Works out the events of derived types from the log, and appends them to it.

mod arrivals;
mod payload;
#[cfg(test)]
mod tests;
mod timeline;
mod trace;
mod window;
mod worker;

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{Instant, sleep};

pub use trace::{Trace, trace};

use crate::catalog::{Derivation, EventType};
use crate::services::Services;
use crate::store::{Head, StoreError};
use worker::{Step, Worker};

/// Events of this long share a commit. It is also how often the clock is looked at while a window is open.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(50);
const AFTER_A_FAILURE: Duration = Duration::from_secs(1);

/// One derived type's place in the rounds.
#[derive(Default)]
struct Turn {
    worker: Option<Worker>,
    failed_at: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NextRound {
    AtAnEvent,
    Soon,
    AtOnce,
}

/// For the leader. Of two at once, only one can commit a step.
pub async fn run(services: &Services) -> Infallible {
    loop {
        if let Err(error) = follow_catalog(services).await {
            tracing::debug!(%error, "cannot load the catalog to derive events");
            sleep(AFTER_A_FAILURE).await;
        }
    }
}

/// Gives each derived type a step in turn, until there is another catalog.
async fn follow_catalog(services: &Services) -> Result<(), StoreError> {
    let mut heads = services.store.watch_head();
    let mut head = *heads.borrow_and_update();
    let catalog = services.catalog.as_of(&head).await?;
    let derived = catalog.types();
    let derived = Vec::from_iter(derived.filter_map(|one| Some((one, one.derivation.as_ref()?))));
    let mut turns = HashMap::<_, Turn>::new();
    while catalog.is_as_of(&head) {
        let mut next = NextRound::AtAnEvent;
        for &(event_type, derivation) in &derived {
            let turn = turns.entry(&event_type.name).or_default();
            next = next.max(
                turn.take(services, event_type, derivation, catalog.number, head)
                    .await,
            );
        }
        match next {
            NextRound::AtOnce => tokio::task::yield_now().await,
            _ => sleep(BETWEEN_ROUNDS).await,
        }
        if next == NextRound::AtAnEvent {
            heads.changed().await;
        }
        head = *heads.borrow_and_update();
    }
    Ok(())
}

impl Turn {
    /// A type that fails holds up no other.
    async fn take(
        &mut self,
        services: &Services,
        event_type: &EventType,
        derivation: &Derivation,
        catalog_revision: i64,
        head: Head,
    ) -> NextRound {
        if self
            .failed_at
            .is_some_and(|at| at.elapsed() < AFTER_A_FAILURE)
        {
            return NextRound::Soon;
        }
        let step = async {
            let worker = match self.worker.take() {
                None => {
                    Worker::load(&services.store, event_type, derivation, catalog_revision).await?
                }
                loaded => loaded,
            };
            let Some(mut worker) = worker else {
                return Ok(NextRound::Soon);
            };
            let next = match worker.step(services, head).await? {
                Step::Outdated => return Ok(NextRound::Soon),
                Step::Behind => NextRound::AtOnce,
                Step::CaughtUp if worker.is_idle() => NextRound::AtAnEvent,
                Step::CaughtUp => NextRound::Soon,
            };
            self.worker = Some(worker);
            Ok::<_, StoreError>(next)
        };
        step.await.unwrap_or_else(|error| {
            tracing::warn!(%error, name = event_type.name, "cannot derive events");
            self.failed_at = Some(Instant::now());
            NextRound::Soon
        })
    }
}
