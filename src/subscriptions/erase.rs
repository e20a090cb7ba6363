//! Ending and forgetting all of one principal's subscriptions.

use std::sync::Arc;

use super::Subscriptions;
use crate::clock::Timestamp;
use crate::destinations::StepError;
use crate::protocol::{Arguments, EventsError, Identity};
use crate::store::{StoreError, Subscription};

impl Subscriptions {
    /// Says how many were live. Their rows stay, stripped, until Outpost has no more of them. Without a
    /// principal they then count as anonymous, whose tenant the sweeper deletes too.
    pub async fn erase(self: &Arc<Self>, tenant: &str) -> Result<usize, StoreError> {
        // Before the edit deletes the past subscriptions, by which their rows are found.
        self.store.erase_webhooks_of(tenant).await?;
        let (mut edit, now) = (self.store.edit().await?, self.clock.now());
        let mut rows = edit.erase_tenant(tenant).await?;
        let live = rows.iter().filter(|row| row.is_live(now)).count();
        for row in &mut rows {
            let error = EventsError::erased().to_rpc(row.dialect);
            row.terminate(Subscription::ERASED, error, now);
            row.end_reason = Some(Subscription::ERASED.into());
            (row.identity, row.arguments) = (Identity::default(), Arguments::default());
            (row.client, row.verified_at) = (None, Timestamp::default());
        }
        self.commit_endings(edit, &rows).await?;
        self.store.erase_webhooks_of(tenant).await?;
        Ok(live)
    }

    /// The part of an erasure that needs Outpost.
    pub async fn erase_in_outpost(&self, tenant: &str) -> Result<(), StepError> {
        self.destinations.forget(tenant).await
    }
}
