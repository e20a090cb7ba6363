//! Ending subscriptions on request. The row ends first, so none of this fails while Outpost is away.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Subscriptions;
use super::subscribe::tenant_of;
use crate::callback;
use crate::catalog::{Catalog, EventType};
use crate::protocol::{
    Arguments, DeliveryMode, EventsError, Identity, UnsubscribeParams, UnsubscribeResult, ids,
};
use crate::store::{Edit, Selector, Stage, StoreError, Subscription};

impl Subscriptions {
    pub async fn unsubscribe(
        self: &Arc<Self>,
        identity: &Identity,
        params: UnsubscribeParams,
    ) -> Result<UnsubscribeResult, EventsError> {
        self.check_may_use_webhooks(identity)?;
        let url = callback::normalize(&params.delivery.url)?;
        let arguments = Arguments::new(params.arguments)?;
        let mut edit = self.store.edit().await?;
        let mut rows = edit.unended_of_tenant(&tenant_of(identity, &url)).await?;
        // By its parts and not by its id, since an anonymous caller's id also covers a secret that is not sent.
        let now = self.clock.now();
        // A subscribe that failed halfway may have left a destination, which must go too.
        rows.retain(|row| {
            (row.is_live(now) || row.stage == Stage::Pending)
                && row.name == params.name
                && row.url == url
                && row.arguments == arguments
        });
        let removed = rows.iter().filter(|row| row.is_live(now)).count();
        rows.iter_mut().for_each(|row| row.end("unsubscribed", now));
        if rows.is_empty() {
            drop(edit);
        } else {
            self.commit_endings(edit, &rows).await?;
        }
        if removed == 0 && self.settings.server.strict {
            self.catalog.borrow().get(&params.name)?;
            return Err(EventsError::not_found("subscription"));
        }
        Ok(UnsubscribeResult {
            removed: identity.is_anonymous().then_some(removed),
        })
    }

    /// Stores the revocation and ends what it selects, in one step. Says how many live subscriptions ended.
    pub async fn revoke(
        self: &Arc<Self>,
        selector: &Selector,
        reason: &str,
    ) -> Result<usize, StoreError> {
        let mut edit = self.store.edit().await?;
        let mut rows = match (&selector.principal, &selector.name) {
            (Some(principal), _) => edit.unended_of_tenant(&ids::tenant(principal)).await?,
            (None, Some(name)) => edit.unended_of_name(name).await?,
            (None, None) => return Ok(0),
        };
        edit.revoke(selector, reason);
        rows.retain(|row| {
            selector.selects(row.identity.principal.as_deref(), &row.name, &row.arguments)
        });
        let now = self.clock.now();
        let live = rows.iter().filter(|row| row.is_live(now)).count();
        rows.iter_mut()
            .for_each(|row| row.terminate("revoked", &EventsError::forbidden(reason), now));
        self.commit_endings(edit, &rows).await?;
        Ok(live)
    }

    /// Ends the subscriptions that fit `old` and do not survive `new`, then calls `switch`. Those that `old`
    /// did not understand either belong to some other catalog, and are left alone.
    pub async fn end_incompatible(
        self: &Arc<Self>,
        old: &Catalog,
        new: &Catalog,
        switch: impl FnOnce(),
    ) -> Result<usize, StoreError> {
        let mut edit = self.store.edit().await?;
        let mut ended = Vec::new();
        let unchanged = |event_type: &EventType| {
            new.get(&event_type.name)
                .is_ok_and(|newer| newer.admits_same_as(event_type))
        };
        for event_type in old.types().filter(|event_type| !unchanged(event_type)) {
            let newer = new.get(&event_type.name).ok();
            let newer_hash = newer.map(|newer| newer.payload_hash());
            for mut row in edit.unended_of_name(&event_type.name).await? {
                // A replica that reloaded before this one may have made it.
                let made_to = newer
                    .filter(|_| newer_hash.as_ref() == Some(&row.payload_hash))
                    .unwrap_or(event_type);
                if event_type.select(&row.identity, &row.arguments).is_ok()
                    && let Err(error) = new.carry_over(
                        made_to,
                        DeliveryMode::Webhook,
                        &row.identity,
                        &row.arguments,
                    )
                {
                    row.terminate("its event type changed", &error, self.clock.now());
                    ended.push(row);
                }
            }
        }
        edit.save(&ended);
        edit.commit().await?;
        switch();
        self.converge_briefly(tenants_of(&ended)).await;
        Ok(ended.len())
    }

    async fn commit_endings(
        self: &Arc<Self>,
        mut edit: Edit,
        ended: &[Subscription],
    ) -> Result<(), StoreError> {
        edit.save(ended);
        edit.commit().await?;
        self.converge_briefly(tenants_of(ended)).await;
        Ok(())
    }
}

fn tenants_of(rows: &[Subscription]) -> BTreeSet<String> {
    rows.iter().map(|row| row.tenant.clone()).collect()
}
