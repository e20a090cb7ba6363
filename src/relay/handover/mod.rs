//! Handing one event to Outpost in one lane: `plan` decides, `Sender` acts, and `Outcome` says what came of it.

mod health;
mod outcome;
mod plan;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tracing::Instrument;

pub use health::Health;
pub use outcome::Outcome;
pub use plan::{Leftovers, Occasion, Outgoing, Plan, Repair, plan};

use super::routing::{Recipient, RoutingTable};
use crate::catalog::Occurrence;
use crate::clock::{Clock, Timestamp};
use crate::destinations::{Destinations, StepError};
use crate::driver::{Driver, Message};
use crate::outpost::{Body, Outpost, OutpostError, Permit, Priority};
use crate::protocol::{Cursor, Dialect, Position, Tenant};
use crate::services::Services;
use crate::store::{Head, Lane, Reason, Store, StoreError, WebhookKind};
use crate::traces;

/// An old watermark is still a safe one, so it is read no more often than this.
const WATERMARK_TTL: Duration = Duration::from_secs(1);
/// How many repairs one publish may ask for.
pub const MAX_REPAIRS: usize = 8;
pub const KEEPS_CHANGING: &str = "its destinations keep changing";

pub struct Sender {
    pub health: Health,
    store: Store,
    clock: Clock,
    outpost: Arc<Outpost>,
    driver: Arc<Driver>,
    routes: Arc<RoutingTable>,
    destinations: Arc<Destinations>,
}

/// A plan that needs no more repairs.
pub enum Prepared {
    Blocked(Reason, Head),
    Nobody(Leftovers),
    Ready(Outgoing, Leftovers, Permit),
}

impl Sender {
    pub fn new(
        services: &Services,
        routes: Arc<RoutingTable>,
        destinations: Arc<Destinations>,
        last_success_at: Timestamp,
    ) -> Self {
        Self {
            health: Health::new(services, last_success_at),
            store: services.store.clone(),
            clock: services.clock.clone(),
            outpost: services.outpost.clone(),
            driver: services.driver.clone(),
            routes,
            destinations,
        }
    }

    /// For a job, which waits for its own repairs and its own permit.
    pub async fn prepare(
        &self,
        lane: &Lane,
        position: Position,
        occasion: Occasion,
    ) -> Result<Prepared, StepError> {
        let mut permit = None;
        for _ in 0..=MAX_REPAIRS {
            // After the job was read, so that a subscription which the table lacks has truly ended.
            let head = self.routes.sync_fully().await?;
            let Some(event) = self.store.log.event_at(position).await? else {
                return Ok(Prepared::Nobody(Leftovers::default()));
            };
            match plan(&self.routes, lane, &event, occasion, self.clock.now()) {
                Plan::Wait(reason) => return Ok(Prepared::Blocked(reason, head)),
                // Only the scheduler knows how far the shared lane has sent, but it is not past the head.
                Plan::Repair(repair) => self.repair(lane.tenant(), repair, None).await?,
                Plan::Go(None, leftovers) => return Ok(Prepared::Nobody(leftovers)),
                // The plan is made again after the wait, which a revocation may fall into.
                Plan::Go(Some(outgoing), leftovers) => match permit.take() {
                    Some(permit) => return Ok(Prepared::Ready(outgoing, leftovers, permit)),
                    None => permit = Some(self.outpost.permit(Priority::Background).await?),
                },
            }
        }
        let message = KEEPS_CHANGING.into();
        Err(OutpostError::Failed {
            status: 409,
            message,
        }
        .into())
    }

    /// Makes one request.
    pub async fn send(&self, outgoing: &Outgoing, permit: Permit) -> Outcome {
        let (tenant, event) = (&outgoing.first.tenant, &outgoing.event);
        let span = tracing::info_span!(
            "publish",
            tenant = tenant.as_str(),
            event = event.name,
            position = event.position.0
        );
        let span = traces::under(event.traceparent.as_ref(), span);
        self.publish(outgoing, permit).instrument(span).await
    }

    async fn publish(&self, outgoing: &Outgoing, permit: Permit) -> Outcome {
        let Outgoing {
            id,
            event,
            first,
            released,
            ..
        } = outgoing;
        let occurrence = match self.envelope(outgoing).await {
            Ok(Some(occurrence)) => occurrence,
            Ok(None) => return Outcome::Postponed,
            Err(error) => return StepError::from(error).into(),
        };
        let message = Message {
            id,
            kind: WebhookKind::Event,
            position: event.position,
            tenant: &first.tenant,
            topic: &event.name,
            to: outgoing
                .recipients()
                .map(|one| (one.life, &*one.destination_id))
                .collect(),
            time: event.accepted_at,
            body: Body::Event(occurrence),
            data_hash: released.data_hash(),
        };
        let sent = Instant::now();
        let mut receipt = match self.driver.publish(message, permit).await {
            Ok(receipt) => receipt,
            Err(error) => return StepError::from(error).into(),
        };
        // Outpost keeps what it was given first, which under an earlier catalog may have been the whole payload.
        if receipt.is_duplicate && event.position <= self.routes.reshaped_through(&event.name) {
            receipt
                .webhooks
                .iter_mut()
                .for_each(|one| one.data_hash = None);
        }
        if receipt.reached_unnamed {
            tracing::warn!(
                "a destination took a publish that did not name it; its filter will be rewritten"
            );
            self.routes.set_audited(&first.tenant, false);
        }
        if !receipt.webhooks.is_empty() {
            self.health.note_success(sent);
        }
        receipt.into()
    }

    /// `None` when the catalog or a recipient's access has changed since the plan was made, or the event may be erased.
    async fn envelope<'a>(
        &self,
        outgoing: &'a Outgoing,
    ) -> Result<Option<Occurrence<'a>>, StoreError> {
        let Outgoing {
            id, event, first, ..
        } = outgoing;
        let (event_id, cursor) = match first.dialect {
            Dialect::Draft => (id, None),
            Dialect::Final => (&event.id, Some(self.watermark(first).await?)),
        };
        let is_still_for = |planned: &Arc<Recipient>| {
            let current = self.routes.get(planned.life);
            current.is_some_and(|one| Arc::ptr_eq(&one, planned) || one.may_select(event))
        };
        let head = self.routes.sync().await?;
        let is_current = head.catalog_revision <= outgoing.catalog_revision
            && head.erasures <= event.erasures
            && outgoing.recipients().all(is_still_for);
        Ok(is_current.then(|| Occurrence {
            event_id,
            cursor: Some(cursor),
            ..outgoing.released.occurrence_in(first.dialect)
        }))
    }

    async fn watermark(&self, recipient: &Recipient) -> Result<Cursor, StoreError> {
        let cached = recipient.watermark.lock().as_deref().copied();
        let now = self.clock.now();
        if let Some((cursor, _)) =
            cached.filter(|&(_, read_at)| now.age_of(read_at) < WATERMARK_TTL)
        {
            return Ok(cursor);
        }
        let Recipient {
            tenant,
            life,
            floor_position,
            ..
        } = recipient;
        let cursor = self
            .store
            .relay
            .watermark(tenant, *life, *floor_position)
            .await?;
        *recipient.watermark.lock() = Some(Box::new((cursor, now)));
        Ok(cursor)
    }

    /// The routing table knows the result when this returns. A move is made after `shared_through`, or at the head.
    #[tracing::instrument(name = "repair", skip_all, fields(tenant = tenant.as_str()))]
    pub async fn repair(
        &self,
        tenant: &Tenant,
        repair: Repair,
        shared_through: Option<Position>,
    ) -> Result<(), StepError> {
        let Self {
            store,
            clock,
            destinations,
            ..
        } = self;
        match repair {
            Repair::EndLapsed(lives) => {
                for life in lives {
                    store
                        .subscriptions
                        .update(life, |row| row.end_if_lapsed(clock.now()))
                        .await?;
                }
            }
            Repair::UpdateFilters(lives) => {
                for life in lives {
                    destinations
                        .update_filter(tenant, life, Priority::Background)
                        .await?;
                }
            }
            Repair::Audit => {
                destinations.lock_and_audit(tenant).await?;
                self.routes.set_audited(tenant, true);
            }
            Repair::LeaveSharedLane(lives) => {
                store
                    .subscriptions
                    .leave_shared_lane(&lives, shared_through)
                    .await?
            }
            Repair::Examine(lives) => {
                for life in lives {
                    destinations.examine(tenant, life).await?;
                }
            }
        }
        Ok(self.routes.sync_fully().await.map(drop)?)
    }
}
