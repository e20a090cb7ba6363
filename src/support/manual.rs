//! A test or a resend: one publish to one destination, beside the relay and under an id of its own.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::SupportError::{self, Conflict};
use super::explanation::obstacle_in_words;
use super::lives::lives_of;
use crate::auth::{Ask, Interest};
use crate::catalog::{Obstacle, Occurrence, Released, Selection};
use crate::destinations::{Destinations, Route};
use crate::driver::Message;
use crate::feed::newest_match;
use crate::ingest::Offered;
use crate::outpost::{Body, Permit, Priority};
use crate::protocol::{Dialect, Event, EventsError, ids};
use crate::services::Services;
use crate::store::{Head, Origin, Span, Stage, Subscription, Webhook, WebhookKind};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Sent {
    /// New each time. The subscription's attempts show what came of it.
    pub webhook_id: String,
    /// The `eventId` that the agent sees.
    pub event_id: String,
}

pub struct ManualSender {
    services: Services,
    destinations: Arc<Destinations>,
}

/// A subscription that can be sent to, as of `head`.
struct Target {
    row: Subscription,
    interest: Interest,
    selection: Selection,
    head: Head,
    permit: Permit,
}

impl ManualSender {
    pub fn new(services: Services, destinations: Arc<Destinations>) -> Self {
        Self {
            services,
            destinations,
        }
    }

    /// Without `data`, it has that of the subscription's newest match.
    pub async fn test(&self, id: &str, data: Option<&RawValue>) -> Result<Sent, SupportError> {
        let target = self.target(id).await?;
        let event = match data {
            Some(data) => target.release(self.made_up(&target, data)?)?,
            None => self.newest_match(&target).await?,
        };
        self.send(target, &event, WebhookKind::Test).await
    }

    pub async fn resend(&self, id: &str, event_id: &str) -> Result<Sent, SupportError> {
        let target = self.target(id).await?;
        let name = &target.row.name;
        let mut event = self.services.store.log.event_by_id(name, event_id).await?;
        if event.is_none() {
            event = self
                .services
                .store
                .log
                .event_by_id(name, event_id.trim())
                .await?;
        }
        let event = event
            .filter(|event| event.position > target.head.floor.position)
            .ok_or_else(|| {
                SupportError::NotFound(format!("The log has no {name} with the id {event_id}"))
            })?;
        let event = target.release(event)?;
        self.send(target, &event, WebhookKind::Resend).await
    }

    async fn target(&self, id: &str) -> Result<Target, SupportError> {
        let Services {
            store,
            catalog,
            outpost,
            permissions,
            ..
        } = &self.services;
        let row = self.active(id).await?;
        let destinations = &self.destinations;
        if destinations.route_of(&row).await?.needs_new_filter(&row) {
            (destinations.update_filter(&row.tenant, row.life, Priority::Subscribe)).await?;
        }
        // All else is read after this wait, which a revocation may fall into.
        let permit = outpost.permit(Priority::Subscribe).await?;
        let head = store.log.head().await?;
        let (row, catalog) = (self.active(id).await?, catalog.as_of(&head).await?);
        let (Some(selection), Ok(event_type)) =
            (Route::of(&row, &catalog).selection, catalog.get(&row.name))
        else {
            return Err(Conflict(
                "The catalog does not fit this subscription".into(),
            ));
        };
        let interest = Interest {
            identity: Arc::new(row.identity.clone()),
            event_type: event_type.clone(),
            arguments: row.arguments.clone(),
        };
        let selection = match permissions.admit(&interest, &head, Ask::Afresh).await {
            Ok(admitted) => selection.only_from(admitted.allowed_sources),
            Err(error @ EventsError::Unavailable(_)) => {
                return Err(SupportError::Unavailable(error.to_string()));
            }
            Err(_) => {
                return Err(Conflict(
                    "auth.authorize_url no longer allows this subscription, or it is blocked"
                        .into(),
                ));
            }
        };
        let hidden_through = permissions.hidden_through(&interest, &head).await?;
        Ok(Target {
            selection: selection.hiding(hidden_through.max(row.hidden_through)),
            row,
            interest,
            head,
            permit,
        })
    }

    async fn active(&self, id: &str) -> Result<Subscription, SupportError> {
        let (row, _) = lives_of(&self.services, id).await?;
        match row.ending(self.services.clock.now()) {
            Some((_, reason)) => Err(Conflict(format!("The subscription has ended ({reason})"))),
            None if row.stage != Stage::Active => Err(no_destination()),
            None => Ok(row),
        }
    }

    fn made_up(&self, target: &Target, data: &RawValue) -> Result<Event, SupportError> {
        let Interest {
            identity,
            event_type,
            ..
        } = &target.interest;
        let offered = Offered {
            traceparent: None,
            name: event_type.name.clone(),
            id: ids::test(),
            timestamp: None,
            principals: identity.principal.as_deref().map(|one| vec![one.into()]),
            data: Cow::Borrowed(data),
            origin: Origin::Unnamed,
        };
        let previewed = offered.preview(event_type, &target.head, self.services.clock.now());
        previewed.map_err(SupportError::Refused)
    }

    async fn newest_match(&self, target: &Target) -> Result<Released, SupportError> {
        let span = Span {
            after: target
                .head
                .floor
                .position
                .max(target.selection.hidden_through),
            through: target.head.newest.position,
        };
        let wanted = (&*target.row.name, &target.selection);
        let found = newest_match(&self.services.store.log, wanted, span).await?;
        found.ok_or_else(|| {
            Conflict("No recent event matches this subscription. Give the test its data".into())
        })
    }

    async fn send(
        &self,
        target: Target,
        event: &Released,
        kind: WebhookKind,
    ) -> Result<Sent, SupportError> {
        let Services {
            store,
            driver,
            clock,
            ..
        } = &self.services;
        let Target {
            row, head, permit, ..
        } = target;
        let occurrence = event.occurrence_in(row.dialect);
        let (webhook_id, position) = match kind {
            WebhookKind::Test => (ids::test(), Webhook::NO_EVENT),
            _ => (ids::resend(), event.cursor().position),
        };
        let (event_id, cursor) = match row.dialect {
            Dialect::Draft => (&*webhook_id, None),
            Dialect::Final => {
                let watermark = store
                    .relay
                    .watermark(&row.tenant, row.life, row.floor_position);
                let id = if kind == WebhookKind::Test {
                    &webhook_id
                } else {
                    occurrence.event_id
                };
                (id, Some(watermark.await?))
            }
        };
        self.check_unchanged(&row, &head).await?;
        let message = Message {
            id: &webhook_id,
            tenant: &row.tenant,
            topic: &row.name,
            to: vec![(row.life, &row.destination_id)],
            time: clock.now(),
            body: Body::Event(Occurrence {
                event_id,
                cursor: Some(cursor),
                ..occurrence
            }),
            // It is never tried again by us.
            data_hash: None,
            kind,
            position,
        };
        let receipt = driver.publish(message, permit).await?;
        if receipt.webhooks.is_empty() {
            return Err(no_destination());
        }
        // An error now would have the operator send it twice.
        if let Err(error) = store.ledger.record_webhooks(&receipt.webhooks).await {
            tracing::warn!(%error, webhook_id, "it was sent, and is not in the ledger");
        }
        Ok(Sent {
            event_id: event_id.to_owned(),
            webhook_id,
        })
    }

    /// The hook and the search take time, in which access may have changed.
    async fn check_unchanged(&self, row: &Subscription, then: &Head) -> Result<(), SupportError> {
        let now = self.services.store.log.head().await?;
        let is_same = self.active(&row.id).await?.identity == row.identity
            && (now.catalog_revision, now.erasures) == (then.catalog_revision, then.erasures);
        let changed =
            || SupportError::Unavailable("Access changed just then. Send it again".into());
        is_same.then_some(()).ok_or_else(changed)
    }
}

impl Target {
    fn release(&self, event: Event) -> Result<Released, SupportError> {
        let event = Arc::new(event);
        self.selection.release(&event).map_err(|obstacle| {
            // A token that may manage need not be one that may read payloads.
            let cause = match obstacle {
                Obstacle::Fails(condition) => format!("{} does not admit it", condition.origin),
                _ => obstacle_in_words(&obstacle, &event).1,
            };
            Conflict(format!(
                "The subscription may not receive this event: {cause}"
            ))
        })
    }
}

fn no_destination() -> SupportError {
    Conflict(
        "Outpost has no working destination for this subscription until the agent refreshes".into(),
    )
}
