//! `events/subscribe`, up to where it becomes a new life or a refresh.

use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::Subscriptions;
use super::look_up::LookedUp;
use super::shared_edit::Needs;
use crate::auth::{Ask, Caller, Interest, MAX_AUTH_ATTEMPTS, UNSETTLED};
use crate::catalog::AllowedSources;
use crate::clock::Timestamp;
use crate::config::SubscriptionSettings;
use crate::destinations::Route;
use crate::locks::Held;
use crate::protocol::{
    DeliveryMode, Dialect, EventsError, Identity, Millis, Resume, SubscribeParams, SubscribeResult,
    Tenant, ids,
};
use crate::store::{EndReason, Lookup, Revocation, Start, StoreError, Subscription};

/// A subscription can end or begin under a request's hands, which then starts over.
const ROUNDS: usize = 3;

/// A subscribe request that has been checked.
pub(super) struct Request {
    pub looked_up: LookedUp,
    pub interest: Interest,
    /// Once it is admitted.
    pub allowed_sources: AllowedSources,
    pub dialect: Dialect,
    pub client: Option<String>,
    pub grant: Duration,
    pub resume: Option<Resume>,
}

impl Subscriptions {
    #[tracing::instrument(skip_all, fields(subscription))]
    pub async fn subscribe(
        self: &Arc<Self>,
        caller: &Caller,
        dialect: Dialect,
        params: SubscribeParams,
        mut ahead: Option<LookedUp>,
    ) -> Result<SubscribeResult, EventsError> {
        for _ in 0..MAX_AUTH_ATTEMPTS {
            let looked_up = match ahead.take() {
                Some(looked_up) => looked_up,
                None => self.look_up(&caller.identity, &params).await?,
            };
            let request = self.check(caller, dialect, &params, looked_up).await?;
            match Box::pin(self.begin_or_refresh(request)).await {
                Err(EventsError::Unavailable(UNSETTLED)) => {}
                outcome => return outcome,
            }
        }
        Err(EventsError::Unavailable(UNSETTLED))
    }

    async fn begin_or_refresh(
        self: &Arc<Self>,
        mut request: Request,
    ) -> Result<SubscribeResult, EventsError> {
        tracing::Span::current().record("subscription", &request.looked_up.id);
        request.allowed_sources = self.admit(&request).await?;
        let (verified_at, _one_challenge) = self.verify(&request).await?;
        let request = Arc::new(request);
        let mut found = request.looked_up.found.clone();
        for _ in 0..ROUNDS {
            let result = match found {
                Some(row) => self.refresh(&request, &row, verified_at).await?,
                None => {
                    self.in_line(&request.looked_up.tenant, |guard| {
                        self.begin(guard, &request, verified_at)
                    })
                    .await?
                }
            };
            if let Some(result) = result {
                return Ok(result);
            }
            found = self.live(&request.looked_up.id).await?;
        }
        Err(EventsError::Unavailable("This subscription"))
    }

    async fn check(
        &self,
        caller: &Caller,
        dialect: Dialect,
        params: &SubscribeParams,
        looked_up: LookedUp,
    ) -> Result<Request, EventsError> {
        let LookedUp {
            id, head, found, ..
        } = &looked_up;
        let block = (self.store)
            .revocations
            .consult(head, |known| known.block_of_subscription(id).cloned());
        if let Some(block) = block
            .await?
            .filter(|one| !one.has_expired(looked_up.received_at))
        {
            return Err(block.error());
        }
        let identity = self
            .permissions
            .identify(&caller.identity, head)
            .await?
            .identity;
        let offered = (self
            .catalog
            .as_of(head)
            .await?
            .get_for(&params.name, &identity))
        .and_then(|known| known.offers(DeliveryMode::Webhook).map(|()| known.clone()));
        if let (Err(_), Some(row)) = (&offered, found) {
            self.check_understood(row)?;
        }
        let event_type = offered?;
        let resume = match found.as_ref().map_or(dialect, |row| row.dialect) {
            Dialect::Final => Resume::parse(params.cursor.as_deref(), params.max_age_ms)?,
            Dialect::Draft => None,
        };
        Ok(Request {
            interest: Interest {
                identity,
                event_type,
                arguments: looked_up.arguments.clone(),
            },
            allowed_sources: None,
            grant: grant(&self.settings.subscriptions, params.ttl_ms),
            dialect,
            resume,
            client: caller.client.clone(),
            looked_up,
        })
    }

    pub(super) fn check_may_use_webhooks(&self, identity: &Identity) -> Result<(), EventsError> {
        if identity.is_anonymous() && self.settings.server.strict {
            return Err(EventsError::forbidden("Sign in to use webhooks"));
        }
        Ok(())
    }

    /// A refusal of a refresh also ends the subscription.
    async fn admit(self: &Arc<Self>, request: &Request) -> Result<AllowedSources, EventsError> {
        let admitted =
            (self.permissions).admit(&request.interest, &request.looked_up.head, Ask::Afresh);
        let error = match admitted.await {
            Ok(selection) => return Ok(selection.allowed_sources),
            Err(error) => error,
        };
        let Some(row) = &request.looked_up.found else {
            return Err(error);
        };
        self.check_understood(row)?;
        if let EventsError::Forbidden { .. } | EventsError::NotFound { .. } = error {
            let mut edit = self.store.subscriptions.edit().await?;
            request.check_still_permitted(
                &edit
                    .revocations_after(request.looked_up.head.revocation)
                    .await?,
            )?;
            let mut rows = edit.subscriptions([row.life]).await?;
            for row in &mut rows {
                row.terminate(
                    EndReason::RefusedOnRefresh,
                    error.to_rpc(row.dialect),
                    self.clock.now(),
                );
            }
            self.commit_endings(edit, &rows).await?;
        }
        Err(error)
    }

    /// A live row that this catalog does not understand belongs to another replica's, or to the last run's.
    /// A final error would make its client give up.
    fn check_understood(&self, row: &Subscription) -> Result<(), EventsError> {
        match Route::of(row, &self.catalog.loaded()).selection {
            Some(_) => Ok(()),
            None => Err(EventsError::Unavailable("This subscription's event type")),
        }
    }

    /// When the callback proved its intent. Others who would challenge it wait while the lock is held.
    async fn verify(
        &self,
        request: &Request,
    ) -> Result<(Timestamp, Option<Held<'_>>), EventsError> {
        let LookedUp {
            id,
            tenant,
            url,
            secret,
            ..
        } = &request.looked_up;
        if request.looked_up.found.is_none() {
            check_room(
                &self.settings.subscriptions,
                request.looked_up.tenant_record.others_live,
            )?;
            if self.settings.must_check_egress() {
                self.egress.require_safe().await?;
            }
            self.challenger.check_address(url).await?;
        }
        let verified_for = self.settings.callbacks.verified_for;
        let mut held = None;
        if !verified_for.is_zero() && !request.interest.identity.is_anonymous() {
            let is_recent = |&at: &Timestamp| self.clock.now().age_of(at) < verified_for;
            if let Some(at) = request
                .looked_up
                .tenant_record
                .verified_at
                .filter(is_recent)
            {
                return Ok((at, None));
            }
            held = Some(self.challenges.lock(&format!("{tenant} {url}")).await);
            let record = self
                .store
                .subscriptions
                .tenant_record(tenant, id, url)
                .await?;
            if let Some(at) = record.verified_at.filter(is_recent) {
                return Ok((at, None));
            }
        }
        self.challenger.challenge(url, id, secret).await?;
        Ok((self.clock.now(), held))
    }

    pub(super) async fn live(&self, id: &str) -> Result<Option<Subscription>, StoreError> {
        let lives = self.store.subscriptions.lives_of(id).await?;
        Ok(lives.into_iter().find(|row| row.is_live(self.clock.now())))
    }

    /// Where the replay that a request asks for begins.
    pub(super) async fn replay_start(
        &self,
        request: &Request,
    ) -> Result<Option<Start>, EventsError> {
        if request.resume.is_none() {
            return Ok(None);
        }
        let head = self.store.log.head().await?;
        let hidden_through = self.permissions.hidden_through(&request.interest, &head);
        let start = self
            .store
            .log
            .start(&head, request.resume, hidden_through.await?);
        Ok(Some(start.await?))
    }
}

impl Request {
    /// Whether a later request has written the part of `row` that `written_at` dates, while this one was under way.
    /// Timestamps are compared only if the row changed during this request. Otherwise a replica with a fast clock would always win.
    pub fn is_overtaken(
        &self,
        row: &Subscription,
        written_at: fn(&Subscription) -> Timestamp,
    ) -> bool {
        self.looked_up.found.as_ref().map(written_at) != Some(written_at(row))
            && written_at(row) > self.looked_up.received_at
    }

    /// For a change of `rows` that `check_still_permitted` guards.
    pub fn needs(&self, rows: Lookup) -> Needs {
        Needs {
            revocations_after: Some(self.looked_up.head.revocation),
            anonymous_count: false,
            rows,
        }
    }

    /// Fails if a revocation, a block or a recheck has voided its permission.
    pub fn check_still_permitted(&self, revocations: &[Revocation]) -> Result<(), EventsError> {
        let later = revocations
            .iter()
            .filter(|one| one.number > self.looked_up.head.revocation);
        let own = later.filter(|one| match one.subscription {
            Some(_) => one.blocks_subscription(&self.looked_up.id),
            None => self.interest.is_selected_by(&one.selector),
        });
        match own.min_by_key(|one| one.is_recheck()) {
            Some(recheck) if recheck.is_recheck() => Err(EventsError::Unavailable(UNSETTLED)),
            Some(revocation) => Err(revocation.error()),
            None => Ok(()),
        }
    }
}

pub(super) fn check_room(
    settings: &SubscriptionSettings,
    others_live: usize,
) -> Result<(), EventsError> {
    if others_live >= settings.max_per_principal {
        return Err(EventsError::LimitReached {
            limit: "subscriptions",
            max: Some(settings.max_per_principal),
        });
    }
    Ok(())
}

pub(super) fn tenant_of(identity: &Identity, url: &Url) -> Tenant {
    identity
        .principal
        .as_deref()
        .map_or_else(|| ids::anonymous_tenant(url), ids::tenant)
}

fn grant(settings: &SubscriptionSettings, suggested: Option<Option<Millis>>) -> Duration {
    match suggested {
        None => settings.default_ttl,
        Some(None) => settings.max_ttl,
        Some(Some(ttl)) => ttl.duration().max(settings.min_ttl).min(settings.max_ttl),
    }
}
