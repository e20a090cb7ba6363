//! Trying an open webhook again, after the gate has judged its event anew.
//!
//! | Way | When | `webhook-id` |
//! |---|---|---|
//! | `/retry` | it has had an attempt | the same |
//! | a repeat | it has had none, or `/retry` will not have it | the same |
//! | a superseding publish | the gate now gives another payload than Outpost holds | new |

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::JOBS_PER_TURN;
use crate::clock::Clock;
use crate::destinations::StepError;
use crate::driver::Driver;
use crate::outpost::{Outpost, OutpostError, Permit, Priority};
use crate::protocol::{Tenant, ids};
use crate::relay::handover::{Occasion, Outcome, Outgoing, Prepared, Repair, Sender};
use crate::relay::ledger::{Input, Ledger};
use crate::relay::routing::{Recipient, RoutingTable};
use crate::services::Services;
use crate::store::{Lane, LedgerStore, Step, Webhook, WebhookKind, WebhookState};

/// After Outpost failed a request. It doubles with the time since Outpost last took one for the webhook.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_mins(1);

pub struct RetryJobs {
    store: LedgerStore,
    clock: Clock,
    outpost: Arc<Outpost>,
    driver: Arc<Driver>,
    routes: Arc<RoutingTable>,
    sender: Arc<Sender>,
    ledger: Arc<Ledger>,
}

#[derive(PartialEq)]
pub enum Tried {
    /// Outpost was asked, whatever it answered.
    Asked,
    NotAsked,
}

impl RetryJobs {
    pub fn new(
        services: &Services,
        routes: Arc<RoutingTable>,
        sender: Arc<Sender>,
        ledger: Arc<Ledger>,
    ) -> Self {
        Self {
            store: services.store.ledger.clone(),
            clock: services.clock.clone(),
            outpost: services.outpost.clone(),
            driver: services.driver.clone(),
            routes,
            sender,
            ledger,
        }
    }

    /// The retries by `retries.schedule`.
    pub async fn take_turn(&self, tenant: &Tenant) -> Result<bool, StepError> {
        let due = self.store.retries_due(tenant, JOBS_PER_TURN).await?;
        for webhook in &due {
            self.try_again(webhook).await?;
        }
        Ok(due.len() == JOBS_PER_TURN)
    }

    /// Afterwards the webhook is no longer due, unless the store failed.
    pub async fn try_again(&self, webhook: &Webhook) -> Result<Tried, StepError> {
        let tried = match webhook.kind {
            WebhookKind::Event => self.try_event(webhook).await,
            _ => self.try_notice(webhook).await,
        };
        if let Err(StepError::Outpost(_)) = tried {
            self.record(webhook, self.postponed(webhook)).await?;
        }
        tried
    }

    async fn try_event(&self, webhook: &Webhook) -> Result<Tried, StepError> {
        let Some(addressee) = self.store.addressees(&[webhook.key.life]).await?.pop() else {
            return self
                .record(webhook, Input::Close(WebhookState::Ended, None))
                .await;
        };
        let (tenant, life) = (addressee.tenant, addressee.life);
        let lane = Lane::Direct { tenant, life };
        let (outgoing, permit) = match self
            .sender
            .prepare(&lane, webhook.key.position, self.occasion_of(webhook))
            .await?
        {
            Prepared::Ready(outgoing, _, permit) => (outgoing, permit),
            Prepared::Blocked(..) => return self.record(webhook, Input::Blocked).await,
            Prepared::Nobody(leftovers) => {
                let closing = match (leftovers.losses.first(), self.open_recipient(webhook)) {
                    (Some(loss), _) => Input::Close(WebhookState::GivenUp, Some(loss.cause)),
                    (None, Some(_)) => Input::Close(WebhookState::Withheld, None),
                    (None, None) => Input::Close(WebhookState::Ended, None),
                };
                return self.record(webhook, closing).await;
            }
        };
        if outgoing.released.data_hash() != webhook.data_hash {
            self.supersede(webhook, outgoing, permit).await?;
        } else if webhook.step() == Some(Step::Repeat) {
            self.repeat(webhook, outgoing, permit).await?;
        } else if !self
            .retry(webhook, &outgoing.first.destination_id, permit)
            .await?
        {
            self.repeat_refused(webhook, outgoing).await?;
        }
        Ok(Tried::Asked)
    }

    /// A `gap` that `/retry` cannot send is superseded by a new one, and a `terminated` waits for its end.
    async fn try_notice(&self, webhook: &Webhook) -> Result<Tried, StepError> {
        self.routes.sync_fully().await?;
        let addressee = self.store.addressees(&[webhook.key.life]).await?.pop();
        let is_gap = webhook.kind == WebhookKind::Gap;
        let recipient = self.open_recipient(webhook);
        let Some(addressee) = addressee.filter(|_| recipient.is_some() || !is_gap) else {
            return self
                .record(webhook, Input::Close(WebhookState::Ended, None))
                .await;
        };
        if recipient.is_some_and(|one| one.blocked_by().is_some()) {
            return self.record(webhook, Input::Blocked).await;
        }
        if webhook.step() != Some(Step::Repeat) {
            let permit = self.outpost.permit(Priority::Background).await?;
            if self
                .retry(webhook, &addressee.destination_of(webhook.kind), permit)
                .await?
            {
                return Ok(Tried::Asked);
            }
        }
        let state = if is_gap {
            WebhookState::Superseded
        } else {
            WebhookState::Ended
        };
        self.record(webhook, Input::Close(state, None)).await?;
        Ok(Tried::Asked)
    }

    /// False when Outpost has forgotten the event, or its filter no longer takes it.
    async fn retry(
        &self,
        webhook: &Webhook,
        destination_id: &str,
        permit: Permit,
    ) -> Result<bool, StepError> {
        match self
            .outpost
            .using(permit)
            .retry(&webhook.key.id, destination_id)
            .await
        {
            Ok(()) => {
                let lookup_at = self.driver.first_lookup();
                self.record(webhook, Input::Retried { lookup_at }).await?;
                Ok(true)
            }
            Err(OutpostError::NotFound | OutpostError::Refused { .. }) => {
                self.examine(webhook).await?;
                Ok(false)
            }
            // For a destination that is gone, Outpost v1.2 answers 500.
            Err(error @ OutpostError::Failed { .. }) => {
                self.examine(webhook).await.and(Err(error.into()))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn repeat_refused(&self, webhook: &Webhook, outgoing: Outgoing) -> Result<(), StepError> {
        let is_too_soon =
            webhook.repeats > 0 && self.clock.now() < self.ledger.rules.repeat_at(webhook);
        let input = match self
            .sender
            .prepare(
                &outgoing.first.direct_lane(),
                webhook.key.position,
                self.occasion_of(webhook),
            )
            .await?
        {
            Prepared::Blocked(..) => Input::Blocked,
            _ if is_too_soon => Input::RetryRefused,
            Prepared::Ready(outgoing, _, permit)
                if outgoing.released.data_hash() == webhook.data_hash =>
            {
                return self.repeat(webhook, outgoing, permit).await;
            }
            _ => self.postponed(webhook),
        };
        self.record(webhook, input).await.map(drop)
    }

    /// Outpost then ignores the id for an hour, so the publish names all who need it.
    async fn repeat(
        &self,
        webhook: &Webhook,
        mut outgoing: Outgoing,
        permit: Permit,
    ) -> Result<(), StepError> {
        let mut rows = self.store.open_webhooks_like(&webhook.key).await?;
        let now = self.clock.now();
        let needs_it = |row: &Webhook| match row.state {
            WebhookState::HandedOver => {
                row.closes_as.is_none() && self.ledger.rules.repeat_at(row) <= now
            }
            _ => row.step() == Some(Step::Recovery),
        };
        rows.retain(|row| row.key != webhook.key && needs_it(row));
        let may_join = |row: &Webhook| {
            let one = self.open_recipient(row).filter(|one| one.is_ready(now))?;
            let data_hash = one.release(&outgoing.event)?.data_hash();
            (data_hash == webhook.data_hash && data_hash == row.data_hash).then_some(one)
        };
        outgoing.others = rows.iter().filter_map(may_join).collect();
        outgoing.id.clone_from(&webhook.key.id);
        let tenant = &outgoing.first.tenant;
        if !outgoing.others.is_empty() && !self.routes.is_audited(tenant) {
            self.sender.repair(tenant, Repair::Audit, None).await?;
        }
        let outcome = self.sender.send(&outgoing, permit).await;
        let Outcome::Taken(receipt) = outcome else {
            return self.not_taken(webhook, outcome).await;
        };
        let (lookup_at, is_duplicate) = (self.driver.first_lookup(), receipt.is_duplicate);
        let repeated = receipt.webhooks.into_iter().map(|one| {
            (
                one.key,
                Input::Repeated {
                    lookup_at,
                    is_duplicate,
                },
            )
        });
        let mut inputs = HashMap::from([(webhook.key.clone(), self.postponed(webhook))]);
        inputs.extend(repeated);
        self.ledger.apply(inputs, &[]).await?;
        self.sender
            .repair(tenant, Repair::Examine(receipt.unmatched), None)
            .await
    }

    async fn supersede(
        &self,
        webhook: &Webhook,
        mut outgoing: Outgoing,
        permit: Permit,
    ) -> Result<(), StepError> {
        outgoing.id = ids::superseding_publish(
            &webhook.key.id,
            webhook.key.life,
            outgoing.released.data_hash(),
        );
        let outcome = self.sender.send(&outgoing, permit).await;
        let Outcome::Taken(receipt) = outcome else {
            return self.not_taken(webhook, outcome).await;
        };
        let closing = (
            webhook.key.clone(),
            Input::Close(WebhookState::Superseded, None),
        );
        Ok(self
            .ledger
            .apply(HashMap::from([closing]), &receipt.webhooks)
            .await?)
    }

    async fn not_taken(&self, webhook: &Webhook, outcome: Outcome) -> Result<(), StepError> {
        if let Outcome::Unmatched(_) = outcome {
            self.examine(webhook).await?;
        }
        self.record(webhook, self.postponed(webhook))
            .await
            .map(drop)
    }

    /// Suspends the subscription if its destination is disabled or gone, and fixes its filter.
    async fn examine(&self, webhook: &Webhook) -> Result<(), StepError> {
        match self.open_recipient(webhook) {
            Some(one) => {
                self.sender
                    .repair(&one.tenant, Repair::Examine(vec![one.life]), None)
                    .await
            }
            None => Ok(()),
        }
    }

    fn open_recipient(&self, webhook: &Webhook) -> Option<Arc<Recipient>> {
        self.routes
            .get(webhook.key.life)
            .filter(|one| one.stage.is_open())
    }

    fn occasion_of(&self, webhook: &Webhook) -> Occasion {
        match self.ledger.rules.is_timely_retry(webhook, self.clock.now()) {
            true => Occasion::Retry,
            false => Occasion::Recovery,
        }
    }

    fn postponed(&self, webhook: &Webhook) -> Input {
        let now = self.clock.now();
        Input::Postponed(
            now + now
                .since(webhook.requested_at())
                .clamp(FIRST_PAUSE, MAX_PAUSE),
        )
    }

    async fn record(&self, webhook: &Webhook, input: Input) -> Result<Tried, StepError> {
        self.ledger.apply_one(&webhook.key, input).await?;
        Ok(Tried::NotAsked)
    }
}
