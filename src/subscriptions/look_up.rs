//! The first step of a subscribe. It changes nothing and asks no hook, so it need not wait for the sign-in's last check.

use futures_util::try_join;
use url::Url;

use super::Subscriptions;
use super::subscribe::tenant_of;
use crate::callback::{self, Reach};
use crate::clock::Timestamp;
use crate::protocol::{
    Arguments, EventsError, Identity, SigningSecret, SubscribeParams, Tenant, ids,
};
use crate::store::{Behind, Head, Lane, Subscription, TenantRecord};

/// The subscription that a request names, and what the store had of it.
pub struct LookedUp {
    pub(super) id: String,
    pub(super) tenant: Tenant,
    pub(super) url: Url,
    pub(super) secret: SigningSecret,
    pub(super) arguments: Arguments,
    pub(super) received_at: Timestamp,
    /// From before permission was asked, so that any later revocation or recheck counts.
    pub(super) head: Head,
    /// The live row.
    pub(super) found: Option<Subscription>,
    pub(super) tenant_record: TenantRecord,
    pub(super) lanes_behind: Vec<(Lane, Behind)>,
}

impl Subscriptions {
    pub async fn look_up(
        &self,
        identity: &Identity,
        params: &SubscribeParams,
    ) -> Result<LookedUp, EventsError> {
        let (delivery, received_at) = (&params.delivery, self.clock.now());
        self.check_may_use_webhooks(identity)?;
        if let Some(mode) = delivery.mode.clone().filter(|mode| mode != "webhook") {
            return Err(EventsError::UnsupportedMode(mode.into()));
        }
        let reach = Reach::of(identity, &self.settings.callbacks);
        let url = callback::parse_allowed(&delivery.url, reach)?;
        let secret = SigningSecret::parse(delivery.secret.as_deref().unwrap_or_default())?;
        let arguments = Arguments::new(params.arguments.clone())?;

        let principal = identity.principal.as_deref();
        let id = ids::subscription(principal, &url, &params.name, &arguments, Some(&secret));
        let tenant = tenant_of(identity, &url);
        let (found, head, tenant_record, lanes_behind) = try_join!(
            self.live(&id),
            self.store.log.head(),
            self.store.subscriptions.tenant_record(&tenant, &id, &url),
            self.store.relay.lanes_behind_of(&tenant),
        )?;
        Ok(LookedUp {
            id,
            tenant,
            url,
            secret,
            arguments,
            received_at,
            head,
            found,
            tenant_record,
            lanes_behind,
        })
    }
}
