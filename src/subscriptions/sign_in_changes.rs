//! A webhook subscription lasts until its grant ends, with no further sign-in. So one that was made with no
//! token, or with the developer's, must end when the settings no longer let such a caller in.

use super::Subscriptions;
use crate::config::AuthSettings;
use crate::protocol::{Entrance, EventsError, Identity};
use crate::store::{EndReason, StoreError};

const CLOSED: &str = "The server no longer lets in such a caller";

impl Subscriptions {
    /// For a start, before anything is relayed. The sweeper then removes their destinations.
    pub async fn end_those_shut_out(&self) -> Result<(), StoreError> {
        let mut edit = self.store.subscriptions.edit().await?;
        let mut rows = edit.unended_without_credentials().await?;
        rows.retain(|row| !lets_in(&self.settings.auth, &row.identity));
        if rows.is_empty() {
            return Ok(());
        }
        for row in &mut rows {
            let error = EventsError::forbidden(CLOSED).to_rpc(row.dialect);
            row.terminate(EndReason::SignInRemoved, error, self.clock.now());
        }
        edit.save(&rows);
        edit.commit().await?;
        let ended = rows.len();
        tracing::info!(
            ended,
            "ended the subscriptions of callers who can no longer sign in"
        );
        Ok(())
    }
}

fn lets_in(auth: &AuthSettings, identity: &Identity) -> bool {
    match identity.entrance {
        Entrance::Usual => !identity.is_anonymous() || auth.anonymous,
        Entrance::Developer => auth.has_developer(),
        Entrance::Open => auth.is_open,
    }
}
