//! Handing one event to Outpost in one lane: `plan` decides, `Sender` acts, and `outcome` reads the answer.

mod health;
mod moves;
mod outcome;
mod plan;
mod recent;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use health::{Blame, Health};
pub use moves::leave_shared_lane;
pub use outcome::Outcome;
pub use plan::{Handover, Outgoing, Plan, Repair, plan};

use super::routing::{Recipient, RoutingTable};
use crate::catalog::{Occurrence, Released};
use crate::clock::Timestamp;
use crate::destinations::{Destinations, StepError};
use crate::outpost::{Body, Permit, Priority, Publish, Published};
use crate::protocol::ids::{self, Life};
use crate::protocol::{Cursor, Dialect, Event, Position};
use crate::services::Services;
use crate::store::{Lane, Parked, Stage, StoreError};
use outcome::Expected;
use recent::{RecentPublishes, Sent};

/// An old watermark is still a safe one, so it is read no more often than this.
const WATERMARK_LASTS: Duration = Duration::from_secs(1);

pub struct Sender {
    pub health: Health,
    pub recent: RecentPublishes,
    services: Services,
    routes: Arc<RoutingTable>,
    destinations: Arc<Destinations>,
}

impl Sender {
    pub fn new(
        services: Services,
        routes: Arc<RoutingTable>,
        destinations: Arc<Destinations>,
        passed_at: Timestamp,
    ) -> Self {
        Self {
            health: Health::new(services.outpost.clone(), services.clock.clone(), passed_at),
            recent: RecentPublishes::new(),
            services,
            routes,
            destinations,
        }
    }

    /// Makes one request.
    #[tracing::instrument(name = "publish", skip_all, fields(tenant = &**lane.tenant(), event = event.name, position = event.position))]
    pub async fn send(
        &self,
        lane: &Lane,
        event: &Event,
        outgoing: &Outgoing,
        permit: Permit,
    ) -> Outcome {
        let first = outgoing.recipients.first();
        let data = match self.envelope(event, outgoing).await {
            Ok(Some(occurrence)) => Body::Event(occurrence),
            Ok(None) => return Outcome::Postponed,
            Err(error) => return self.outcome_of(&error.into()),
        };
        let publish = Publish {
            id: &outgoing.id,
            tenant_id: lane.tenant(),
            topic: &event.name,
            destination_id: outgoing.only_to_first.then_some(&first.destination_id),
            eligible_for_retry: self.services.settings.retries.are_left_to_outpost(),
            time: outgoing.time,
            data,
        };
        let released = Some(&outgoing.released);
        let assumed = self.assume_sent(event, released);
        self.recent.add(&outgoing.id, assumed);
        let sent = Instant::now();
        let answer = self.services.outpost.using(permit).publish(&publish).await;
        if let Ok(published) = &answer
            && !published.destinations().is_empty()
        {
            // Of a duplicate, Outpost keeps the payload that it was given first.
            let data_hash = outgoing.released.data_hash();
            if !published.duplicate && data_hash != assumed.data_hash {
                self.recent.add(
                    &outgoing.id,
                    Sent {
                        data_hash,
                        ..assumed
                    },
                );
            }
            self.health.note_passed(sent);
            self.services.metrics.handed_over.inc();
            self.services.metrics.activity.lock().deliveries += published.destinations().len();
            self.look_for_strays(lane.tenant(), outgoing, published)
                .await;
        }
        let expected = outgoing.recipients.iter().map(|one| Expected {
            life: one.life,
            destination_id: &one.destination_id,
            restored_at: matches!(lane, Lane::Shared { .. }).then_some(one.stage_at),
        });
        outcome::classify(&answer, expected, event.accepted_at)
    }

    /// What Outpost holds under an id that may have been published before. Before payloads were last
    /// reshaped, that can have been anything up to the stored payload.
    pub fn assume_sent(&self, event: &Event, today: Option<&Released>) -> Sent {
        let position = event.position;
        let unchanged = today.filter(|_| position > self.routes.reshaped_through(&event.name));
        Sent {
            data_hash: unchanged.and_then(Released::data_hash),
            position,
        }
    }

    /// `None` when the catalog or a recipient's access has changed since the plan was made, or the event may be erased.
    async fn envelope<'a>(
        &self,
        event: &'a Event,
        outgoing: &'a Outgoing,
    ) -> Result<Option<Occurrence<'a>>, StoreError> {
        let first = outgoing.recipients.first();
        let (event_id, cursor) = match first.dialect {
            Dialect::Draft => (&outgoing.id, None),
            Dialect::Final => (&event.id, Some(self.watermark(first).await?)),
        };
        let is_still_for = |planned: &Arc<Recipient>| {
            let current = self.routes.get(planned.life);
            current.is_some_and(|one| Arc::ptr_eq(&one, planned) || one.may_select(event))
        };
        let head = self.routes.sync().await?;
        let is_current = head.catalog_revision <= outgoing.catalog_revision
            && head.erasures <= event.erasures
            && outgoing.recipients.iter().all(is_still_for);
        Ok(is_current.then(|| Occurrence {
            event_id,
            cursor: Some(cursor),
            ..outgoing.released.occurrence()
        }))
    }

    pub async fn watermark(&self, recipient: &Recipient) -> Result<Cursor, StoreError> {
        let Services {
            store,
            clock,
            settings,
            ..
        } = &self.services;
        let now = clock.now();
        let cached = *recipient.watermark.lock();
        if let Some((cursor, _)) =
            cached.filter(|&(_, read_at)| (read_at..read_at + WATERMARK_LASTS).contains(&now))
        {
            return Ok(cursor);
        }
        let Recipient {
            tenant,
            life,
            floor_position,
            ..
        } = recipient;
        let cursor = store
            .watermark(tenant, *life, *floor_position, settings.retries.window)
            .await?;
        *recipient.watermark.lock() = Some((cursor, now));
        Ok(cursor)
    }

    /// The routing table knows the result when this returns. A move is made after `shared_through`.
    #[tracing::instrument(name = "repair", skip_all, fields(tenant = tenant))]
    pub async fn repair(
        &self,
        tenant: &str,
        repair: Repair,
        shared_through: Position,
    ) -> Result<(), StepError> {
        let Services { store, clock, .. } = &self.services;
        match repair {
            Repair::EndLapsed(lives) => {
                for life in lives {
                    store
                        .update(life, |row| row.end_if_lapsed(clock.now()))
                        .await?;
                }
            }
            Repair::Reconcile => {
                self.destinations
                    .lock_and_reconcile(tenant, Priority::Background)
                    .await?
            }
            Repair::LeaveSharedLane(lives) => {
                leave_shared_lane(store, &lives, Some(shared_through)).await?
            }
            Repair::Examine(lives) => {
                for life in lives {
                    self.destinations.examine(tenant, life).await?;
                }
            }
        }
        Ok(self.routes.sync_fully().await.map(drop)?)
    }

    /// What a step that failed before the publish means for it.
    pub fn outcome_of(&self, error: &StepError) -> Outcome {
        match error {
            StepError::Outpost(error) => outcome::of_error(error),
            StepError::Store(error) => {
                tracing::debug!(%error, "a publish waits for the store");
                Outcome::Postponed
            }
        }
    }

    async fn look_for_strays(&self, tenant: &str, outgoing: &Outgoing, published: &Published) {
        let is_among = |id: &str, known: &mut dyn Iterator<Item = &Arc<Recipient>>| {
            known
                .filter(|one| one.stage != Stage::Deleted)
                .any(|one| *one.destination_id == *id)
        };
        let is_stray = |id: &String| {
            !is_among(id, &mut outgoing.recipients.iter())
                && ids::subscription_of(id).is_some()
                && !is_among(id, &mut self.routes.of_tenant(tenant).iter())
        };
        if published.destinations().iter().any(is_stray) {
            self.destinations.look_for_strays(tenant).await;
        }
    }
}

impl Handover {
    /// The direct publishes that are owed once it is over, given whom Outpost `missed`.
    pub fn copies(
        &self,
        lane: &Lane,
        position: Position,
        missed: &[Life],
        now: Timestamp,
    ) -> Vec<Parked> {
        let left_out = self
            .left_out
            .iter()
            .map(|one| (one.life, "the subscription has left the shared lane"));
        let missed = missed.iter().map(|&life| (life, Outcome::UNMATCHED));
        let copy = |(life, reason)| {
            let tenant = lane.tenant().clone();
            Parked::new(Lane::Direct { tenant, life }, position, reason, now)
        };
        left_out.chain(missed).map(copy).collect()
    }
}
