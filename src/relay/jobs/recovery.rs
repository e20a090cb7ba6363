//! Giving a callback its missed webhooks once it is back, and probing it with one of them until then.

use std::sync::Arc;
use std::time::Duration;

use super::JOBS_PER_TURN;
use super::retries::{RetryJobs, Tried};
use crate::clock::Clock;
use crate::destinations::StepError;
use crate::outpost::Outpost;
use crate::protocol::Tenant;
use crate::relay::ledger::probe_interval;
use crate::relay::routing::RoutingTable;
use crate::services::Services;
use crate::store::{Callback, Step, Store, StoreError, Webhook};

pub struct RecoveryJobs {
    store: Store,
    clock: Clock,
    outpost: Arc<Outpost>,
    /// The outcome of a round brings the next sooner.
    round_interval: Duration,
    routes: Arc<RoutingTable>,
    retries: Arc<RetryJobs>,
}

impl RecoveryJobs {
    pub fn new(services: &Services, routes: Arc<RoutingTable>, retries: Arc<RetryJobs>) -> Self {
        Self {
            store: services.store.clone(),
            clock: services.clock.clone(),
            outpost: services.outpost.clone(),
            round_interval: services
                .driver
                .lookup_interval()
                .max(Duration::from_secs(1)),
            routes,
            retries,
        }
    }

    /// A round for each of the tenant's callbacks that is back.
    pub async fn take_turn(&self, tenant: &Tenant) -> Result<bool, StepError> {
        let mut has_more = false;
        for callback in self.store.ledger.recoveries_due(tenant).await? {
            if !self.postpone_if_blocked(&callback).await? {
                has_more |= self.send_round(&callback).await?;
            }
        }
        Ok(has_more)
    }

    /// Until none is due. Under a request limit they keep to the share of probes, and give way to any retry that is due.
    pub async fn probe_and_repeat(&self) -> Result<(), StepError> {
        let store = &self.store;
        loop {
            let (probe, repeat) = (
                store.ledger.next_probe().await?,
                store.ledger.webhooks_due(Step::Repeat, 1).await?.pop(),
            );
            if probe.is_none() && repeat.is_none() {
                return Ok(());
            }
            if self.outpost.is_limited()
                && !store.ledger.webhooks_due(Step::Retry, 1).await?.is_empty()
            {
                return Ok(());
            }
            if let Some(callback) = probe {
                self.pay_for(self.probe(&callback).await).await?;
            }
            if let Some(webhook) = repeat {
                self.pay_for(self.retries.try_again(&webhook).await).await?;
            }
        }
    }

    async fn pay_for(&self, tried: Result<Tried, StepError>) -> Result<(), StepError> {
        if !matches!(tried, Ok(Tried::NotAsked)) {
            self.outpost.wait_for_probe_share().await;
        }
        tried.map(drop)
    }

    /// Says whether the round has more.
    async fn send_round(&self, callback: &Callback) -> Result<bool, StepError> {
        let room = callback
            .batch
            .saturating_sub(self.store.ledger.count_recovering(callback.life).await?);
        let missed = self
            .store
            .ledger
            .missed_webhooks(callback.life, room.min(JOBS_PER_TURN))
            .await?;
        let now = self.clock.now();
        let rests_until = |one: &Webhook| one.next.map(|(_, at)| at).filter(|&at| at > now);
        let due = Vec::from_iter(missed.iter().filter(|one| rests_until(one).is_none()));
        let has_more = due.len() == JOBS_PER_TURN;
        let next_turn = match missed.first().and_then(rests_until) {
            Some(time) => time,
            None if has_more => now,
            None => now + self.round_interval,
        };
        self.store
            .ledger
            .schedule_callback(callback, next_turn, 0)
            .await?;
        for webhook in due {
            self.retries.try_again(webhook).await?;
        }
        Ok(has_more)
    }

    async fn probe(&self, callback: &Callback) -> Result<Tried, StepError> {
        if self.postpone_if_blocked(callback).await? {
            return Ok(Tried::NotAsked);
        }
        // First, so that a refresh during the probe brings another.
        let (now, probes) = (self.clock.now(), callback.probes + 1);
        self.store
            .ledger
            .schedule_callback(callback, now + probe_interval(probes), probes)
            .await?;
        let Some(webhook) = self
            .store
            .ledger
            .missed_webhooks(callback.life, 1)
            .await?
            .pop()
        else {
            // All are under way, and may yet fail, so this probe is still owed.
            let later = now + self.round_interval;
            (self.store.ledger)
                .schedule_callback(callback, later, callback.probes)
                .await?;
            return Ok(Tried::NotAsked);
        };
        let tried = self.retries.try_again(&webhook).await?;
        if tried == Tried::NotAsked {
            self.store
                .ledger
                .schedule_callback(callback, now, callback.probes)
                .await?;
        }
        Ok(tried)
    }

    async fn postpone_if_blocked(&self, callback: &Callback) -> Result<bool, StoreError> {
        let head = self.routes.sync_fully().await?;
        let Some(reason) = self
            .routes
            .get(callback.life)
            .and_then(|one| one.blocked_by())
        else {
            return Ok(false);
        };
        self.store
            .jobs
            .postpone_jobs(&callback.lane(), reason, &head)
            .await?;
        Ok(true)
    }
}
