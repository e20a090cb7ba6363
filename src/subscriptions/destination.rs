//! Writing a subscription's destination, secret included. The tenant's lock is held.

use serde_json::{Value, json};

use super::{Route, StepError, Subscriptions};
use crate::outpost::{Created, Credentials, Destination, DestinationSpec, OutpostError, Priority};
use crate::protocol::SigningSecret;
use crate::store::Subscription;

/// Enough to make the tenant, make room, and meet a destination that comes or goes meanwhile.
const STEPS: usize = 5;

impl Subscriptions {
    /// Creates the destination, or adopts one that Outpost has already. False when the tenant is full.
    pub(super) async fn install(
        &self,
        row: &Subscription,
        route: &Route,
        secret: &SigningSecret,
        priority: Priority,
    ) -> Result<bool, StepError> {
        let outpost = self.outpost.at(priority);
        let fresh = spec(
            row,
            &route.filter,
            Credentials {
                secret: secret.expose(),
                ..Credentials::default()
            },
        );
        let mut made_room = false;
        for _ in 0..STEPS {
            match outpost.create(&fresh).await? {
                Created::Yes => return Ok(true),
                Created::NoTenant => {
                    outpost
                        .put_tenant(&row.tenant, row.identity.principal.as_deref())
                        .await?
                }
                Created::TenantFull if made_room => return Ok(false),
                Created::TenantFull => {
                    self.converge_locked(&row.tenant, Some(row.life), priority)
                        .await?;
                    self.close_delivered_farewells(&row.tenant).await?;
                    self.remove_strays(&row.tenant, priority).await?;
                    made_room = true;
                }
                Created::AlreadyExists => {
                    if let Some(held) = outpost
                        .destination(&row.tenant, &row.destination_id)
                        .await?
                        && self.overwrite(row, route, secret, held, priority).await?
                    {
                        return Ok(true);
                    }
                }
            }
        }
        Err(OutpostError::Failed {
            status: 409,
            message: "the destination would not stay put".into(),
        }
        .into())
    }

    /// Enables and rewrites a destination. Its old secret signs too for the grace. False when it is gone.
    pub(super) async fn overwrite(
        &self,
        row: &Subscription,
        route: &Route,
        secret: &SigningSecret,
        held: Destination,
        priority: Priority,
    ) -> Result<bool, OutpostError> {
        let mut credentials = Credentials {
            secret: secret.expose(),
            ..Credentials::default()
        };
        if held.credentials.secret != credentials.secret && !held.credentials.secret.is_empty() {
            let grace_ends = self.clock.now() + self.settings.subscriptions.rotation_grace;
            credentials.previous_secret = Some(held.credentials.secret);
            credentials.previous_secret_invalid_at = Some(grace_ends.to_whole_seconds());
        }
        Ok(self
            .outpost
            .at(priority)
            .overwrite(&spec(row, &route.filter, credentials))
            .await?
            .is_some())
    }
}

pub(super) fn spec<'a>(
    row: &'a Subscription,
    filter: &'a Value,
    credentials: Credentials,
) -> DestinationSpec<'a> {
    DestinationSpec {
        tenant: &row.tenant,
        id: &row.destination_id,
        subscription_id: &row.id,
        topic: &row.name,
        url: &row.url,
        metadata: metadata(row),
        filter,
        credentials,
    }
}

/// Lets the dashboard explain itself, and a server that lost its store tell which destinations have expired.
pub(super) fn metadata(row: &Subscription) -> Value {
    json!({
        "mcp_event": row.name,
        "mcp_arguments": row.arguments.to_json(),
        "mcp_expires_at": row.expires_at,
    })
}
