//! Writing a subscription's destination, secret included.

use serde_json::{Value, json};

use super::{Destinations, Route, StepError, TenantGuard};
use crate::outpost::{
    Created, Credentials, Destination, DestinationSpec, OutpostError, Priority, REQUEST_BYTES,
};
use crate::protocol::SigningSecret;
use crate::store::Subscription;

/// Enough to make the tenant, make room, and meet a destination that comes or goes meanwhile.
const STEPS: usize = 5;
/// In a request for a destination, beside its URL, its arguments and the tests of the payload: keys, ids,
/// two secrets, the event type's name twice, and the rest of the filter.
const FRAME_BYTES: usize = 1450;
/// Escaped. With the longest URL this still fits a request.
const SHOWN_ARGUMENTS_BYTES: usize = 6 * 1024;

impl Destinations {
    /// Creates the destination, or adopts one that Outpost has already. False when the tenant is full.
    pub async fn install(
        &self,
        guard: &TenantGuard<'_>,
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
                    self.reconcile(guard, Some(row.life), priority).await?;
                    self.close_delivered_terminations(guard, priority).await?;
                    self.audit(guard, priority).await?;
                    made_room = true;
                }
                Created::AlreadyExists => {
                    if let Some(held) = outpost
                        .destination(&row.tenant, &row.destination_id)
                        .await?
                        && self
                            .overwrite(guard, row, route, secret, held, priority)
                            .await?
                    {
                        // A store that lacked this one may lack others, which no publish will ever show.
                        self.audit(guard, priority).await.ok();
                        return Ok(true);
                    }
                }
            }
        }
        Err(OutpostError::Failed {
            status: 409,
            message: "the destination changed five times while it was being created".into(),
        }
        .into())
    }

    /// Enables and rewrites a destination. Its old secret signs too for the grace. False when it is gone.
    pub async fn overwrite(
        &self,
        _: &TenantGuard<'_>,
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
pub fn metadata(row: &Subscription) -> Value {
    json!({
        "mcp_event": row.name,
        "mcp_arguments": shown_arguments(row),
        "mcp_expires_at": row.expires_at,
    })
}

/// How much of a request for the destination is left for its filter's tests of the payload.
pub(super) fn room_for_tests(row: &Subscription) -> usize {
    let taken =
        FRAME_BYTES + escaped_length(row.url.as_str()) + escaped_length(&shown_arguments(row));
    REQUEST_BYTES.saturating_sub(taken)
}

fn shown_arguments(row: &Subscription) -> String {
    let mut shown = row.arguments.to_json();
    if escaped_length(&shown) > SHOWN_ARGUMENTS_BYTES {
        shown.truncate(shown.floor_char_boundary(SHOWN_ARGUMENTS_BYTES / 2 - 2));
        shown.push('…');
    }
    shown
}

/// In a JSON string. Neither a URL nor JSON holds a control character.
fn escaped_length(text: &str) -> usize {
    text.len() + text.matches(['"', '\\']).count()
}
