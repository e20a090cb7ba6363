//! Every change that an operator or the application can ask for. Each goes into the audit log, and is finished
//! though its caller hangs up.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::SupportError;
use super::audit::{self, Actor};
use super::blocks::BlockView;
use super::erasure::{Erased, Eraser, Erasure};
use super::lives::lives_of;
use super::manual::{ManualSender, Sent};
use super::selectors::SelectorView;
use crate::catalog::Catalog;
use crate::clock::Timestamp;
use crate::live_catalog::fingerprint;
use crate::protocol::{EventsError, Tenant};
use crate::reload::{ReloadError, Reloaded, Reloader};
use crate::services::Services;
use crate::store::Selector;
use crate::subscriptions::{Rechecked, Subscriptions};

const REASON_BYTES: usize = 512;

#[derive(Clone)]
pub struct Actions {
    pub services: Services,
    pub subscriptions: Arc<Subscriptions>,
    pub reloader: Arc<Reloader>,
    pub manual: Arc<ManualSender>,
    pub eraser: Arc<Eraser>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    /// How many webhook subscriptions ended. Streams end too, and are not counted.
    pub revoked: usize,
    /// The id of the block that keeps a `draft` client from refreshing it back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Blocked {
    pub id: String,
    /// How many webhook subscriptions ended. Streams end too, and are not counted.
    pub revoked: usize,
}

/// What a subscriber is told.
pub fn reason_or_default(given: Option<String>) -> Result<String, String> {
    let reason = given.unwrap_or_else(|| Subscriptions::ACCESS_REVOKED.into());
    match reason.len() > REASON_BYTES || reason.contains('\0') {
        true => Err(format!("must be text of at most {REASON_BYTES} bytes")),
        false => Ok(reason),
    }
}

impl Actions {
    pub async fn revoke(
        &self,
        actor: Actor,
        selector: Selector,
        reason: String,
    ) -> Result<Revoked, SupportError> {
        let details = json!({ "selector": audited(&selector), "reason": reason });
        let revoke = async move |this: Self| {
            let revoked = this.subscriptions.revoke(&selector, &reason).await?;
            Ok(Revoked {
                revoked,
                block: None,
            })
        };
        self.run(actor, ("revoke", details), revoke, as_json).await
    }

    pub async fn revoke_one(&self, actor: Actor, id: String) -> Result<Revoked, SupportError> {
        let details = json!({ "subscription": id });
        let revoke = async move |this: Self| {
            let (newest, _) = lives_of(&this.services, &id).await?;
            let (revoked, block) = this.subscriptions.revoke_one(&newest).await?;
            Ok(Revoked { revoked, block })
        };
        self.run(actor, ("revoke", details), revoke, as_json).await
    }

    pub async fn block(
        &self,
        actor: Actor,
        selector: Selector,
        reason: String,
        until: Option<Timestamp>,
    ) -> Result<Blocked, SupportError> {
        let details = json!({ "selector": audited(&selector), "reason": reason, "until": until });
        let block = async move |this: Self| {
            let (revoked, id) = this.subscriptions.block(&selector, &reason, until).await?;
            Ok(Blocked { id, revoked })
        };
        self.run(actor, ("block", details), block, as_json).await
    }

    /// Gives the block as it was.
    pub async fn lift(&self, actor: Actor, id: String) -> Result<BlockView, SupportError> {
        let unknown = || SupportError::NotFound("No block that is in force has this id".into());
        let blocks = self.services.store.revocations.blocks().await?;
        let block = blocks.iter().find(|one| one.block.as_ref() == Some(&id));
        let block = BlockView::from(&**block.ok_or_else(unknown)?);
        // Its selector may name someone who has been erased since. The block's own entry has it.
        let details = json!({ "block": id });
        let lift = async move |this: Self| {
            let was_there = this.services.store.revocations.lift_block(&id).await?;
            was_there.then_some(block).ok_or_else(unknown)
        };
        self.run(actor, ("lift", details), lift, nothing).await
    }

    pub async fn recheck(
        &self,
        actor: Actor,
        principal: String,
    ) -> Result<Rechecked, SupportError> {
        let details = json!({ "selector": { "principal": principal } });
        let recheck = async move |this: Self| {
            let unavailable = |error: EventsError| SupportError::Unavailable(error.to_string());
            (this.subscriptions.recheck(&principal).await).map_err(unavailable)
        };
        let counts = |done: &Rechecked| json!({ "changed": done.changed, "ended": done.ended });
        self.run(actor, ("recheck", details), recheck, counts).await
    }

    pub async fn test(
        &self,
        actor: Actor,
        id: String,
        data: Option<Box<RawValue>>,
    ) -> Result<Sent, SupportError> {
        let details = json!({ "subscription": id });
        let test = async move |this: Self| this.manual.test(&id, data.as_deref()).await;
        self.run(actor, ("test", details), test, as_json).await
    }

    pub async fn resend(
        &self,
        actor: Actor,
        id: String,
        event_id: String,
    ) -> Result<Sent, SupportError> {
        let details = json!({ "subscription": id, "event": event_id });
        let resend = async move |this: Self| this.manual.resend(&id, &event_id).await;
        self.run(actor, ("resend", details), resend, as_json).await
    }

    pub async fn erase(&self, actor: Actor, erasure: Erasure) -> Result<Erased, SupportError> {
        let details = erasure.audited();
        let erase = async move |this: Self| this.eraser.erase(erasure).await;
        self.run(actor, ("erase", details), erase, Erased::counts)
            .await
    }

    pub async fn reload(&self, actor: Actor) -> Result<Reloaded, SupportError> {
        let reload = async |this: Self| Ok(this.reloader.reload().await?);
        let summary = |done: &Reloaded| {
            let changed = Vec::from_iter(done.changes.iter().map(|(change, _)| &change.name));
            json!({ "revision": done.revision, "changed": changed, "ended": done.subscriptions_ended() })
        };
        self.run(actor, ("reload", json!({})), reload, summary)
            .await
    }

    /// A start with another catalog is a change too. It is recorded afterwards, since most starts change nothing.
    pub async fn load_at_start(&self, catalog: Catalog) -> Result<(), SupportError> {
        let before = self.services.store.log.head().await?.catalog_revision;
        if self.services.settings.auth.authorize_url.is_some() {
            self.services.store.derived.pin_allowed_sources().await?;
        }
        let own = fingerprint(&catalog);
        self.reloader.start(catalog).await?;
        let loaded = self.services.catalog.loaded();
        if before == 0 || loaded.number == before || loaded.fingerprint != own {
            return Ok(());
        }
        let entry = ("reload", json!({ "result": { "revision": loaded.number } }));
        self.run(Actor::named("(start)"), entry, async |_| Ok(()), nothing)
            .await
    }

    /// It changes nothing, and so is not recorded.
    pub async fn dry_run(&self) -> Result<Reloaded, SupportError> {
        Ok(self.reloader.dry_run().await?)
    }

    /// Says how many are now due.
    pub async fn resend_parked(&self, actor: Actor) -> Result<usize, SupportError> {
        let resend = async |this: Self| {
            let parked = this.services.store.jobs.count_parked().await?;
            this.services.store.jobs.resend_parked().await?;
            Ok(parked)
        };
        let count = |resent: &usize| json!({ "resent": resent });
        self.run(actor, ("resend_parked", json!({})), resend, count)
            .await
    }

    pub async fn discard_parked(
        &self,
        actor: Actor,
        tenant: Option<Tenant>,
    ) -> Result<usize, SupportError> {
        let details = json!({ "selector": { "tenant": tenant } });
        let discard = async move |this: Self| {
            let Services {
                store,
                clock,
                metrics,
                ..
            } = &this.services;
            let (asked_at, mut discarded) = (clock.now(), 0);
            loop {
                let losses = store
                    .jobs
                    .discard_some_parked(tenant.as_ref(), asked_at)
                    .await?;
                if losses.is_empty() {
                    return Ok(discarded);
                }
                losses.iter().for_each(|loss| loss.report(metrics));
                discarded += losses.len();
            }
        };
        let count = |discarded: &usize| json!({ "discarded": discarded });
        self.run(actor, ("discard_parked", details), discard, count)
            .await
    }

    async fn run<T: Send + 'static, Change>(
        &self,
        actor: Actor,
        entry: (&'static str, Value),
        change: impl FnOnce(Self) -> Change,
        result_of: fn(&T) -> Value,
    ) -> Result<T, SupportError>
    where
        Change: Future<Output = Result<T, SupportError>> + Send + 'static,
    {
        let (services, change) = (self.services.clone(), change(self.clone()));
        let recorded =
            async move { audit::record(&services, &actor, entry, change, result_of).await };
        let finished = self.services.tasks.spawn(Box::pin(recorded)).await;
        finished.map_err(|error| SupportError::Unavailable(error.to_string()))?
    }
}

/// With only the names of its arguments.
fn audited(selector: &Selector) -> Value {
    let mut audited = json!(SelectorView::from(selector));
    let arguments = Vec::from_iter(selector.arguments.iter().map(|(name, _)| name));
    if !arguments.is_empty() {
        audited["arguments"] = json!(arguments);
    }
    audited
}

fn as_json(result: &impl Serialize) -> Value {
    json!(result)
}

fn nothing<T>(_: &T) -> Value {
    Value::Null
}

impl From<ReloadError> for SupportError {
    fn from(error: ReloadError) -> Self {
        match error {
            ReloadError::Refused(error) => Self::Invalid(error.to_string()),
            ReloadError::Store(error) => error.into(),
            ReloadError::Interrupted(error) => Self::Unavailable(error.to_string()),
        }
    }
}
