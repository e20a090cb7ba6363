//! One step of every derived type. They read side by side and commit together, so many cost no more trips than one.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::worker::{BYTES_PER_STEP, Step, Worker};
use crate::catalog::{Derivation, EventType};
use crate::live_catalog::Revision;
use crate::services::Services;
use crate::store::{Head, StoreError};

pub const RETRY_DELAY: Duration = Duration::from_secs(1);
/// How long a position that has only passed other types' events may go unstored.
const IDLE_WRITE_INTERVAL: Duration = Duration::from_millis(250);

pub struct Rounds<'a> {
    services: &'a Services,
    catalog_revision: i64,
    turns: Vec<Turn<'a>>,
    positions_stored_at: Instant,
}

/// One derived type's place in the rounds. A type that fails holds up no other.
struct Turn<'a> {
    event_type: &'a EventType,
    derivation: &'a Derivation,
    worker: Option<Worker>,
    failed_at: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NextRound {
    AtAnEvent,
    Soon,
    AtOnce,
}

impl<'a> Rounds<'a> {
    pub fn new(services: &'a Services, catalog: &'a Revision) -> Self {
        let turn = |event_type: &'a EventType| {
            Some(Turn {
                derivation: event_type.derivation.as_ref()?,
                worker: None,
                failed_at: None,
                event_type,
            })
        };
        Self {
            catalog_revision: catalog.number,
            turns: catalog.types().filter_map(|one| turn(one)).collect(),
            positions_stored_at: Instant::now(),
            services,
        }
    }

    pub async fn next(&mut self, known: Head) -> Result<NextRound, StoreError> {
        let (services, catalog_revision) = (self.services, self.catalog_revision);
        join_all(
            self.turns
                .iter_mut()
                .map(|turn| turn.load(services, catalog_revision)),
        )
        .await;
        let now = services.clock.now();
        let mut workers = self.turns.iter().filter_map(|turn| turn.worker.as_ref());
        let (head, present) = match workers.any(|worker| worker.is_due_by(now)) {
            true => services.store.derived.present().await?,
            false => (known, known.newest.accepted_at),
        };
        let stores_positions = self.positions_stored_at.elapsed() >= IDLE_WRITE_INTERVAL;
        let plan = async |turn: &mut Turn<'a>| {
            let planned =
                (turn.worker.as_mut()?).plan(services, head.newest, present, stores_positions);
            let planned = planned.await;
            turn.unless_failed(planned).flatten()
        };
        let steps = join_all(self.turns.iter_mut().map(plan)).await;
        if stores_positions && steps.iter().any(Option::is_some) {
            self.positions_stored_at = Instant::now();
        }

        let (mut group, mut bytes) = (Vec::new(), 0);
        for (turn, step) in self.turns.iter_mut().zip(steps) {
            let Some(step) = step else { continue };
            // Publishers wait for a commit, so it holds about as much as one type's largest step.
            if bytes >= BYTES_PER_STEP {
                commit(std::mem::take(&mut group), services, catalog_revision).await;
                bytes = 0;
            }
            bytes += step.bytes();
            group.push((turn, step));
        }
        commit(group, services, catalog_revision).await;

        let mut next = NextRound::AtAnEvent;
        for turn in &mut self.turns {
            next = next.max(turn.finish(services).await);
        }
        Ok(next)
    }
}

/// A worker whose step is not stored has read past its series, and so is dropped.
async fn commit(group: Vec<(&mut Turn<'_>, Step)>, services: &Services, catalog_revision: i64) {
    let store = &services.store;
    let prepared = join_all(group.into_iter().map(|(turn, step)| async move {
        let worker = turn.worker.take()?;
        let progress = worker.progress(step, store).await;
        let progress = turn.unless_failed(progress)?;
        Some(((turn, worker, progress.events.len()), progress))
    }));
    let (members, steps): (Vec<_>, Vec<_>) = prepared.await.into_iter().flatten().unzip();
    if steps.is_empty() {
        return;
    }
    let mut advanced = store.derived.advance(steps, catalog_revision).await;
    for (turn, mut worker, given) in members {
        let own = (advanced.as_mut().map_err(|error| error.clone())).map(|all| {
            all.extract_if(.., |one| one.series.name == turn.event_type.name)
                .next()
        });
        if let Some(own) = turn.unless_failed(own).flatten() {
            services.metrics.derived(&turn.event_type.name, given);
            worker.follow(own);
            turn.worker = Some(worker);
        }
    }
}

impl Turn<'_> {
    async fn load(&mut self, services: &Services, catalog_revision: i64) {
        let is_resting = self.failed_at.is_some_and(|at| at.elapsed() < RETRY_DELAY);
        if self.worker.is_none() && !is_resting {
            let loaded = Worker::load(
                &services.store,
                self.event_type,
                self.derivation,
                catalog_revision,
            );
            self.worker = self.unless_failed(loaded.await).flatten();
        }
    }

    async fn finish(&mut self, services: &Services) -> NextRound {
        if let Some(worker) = &mut self.worker {
            let dropped = worker.drop_retired_once_rebuilt(&services.store).await;
            self.unless_failed(dropped);
        }
        match &self.worker {
            Some(worker) if worker.is_behind => NextRound::AtOnce,
            Some(worker) if worker.is_idle() => NextRound::AtAnEvent,
            _ => NextRound::Soon,
        }
    }

    /// After an error the worker is loaded again, a little later.
    fn unless_failed<T>(&mut self, outcome: Result<T, StoreError>) -> Option<T> {
        let note = |error: &StoreError| {
            tracing::warn!(%error, name = self.event_type.name, "cannot derive events");
            (self.worker, self.failed_at) = (None, Some(Instant::now()));
        };
        outcome.inspect_err(note).ok()
    }
}
