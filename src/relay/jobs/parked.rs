//! Trying parked publishes again, until Outpost takes them or `store.retention` is over.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;

use super::JOBS_PER_TURN;
use crate::backoff::Backoff;
use crate::clock::Clock;
use crate::destinations::StepError;
use crate::driver::Receipt;
use crate::metrics::Metrics;
use crate::protocol::Tenant;
use crate::relay::Signal;
use crate::relay::handover::{Leftovers, Occasion, Outcome, Prepared, Repair, Sender};
use crate::services::Services;
use crate::store::{JobStore, LossCause, Parked, Records, StoreError};

const MAX_TURN: Duration = Duration::from_secs(1);
const RETRY_BACKOFF: Backoff = Backoff {
    first: Duration::from_secs(1),
    longest: Duration::from_mins(5),
};

pub struct ParkedJobs {
    store: JobStore,
    clock: Clock,
    metrics: Arc<Metrics>,
    retention: Duration,
    sender: Arc<Sender>,
    signals: UnboundedSender<Signal>,
}

impl ParkedJobs {
    pub fn new(services: &Services, sender: Arc<Sender>, signals: UnboundedSender<Signal>) -> Self {
        Self {
            store: services.store.jobs.clone(),
            clock: services.clock.clone(),
            metrics: services.metrics.clone(),
            retention: services.settings.store.retention,
            sender,
            signals,
        }
    }

    pub async fn take_turn(&self, tenant: &Tenant) -> Result<bool, StepError> {
        let (due, began) = (
            self.store.parked_due(tenant, JOBS_PER_TURN).await?,
            Instant::now(),
        );
        for parked in &due {
            self.try_again(parked).await?;
            if began.elapsed() > MAX_TURN {
                return Ok(true);
            }
        }
        Ok(due.len() == JOBS_PER_TURN)
    }

    async fn try_again(&self, parked: &Parked) -> Result<(), StoreError> {
        let Parked { lane, position, .. } = parked;
        let (outcome, leftovers) = match self.sender.prepare(lane, *position, Occasion::Turn).await
        {
            Ok(Prepared::Blocked(..)) if self.has_expired(parked) => {
                return self.give_up(parked).await;
            }
            Ok(Prepared::Blocked(reason, head)) => {
                return self.store.postpone_jobs(lane, reason, &head).await;
            }
            Ok(Prepared::Nobody(leftovers)) => {
                return self.settle(parked, leftovers, Receipt::default()).await;
            }
            Ok(Prepared::Ready(outgoing, leftovers, permit)) => {
                (self.sender.send(&outgoing, permit).await, leftovers)
            }
            Err(error) => (error.into(), Leftovers::default()),
        };
        let reason = match outcome {
            Outcome::Taken(receipt) => {
                // A send fails only once the scheduler has ended.
                self.signals.send(Signal::OutpostTakes(lane.clone())).ok();
                return self.settle(parked, leftovers, receipt).await;
            }
            Outcome::Unmatched(lives) => {
                self.sender
                    .repair(lane.tenant(), Repair::Examine(lives), None)
                    .await
                    .ok();
                Outcome::UNMATCHED.into()
            }
            Outcome::Refused(reason) | Outcome::Failed(reason) => reason,
            Outcome::Postponed => return self.postpone(parked.clone(), 0).await,
        };
        if self.has_expired(parked) {
            return self.give_up(parked).await;
        }
        let tries = parked.tries + 1;
        self.postpone(
            Parked {
                reason,
                tries,
                ..parked.clone()
            },
            parked.tries,
        )
        .await
    }

    /// Unless Outpost has taken another publish since, the fault may be in its queue and not in this one.
    fn has_expired(&self, parked: &Parked) -> bool {
        parked.parked_at + self.retention <= self.clock.now()
            && self.sender.health.last_success_at() > parked.parked_at
    }

    async fn postpone(
        &self,
        mut parked: Parked,
        earlier_failures: usize,
    ) -> Result<(), StoreError> {
        parked.due_at = self.clock.now() + RETRY_BACKOFF.delay(earlier_failures);
        self.store.reschedule_parked(&parked).await
    }

    async fn settle(
        &self,
        parked: &Parked,
        leftovers: Leftovers,
        receipt: Receipt,
    ) -> Result<(), StoreError> {
        let records = leftovers.settle(&parked.lane, parked.position, receipt, self.clock.now());
        self.finish(parked, records).await
    }

    async fn give_up(&self, parked: &Parked) -> Result<(), StoreError> {
        let losses = vec![parked.lost(LossCause::Parked)];
        self.finish(
            parked,
            Records {
                losses,
                ..Records::default()
            },
        )
        .await
    }

    async fn finish(&self, parked: &Parked, records: Records) -> Result<(), StoreError> {
        self.store.finish_parked(parked, &records).await?;
        records
            .losses
            .iter()
            .for_each(|loss| loss.report(&self.metrics));
        Ok(())
    }
}
