//! Bringing a tenant's destinations in line with its rows, as far as that needs no secret.

use super::{Destinations, Route, StepError, TenantGuard};
use crate::outpost::Priority;
use crate::protocol::Tenant;
use crate::protocol::ids::Life;
use crate::store::{EndReason, Stage, StoreError, Subscription};

impl Destinations {
    /// When this succeeds, the tenant's lapsed and ended subscriptions have no destination, and the rest the right filter.
    pub async fn lock_and_reconcile(
        &self,
        tenant: &Tenant,
        priority: Priority,
    ) -> Result<(), StepError> {
        self.lock(tenant, async move |guard| {
            self.reconcile(&guard, None, priority).await
        })
        .await
    }

    /// `beginning` is the pending row of the subscribe that holds the guard. Any other was abandoned.
    pub async fn reconcile(
        &self,
        guard: &TenantGuard<'_>,
        beginning: Option<Life>,
        priority: Priority,
    ) -> Result<(), StepError> {
        let mut outcome = Ok(());
        for row in self
            .store
            .subscriptions
            .subscriptions_of(guard.tenant)
            .await?
        {
            if Some(row.life) == beginning {
                continue;
            }
            match self.reconcile_row(guard, row, priority).await {
                Err(error) if error.is_outage() => return Err(error),
                reconciled => outcome = outcome.and(reconciled),
            }
        }
        outcome
    }

    async fn reconcile_row(
        &self,
        guard: &TenantGuard<'_>,
        mut row: Subscription,
        priority: Priority,
    ) -> Result<(), StepError> {
        if !row.stage.is_over() && !row.is_live(self.clock.now()) {
            // Judged again within the edit, since a refresh takes no lock.
            let end = |row: &mut Subscription| match row.stage {
                Stage::Pending => row.end(EndReason::NeverConfirmed, self.clock.now()),
                _ => row.end_if_lapsed(self.clock.now()),
            };
            let Some(current) = self.store.subscriptions.update(row.life, end).await? else {
                return Ok(());
            };
            row = current;
        }
        if row.stage == Stage::Ended {
            return self.delete(guard, &row, priority).await;
        }
        let route = self.route_of(&row).await?;
        if route.needs_new_filter(&row) {
            self.write_filter(guard, &row, &route, priority).await?;
        }
        Ok(())
    }

    pub async fn route_of(&self, row: &Subscription) -> Result<Route, StoreError> {
        let catalog = self
            .catalog
            .as_of(&self.store.log.recent_head().await?)
            .await?;
        Ok(Route::of(row, &catalog))
    }

    async fn delete(
        &self,
        guard: &TenantGuard<'_>,
        row: &Subscription,
        priority: Priority,
    ) -> Result<(), StepError> {
        let can_be_told = self.prepare_termination(guard, row, priority).await?;
        self.outpost
            .at(priority)
            .delete_destination(guard.tenant, &row.destination_id)
            .await?;
        let mut edit = self.store.subscriptions.edit().await?;
        let Some(mut tombstone) = edit.subscription(row.life).await? else {
            return Ok(());
        };
        tombstone.enter(Stage::Deleted, self.clock.now());
        tombstone.termination.take_if(|_| !can_be_told);
        let losses = edit.drop_jobs(&tombstone).await?;
        edit.save([&tombstone]);
        edit.commit().await?;
        losses.iter().for_each(|loss| loss.report(&self.metrics));
        tracing::info!(
            subscription = row.id,
            tenant = row.tenant.as_str(),
            reason = row.end_reason.map(tracing::field::display),
            "subscription ended"
        );
        if let Err(error) = self.send_termination(guard, &tombstone, priority).await {
            tracing::warn!(subscription = row.id, %error, "the terminated envelope is left for the sweeper");
        }
        Ok(())
    }

    /// For a publish that cannot wait for the rest of its tenant to be reconciled.
    pub async fn update_filter(
        &self,
        tenant: &Tenant,
        life: Life,
        priority: Priority,
    ) -> Result<(), StepError> {
        self.lock(tenant, async move |guard| {
            let Some(row) = self.store.subscriptions.subscription(life).await? else {
                return Ok(());
            };
            let route = self.route_of(&row).await?;
            if route.needs_new_filter(&row) {
                self.write_filter(&guard, &row, &route, priority).await?;
            }
            Ok(())
        })
        .await
    }

    pub(super) async fn write_filter(
        &self,
        guard: &TenantGuard<'_>,
        row: &Subscription,
        route: &Route,
        priority: Priority,
    ) -> Result<(), StepError> {
        self.store
            .subscriptions
            .update(row.life, |row| row.filter_hash = None)
            .await?;
        let outpost = self.outpost.at(priority);
        let held = outpost
            .set_filter(guard.tenant, &row.destination_id, &route.filter)
            .await?;
        let written = |row: &mut Subscription| {
            row.filter_hash = Some(route.filter_hash());
            if held.is_none() {
                row.suspend(self.clock.now());
            }
        };
        Ok(self
            .store
            .subscriptions
            .update(row.life, written)
            .await
            .map(drop)?)
    }

    /// Finds out why Outpost did not match a destination that we did. Suspends its life if that is
    /// disabled or gone, and fixes a filter that someone changed.
    pub async fn examine(&self, tenant: &Tenant, life: Life) -> Result<(), StepError> {
        self.lock(tenant, async move |guard| {
            let row = self.store.subscriptions.subscription(life).await?;
            let Some(row) = row.filter(|row| row.stage == Stage::Active) else {
                return Ok(());
            };
            let (route, outpost) = (
                self.route_of(&row).await?,
                self.outpost.at(Priority::Background),
            );
            let held = outpost.destination(tenant, &row.destination_id).await?;
            match held.filter(|held| held.disabled_at.is_none()) {
                Some(held) if route.is_held_as(&held.filter) => Ok(()),
                Some(_) => {
                    self.write_filter(&guard, &row, &route, Priority::Background)
                        .await
                }
                None => {
                    tracing::warn!(
                        subscription = row.id,
                        tenant = tenant.as_str(),
                        "its destination is disabled or gone; events wait for a refresh"
                    );
                    let suspended = self
                        .store
                        .subscriptions
                        .update(life, |row| row.suspend(self.clock.now()));
                    Ok(suspended.await.map(drop)?)
                }
            }
        })
        .await
    }
}
