//! Work that concerns one event or one notice. It runs beside the lanes, and tenants take turns.

mod gaps;
mod parked;
mod recovery;
mod retries;

use std::collections::{HashSet, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use super::handover::Sender;
use super::ledger::Ledger;
use super::routing::RoutingTable;
use super::{POLL_INTERVAL, Signal, until_stored};
use crate::clock::Clock;
use crate::protocol::Tenant;
use crate::services::Services;
use crate::store::JobStore;
use gaps::GapJobs;
use parked::ParkedJobs;
use recovery::RecoveryJobs;
use retries::RetryJobs;

/// Of each kind, so that no tenant's turn is long.
const JOBS_PER_TURN: usize = 32;

pub struct Jobs {
    store: JobStore,
    clock: Clock,
    sender: Arc<Sender>,
    draining: CancellationToken,
    tenants_at_once: usize,
    parked: ParkedJobs,
    retries: Arc<RetryJobs>,
    recovery: RecoveryJobs,
    gaps: GapJobs,
}

impl Jobs {
    pub fn new(
        services: &Services,
        routes: &Arc<RoutingTable>,
        sender: &Arc<Sender>,
        ledger: Arc<Ledger>,
        signals: UnboundedSender<Signal>,
    ) -> Self {
        let retries = Arc::new(RetryJobs::new(
            services,
            routes.clone(),
            sender.clone(),
            ledger,
        ));
        Self {
            store: services.store.jobs.clone(),
            clock: services.clock.clone(),
            sender: sender.clone(),
            draining: services.draining.clone(),
            tenants_at_once: services.settings.outpost.concurrency.get().div_ceil(4),
            parked: ParkedJobs::new(services, sender.clone(), signals),
            recovery: RecoveryJobs::new(services, routes.clone(), retries.clone()),
            gaps: GapJobs::new(services, routes.clone(), sender.clone()),
            retries,
        }
    }

    pub async fn run(self) -> Infallible {
        let probing = async {
            loop {
                self.wait_until_able(POLL_INTERVAL).await;
                if let Err(error) = self.recovery.probe_and_repeat().await {
                    tracing::debug!(%error, "probes and repeats wait");
                }
            }
        };
        tokio::select! {
            biased;
            never = self.give_turns() => never,
            never = probing => never,
        }
    }

    async fn give_turns(&self) -> Infallible {
        let (mut line, mut listed) = (VecDeque::new(), HashSet::new());
        let mut turns = FuturesUnordered::new();
        let mut due = Box::pin(self.tenants_due(Duration::ZERO));
        loop {
            while turns.len() < self.tenants_at_once
                && let Some(tenant) = line.pop_front()
            {
                turns.push(self.take_turn(tenant));
            }
            tokio::select! {
                biased;
                Some((tenant, has_more)) = turns.next() => match has_more {
                    true => line.push_back(tenant),
                    false => drop(listed.remove(&tenant)),
                },
                tenants = &mut due => {
                    line.extend(tenants.into_iter().filter(|tenant| listed.insert(tenant.clone())));
                    due.set(self.tenants_due(POLL_INTERVAL));
                }
            }
        }
    }

    async fn tenants_due(&self, after: Duration) -> Vec<Tenant> {
        self.wait_until_able(after).await;
        until_stored(|| self.store.tenants_with_jobs_due(self.clock.now())).await
    }

    /// No job begins in an outage or at shutdown.
    async fn wait_until_able(&self, at_least: Duration) {
        tokio::time::sleep(at_least).await;
        self.sender.health.wait_out_outage().await;
        if self.draining.is_cancelled() {
            std::future::pending().await
        }
    }

    /// Says whether more may be due.
    #[tracing::instrument(name = "jobs", skip_all, fields(tenant = tenant.as_str()))]
    async fn take_turn(&self, tenant: Tenant) -> (Tenant, bool) {
        let mut has_more = false;
        for done in [
            self.retries.take_turn(&tenant).await,
            self.parked.take_turn(&tenant).await,
            self.recovery.take_turn(&tenant).await,
            self.gaps.take_turn(&tenant).await,
        ] {
            has_more |= done.unwrap_or_else(|error| {
                tracing::debug!(%error, "a job is postponed");
                false
            });
        }
        (tenant, has_more && !self.draining.is_cancelled())
    }
}
