//! What runs in one of the relay's places: a publish or a repair, and finding out why it failed.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::backoff::Backoff;
use crate::outpost::Permit;
use crate::protocol::Position;
use crate::relay::handover::{Leftovers, Outcome, Outgoing, Repair, Sender};
use crate::relay::lanes::{Entry, Work};
use crate::store::{Lane, LogStore};

/// A failure that took this long is not tried again at once, since it holds a place all that time.
const SLOW_FAILURE: Duration = Duration::from_secs(4);
const RETRY_BACKOFF: Backoff = Backoff {
    first: Duration::from_millis(20),
    longest: Duration::from_millis(100),
};

pub struct Task {
    pub sender: Arc<Sender>,
    pub draining: CancellationToken,
    pub store: LogStore,
    pub lane: Lane,
}

pub struct Report {
    pub lane: Lane,
    pub work: Work,
    /// `None` for a repair that no entry waits for.
    pub entry: Option<Entry>,
    /// `Failed` only for a reason of its own.
    pub outcome: Outcome,
    pub leftovers: Leftovers,
    pub may_have_arrived: bool,
}

impl Task {
    pub async fn publish(
        self,
        entry: Entry,
        outgoing: Outgoing,
        leftovers: Leftovers,
        permit: Permit,
    ) -> Report {
        let began = Instant::now();
        let outcome = self.sender.send(&outgoing, permit).await;
        drop(outgoing);
        Report {
            may_have_arrived: outcome.may_have_arrived(),
            outcome: self.diagnose(outcome, &entry, began).await,
            lane: self.lane,
            work: Work::Publish,
            entry: Some(entry),
            leftovers,
        }
    }

    pub async fn repair(
        self,
        mut entry: Option<Entry>,
        repair: Repair,
        shared_through: Option<Position>,
    ) -> Report {
        let repaired = self
            .sender
            .repair(self.lane.tenant(), repair, shared_through)
            .await;
        let outcome = match (repaired, &mut entry) {
            (Err(error), Some(entry)) => self.diagnose(error.into(), entry, Instant::now()).await,
            (_, entry) => {
                entry.iter_mut().for_each(|entry| entry.repairs += 1);
                Outcome::Postponed
            }
        };
        Report {
            lane: self.lane,
            work: Work::Repair,
            leftovers: Leftovers::default(),
            may_have_arrived: false,
            entry,
            outcome,
        }
    }

    /// Waits out an outage. The task keeps its place meanwhile, so an outage soon stops all publishes.
    async fn diagnose(&self, outcome: Outcome, entry: &Entry, began: Instant) -> Outcome {
        let failed = Instant::now();
        if matches!(outcome, Outcome::Failed(_) | Outcome::Postponed) {
            tokio::time::sleep(RETRY_BACKOFF.delay(entry.failures)).await;
        }
        let Outcome::Failed(reason) = outcome else {
            return outcome;
        };
        let mut heads = self.store.watch_head();
        let is_its_own = tokio::select! {
            biased;
            () = self.draining.cancelled() => false,
            was_down = self.sender.health.wait_until_up(failed, &entry.event.name) => !was_down,
            // No outage may keep an erased event in memory.
            _ = heads.wait_for(|head| head.erasures > entry.event.erasures) => false,
        };
        match is_its_own {
            true if failed - began >= SLOW_FAILURE => Outcome::Refused(reason),
            true => Outcome::Failed(reason),
            false => Outcome::Postponed,
        }
    }
}
