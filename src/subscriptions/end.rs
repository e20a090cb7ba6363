//! Ending subscriptions on request. The row ends first, so none of this fails while Outpost is unreachable.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Subscriptions;
use super::shared_edit::{Needs, SharedEdit};
use super::subscribe::tenant_of;
use crate::callback;
use crate::protocol::{
    Arguments, EventsError, Identity, Tenant, UnsubscribeParams, UnsubscribeResult,
};
use crate::store::{Edit, EndReason, Stage, StoreError, Subscription};

const ENDINGS_PER_EDIT: usize = 200;

impl Subscriptions {
    #[tracing::instrument(skip_all)]
    pub async fn unsubscribe(
        self: &Arc<Self>,
        identity: &Identity,
        params: UnsubscribeParams,
    ) -> Result<UnsubscribeResult, EventsError> {
        self.check_may_use_webhooks(identity)?;
        let url = callback::normalize(&params.delivery.url)?;
        let arguments = Arguments::new(params.arguments)?;
        let (tenant, name) = (tenant_of(identity, &url), params.name.clone());
        let mut needs = Needs::default();
        needs.rows.tenants.insert(tenant.clone());
        let end = move |edit: &mut SharedEdit| {
            let now = edit.now;
            // By its parts and not by its id, since an anonymous caller's id also covers a secret that is not sent.
            let is_meant = |row: &&Subscription| {
                // A subscribe that failed halfway may have left a destination, which must go too.
                (row.is_live(now) || row.stage == Stage::Pending)
                    && row.name == name
                    && row.url == url
                    && row.arguments == arguments
            };
            let rows = Vec::from_iter(edit.rows_of(&tenant).filter(is_meant).cloned());
            let (live, tenants) = (
                rows.iter().filter(|row| row.is_live(now)).count(),
                tenants_of(&rows),
            );
            for mut row in rows {
                row.end(EndReason::Unsubscribed, now);
                edit.save(row);
            }
            (live, tenants)
        };
        let (removed, tenants) = self.edit_with_others(needs, end).await?;
        self.try_to_reconcile(tenants).await;
        if removed == 0 && self.settings.server.strict {
            self.catalog.latest().await?.get(&params.name)?;
            return Err(EventsError::not_found("subscription"));
        }
        Ok(UnsubscribeResult {
            removed: identity.is_anonymous().then_some(removed),
        })
    }

    /// Ends as many of the subscriptions that a reload broke as one edit can without holding up publishers.
    pub async fn end_some_scheduled(
        &self,
        edit: &mut Edit,
    ) -> Result<Vec<Subscription>, StoreError> {
        let mut ended = Vec::new();
        for (mut row, error) in edit.take_endings(ENDINGS_PER_EDIT).await? {
            row.terminate(EndReason::TypeChanged, error, self.clock.now());
            ended.push(row);
        }
        edit.save(&ended);
        Ok(ended)
    }

    /// Ends the rest, in steps. Gives their tenants.
    pub(super) async fn end_all_scheduled(&self) -> Result<BTreeSet<Tenant>, StoreError> {
        let mut tenants = BTreeSet::new();
        while self.store.catalogs.has_endings().await? {
            let mut edit = self.store.subscriptions.edit().await?;
            tenants.extend(tenants_of(&self.end_some_scheduled(&mut edit).await?));
            edit.commit().await?;
        }
        Ok(tenants)
    }

    /// For a reload whose own edit has `ended` the first few.
    pub async fn finish_scheduled_endings(
        self: &Arc<Self>,
        ended: Vec<Subscription>,
    ) -> Result<(), StoreError> {
        let mut tenants = self.end_all_scheduled().await?;
        tenants.extend(tenants_of(&ended));
        self.try_to_reconcile(tenants).await;
        Ok(())
    }

    pub(super) async fn commit_endings(
        self: &Arc<Self>,
        mut edit: Edit,
        ended: &[Subscription],
    ) -> Result<(), StoreError> {
        edit.save(ended);
        edit.commit().await?;
        self.try_to_reconcile(tenants_of(ended)).await;
        Ok(())
    }
}

fn tenants_of(rows: &[Subscription]) -> BTreeSet<Tenant> {
    rows.iter().map(|row| row.tenant.clone()).collect()
}
