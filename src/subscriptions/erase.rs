//! Ending and forgetting all of one principal's subscriptions.

use super::Subscriptions;
use crate::clock::Timestamp;
use crate::destinations::StepError;
use crate::protocol::{Arguments, EventsError, Identity, Tenant};
use crate::store::{EndReason, StoreError};

impl Subscriptions {
    /// Says how many were live. Their rows stay, stripped, until Outpost has no more of them. Without a
    /// principal they then count as anonymous, whose tenant the sweeper deletes too.
    pub async fn erase(&self, tenant: &Tenant) -> Result<usize, StoreError> {
        let (mut edit, now) = (self.store.subscriptions.edit().await?, self.clock.now());
        let mut rows = edit.erase_tenant(tenant).await?;
        let live = rows.iter().filter(|row| row.is_live(now)).count();
        for row in &mut rows {
            let error = EventsError::erased().to_rpc(row.dialect);
            row.terminate(EndReason::Erased, error, now);
            row.end_reason = Some(EndReason::Erased);
            (row.identity, row.arguments) = (Identity::default(), Arguments::default());
            (row.client, row.verified_at) = (None, Timestamp::default());
        }
        edit.save(&rows);
        edit.commit().await?;
        Ok(live)
    }

    /// The part that needs Outpost, of every erasure that has it left. Gives the tenants that Outpost fails for, and why.
    pub async fn finish_erasures(&self) -> Result<Vec<(Tenant, String)>, StepError> {
        let mut stuck = Vec::new();
        for (erasure, tenant) in self.store.erasures.erasures_in_outpost().await? {
            match self.destinations.forget(&tenant).await {
                Ok(()) => self.store.erasures.note_erased_in_outpost(erasure).await?,
                Err(error) if error.is_outage() => return Err(error),
                Err(error) => stuck.push((tenant, error.to_string())),
            }
        }
        Ok(stuck)
    }
}
