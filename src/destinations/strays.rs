//! Destinations of ours that could take a publish which does not name them, or that no row accounts for.
//! They come of an earlier release, an edit in Outpost's dashboard, a lost store or a restored backup.

use super::{Destinations, StepError, TenantGuard};
use crate::catalog::filter;
use crate::clock::Timestamp;
use crate::outpost::Priority;
use crate::protocol::{Tenant, ids};
use crate::store::Stage;

impl Destinations {
    /// When this succeeds, each of the tenant's destinations takes only the publishes that name it.
    pub async fn lock_and_audit(&self, tenant: &Tenant) -> Result<(), StepError> {
        self.lock(tenant, async move |guard| {
            self.audit(&guard, Priority::Background).await
        })
        .await
    }

    /// A harmless stray whose grant still runs is kept for its subscriber to adopt, unless the store knows better.
    pub(super) async fn audit(
        &self,
        guard: &TenantGuard<'_>,
        priority: Priority,
    ) -> Result<(), StepError> {
        let (outpost, tenant) = (self.outpost.at(priority), guard.tenant);
        for held in outpost.destinations(tenant).await? {
            let grant_ends = held
                .metadata
                .as_ref()
                .and_then(|metadata| Timestamp::parse(metadata.get("mcp_expires_at")?).ok());
            let Some((subscription_id, grant_ends)) =
                ids::subscription_of(&held.id).zip(grant_ends)
            else {
                continue;
            };
            let lives = self.store.subscriptions.lives_of(subscription_id).await?;
            let mut terminated = lives.iter().filter(|row| row.termination.is_some());
            if terminated.any(|row| row.termination_destination_id() == held.id) {
                continue;
            }
            let is_harmless = filter::tests_recipients(&held.filter);
            let mut undeleted = lives.iter().filter(|row| row.stage != Stage::Deleted);
            match undeleted.find(|row| row.destination_id == held.id) {
                Some(_) if is_harmless => {}
                Some(row) => {
                    let route = self.route_of(row).await?;
                    self.write_filter(guard, row, &route, priority).await?;
                }
                None if is_harmless && lives.is_empty() && grant_ends > self.clock.now() => {}
                None => {
                    outpost.delete_destination(tenant, &held.id).await?;
                    tracing::info!(
                        tenant = tenant.as_str(),
                        destination = held.id,
                        "deleted a stray destination"
                    );
                }
            }
        }
        Ok(())
    }
}
