//! What is left to do after a destination was deleted.

use super::{Destinations, StepError, TenantGuard};
use crate::outpost::Priority;
use crate::protocol::Tenant;
use crate::store::{Subscription, Termination};

impl Destinations {
    /// Reconciles a tenant, and finishes with its tombstones.
    pub async fn sweep(&self, tenant: &Tenant) -> Result<(), StepError> {
        self.lock(tenant, async move |guard| {
            let mut outcome = self.reconcile(&guard, None, Priority::Background).await;
            for tombstone in self.store.subscriptions.tombstones_of(tenant).await? {
                if outcome.as_ref().is_err_and(StepError::is_outage) {
                    break;
                }
                outcome = self.sweep_tombstone(&guard, &tombstone).await.and(outcome);
            }
            outcome
        })
        .await
    }

    /// For an erased principal. Where it still has tombstones, its tenant goes with the last of them.
    pub async fn forget(&self, tenant: &Tenant) -> Result<(), StepError> {
        self.lock(tenant, async move |guard| {
            self.reconcile(&guard, None, Priority::Background).await?;
            self.store.erasures.erase_callbacks_of(tenant).await?;
            if self
                .store
                .subscriptions
                .tombstones_of(tenant)
                .await?
                .is_empty()
            {
                self.delete_tenant_if_empty(&guard).await?;
            }
            Ok(())
        })
        .await
    }

    async fn delete_tenant_if_empty(&self, guard: &TenantGuard<'_>) -> Result<(), StepError> {
        let outpost = self.outpost.at(Priority::Background);
        if outpost.destinations(guard.tenant).await?.is_empty() {
            outpost.delete_tenant(guard.tenant).await?;
        }
        Ok(())
    }

    async fn sweep_tombstone(
        &self,
        guard: &TenantGuard<'_>,
        tombstone: &Subscription,
    ) -> Result<(), StepError> {
        let has_served =
            |row: &Subscription| row.stage_at + self.settings.retries.window <= self.clock.now();
        match tombstone.termination {
            Some(Termination::Due(_)) => {
                let sent = self
                    .send_termination(guard, tombstone, Priority::Background)
                    .await;
                // Sending it starts the window anew, and an outage must not use that up.
                let row = self
                    .store
                    .subscriptions
                    .subscription(tombstone.life)
                    .await?;
                if row.as_ref().is_some_and(has_served)
                    && !sent.as_ref().is_err_and(StepError::is_outage)
                {
                    return self.purge(guard, tombstone).await;
                }
                sent
            }
            // The relay needs the row to record what it lost.
            _ if tombstone.has_lapsed()
                && self
                    .store
                    .subscriptions
                    .has_events_waiting(tombstone)
                    .await? =>
            {
                Ok(())
            }
            _ if has_served(tombstone) => self.purge(guard, tombstone).await,
            Some(Termination::Sent) => {
                self.close_termination_if_delivered(guard, tombstone, Priority::Background)
                    .await
            }
            None => Ok(()),
        }
    }

    async fn purge(
        &self,
        guard: &TenantGuard<'_>,
        tombstone: &Subscription,
    ) -> Result<(), StepError> {
        let (outpost, tenant) = (self.outpost.at(Priority::Background), guard.tenant);
        // Once more, because a PATCH that Outpost handled late revives a deleted destination.
        outpost
            .delete_destination(tenant, &tombstone.destination_id)
            .await?;
        if tombstone.termination.is_some() {
            outpost
                .delete_destination(tenant, &tombstone.termination_destination_id())
                .await?;
        }
        if tombstone.identity.is_anonymous() {
            self.delete_tenant_if_empty(guard).await?;
        }
        Ok(self.store.subscriptions.purge(tombstone.life).await?)
    }
}
