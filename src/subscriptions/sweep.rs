//! The sweeper: finishes whatever a request, a crash or the clock left undone, and trims the log.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{Mutex, Notify};
use tokio_cron_scheduler::{Job, JobScheduler, JobSchedulerError};
use tokio_util::sync::CancellationToken;

use super::{Subscriptions, TENANTS_AT_ONCE};
use crate::catalog::Catalog;
use crate::destinations::{Route, StepError};
use crate::metrics::Metrics;
use crate::protocol::Tenant;
use crate::store::StoreError;

pub struct Sweeper {
    subscriptions: Arc<Subscriptions>,
    wake: Arc<Notify>,
    failures: Counter,
    /// The revision of the catalog that every filter is known to follow. Locked for a whole pass, so passes never overlap.
    filters_follow: Mutex<Option<i64>>,
}

#[derive(Debug, Default, PartialEq)]
pub struct SweepReport {
    pub tenants: usize,
    pub failed: usize,
    /// Of the last tenant that failed.
    pub error: Option<String>,
    pub events_trimmed: usize,
}

impl Sweeper {
    pub fn new(subscriptions: Arc<Subscriptions>, metrics: &Metrics) -> Self {
        Self {
            subscriptions,
            wake: Arc::default(),
            failures: metrics.sweeps_failed.clone(),
            filters_follow: Mutex::default(),
        }
    }

    /// The scheduler stalls for as long as the clock has stepped back, so it is then made anew.
    pub async fn keep_schedule(self: Arc<Self>, stopping: CancellationToken) {
        while !stopping.is_cancelled() {
            let scheduler = self.schedule().await;
            if let Err(error) = &scheduler {
                tracing::error!(%error, "cannot schedule the sweeper");
            }
            let step = stopping
                .run_until_cancelled(self.subscriptions.clock.steps_back())
                .await;
            if let Some(by) = step {
                tracing::warn!(?by, "the clock has stepped back");
                self.wake.notify_one();
            }
            if let Ok(mut scheduler) = scheduler {
                scheduler.shutdown().await.ok();
            }
        }
    }

    /// The job only wakes `run`, because the scheduler would let slow runs overlap.
    async fn schedule(&self) -> Result<JobScheduler, JobSchedulerError> {
        let wake = self.wake.clone();
        let scheduler = JobScheduler::new().await?;
        scheduler
            .add(Job::new(
                &self.subscriptions.settings.subscriptions.sweep,
                move |_, _| wake.notify_one(),
            )?)
            .await?;
        scheduler.start().await?;
        Ok(scheduler)
    }

    /// What the schedule does.
    pub fn wake(&self) {
        self.wake.notify_one();
    }

    /// Sweeps now, on the schedule, and after a reload.
    pub async fn run(&self) {
        // Another replica may have led meanwhile, with another catalog.
        self.filters_follow.lock().await.take();
        let mut catalog = self.subscriptions.catalog.watch();
        loop {
            let swept = tokio::select! {
                biased;
                swept = self.pass() => swept,
                never = self.trim_on_schedule() => match never {},
            };
            match swept {
                Ok(report) => tracing::debug!(?report, "swept"),
                Err(error) => tracing::warn!(%error, "the sweep stopped early"),
            }
            tokio::select! {
                biased;
                () = self.wake.notified() => {}
                Ok(()) = catalog.changed() => {}
            }
        }
    }

    /// Under a request limit, one pass over the destinations can outlast many turns of the schedule.
    async fn trim_on_schedule(&self) -> Infallible {
        loop {
            self.wake.notified().await;
            if let Err(error) = self.trim().await {
                tracing::warn!(%error, "cannot trim the log");
            }
        }
    }

    async fn trim(&self) -> Result<usize, StoreError> {
        let Subscriptions {
            settings, store, ..
        } = &*self.subscriptions;
        store
            .jobs
            .bring_jobs_forward(settings.retries.window)
            .await?;
        store.revocations.lift_expired_blocks().await?;
        store
            .trim(settings.store.retention, settings.retries.window)
            .await
    }

    pub async fn pass(&self) -> Result<SweepReport, StepError> {
        let mut filters_follow = self.filters_follow.lock().await;
        let swept = self.sweep(&mut filters_follow).await;
        let error = match &swept {
            Ok(report) => report.error.clone(),
            Err(error) => Some(error.to_string()),
        };
        if error.is_some() {
            self.failures.inc();
        }
        let recorded = self
            .subscriptions
            .store
            .relay
            .record_sweep(error.as_deref())
            .await;
        swept.and_then(|report| Ok(recorded.map(|()| report)?))
    }

    async fn sweep(&self, filters_follow: &mut Option<i64>) -> Result<SweepReport, StepError> {
        let Subscriptions {
            settings,
            store,
            clock,
            catalog,
            ..
        } = &*self.subscriptions;
        let catalog = catalog.latest().await?;
        self.subscriptions.end_all_scheduled().await?;
        let mut tenants = BTreeSet::from_iter(
            store
                .subscriptions
                .tenants_to_sweep(clock.now() - settings.retries.window)
                .await?,
        );
        if *filters_follow != Some(catalog.number) {
            self.subscriptions.end_those_newly_blocked(&catalog).await?;
            tenants.extend(self.tenants_with_old_filters(&catalog).await?);
        }
        let count = tenants.len();
        // Trimming waits for nothing that Outpost does.
        let (events_trimmed, errors) =
            tokio::join!(biased; self.trim(), self.sweep_tenants(tenants));
        let (events_trimmed, mut errors) = (events_trimmed?, errors?);
        if errors.is_empty() {
            *filters_follow = Some(catalog.number);
        }
        let stuck = self.subscriptions.finish_erasures().await?;
        errors.extend(stuck.into_iter().map(|(_, error)| error));
        Ok(SweepReport {
            tenants: count,
            failed: errors.len(),
            error: errors.pop(),
            events_trimmed,
        })
    }

    /// Gives the errors that were one tenant's own. An outage stops the round.
    async fn sweep_tenants(&self, tenants: BTreeSet<Tenant>) -> Result<Vec<String>, StepError> {
        let errors = &parking_lot::Mutex::new(Vec::new());
        let sweep = |tenant: Tenant| async move {
            let Err(error) = self.subscriptions.destinations.sweep(&tenant).await else {
                return Ok(());
            };
            errors.lock().push(error.to_string());
            error.unless_only_for(&tenant)
        };
        (stream::iter(tenants)
            .map(Ok)
            .try_for_each_concurrent(TENANTS_AT_ONCE, sweep))
        .await?;
        Ok(std::mem::take(&mut errors.lock()))
    }

    async fn tenants_with_old_filters(&self, catalog: &Catalog) -> Result<Vec<Tenant>, StoreError> {
        let mut changes = self.subscriptions.store.subscriptions.changed_after(0);
        let mut tenants = Vec::new();
        while let Some(rows) = changes.next_page().await? {
            let outdated = rows
                .into_iter()
                .filter(|row| Route::of(row, catalog).needs_new_filter(row));
            tenants.extend(outdated.map(|row| row.tenant));
        }
        Ok(tenants)
    }
}
