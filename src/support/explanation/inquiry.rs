//! Gathering the evidence about one event.

use std::collections::HashMap;
use std::sync::Arc;

use super::Fate;
use super::verdict::Evidence;
use crate::destinations::Route;
use crate::outpost::{Attempt, OutpostError, Priority};
use crate::protocol::{Event, Position, ids};
use crate::services::Services;
use crate::store::{Lane, Reason, StoreError, Subscription};
use crate::support::attempts::AttemptView;

pub struct Inquiry<'a> {
    services: &'a Services,
    event: &'a Event,
    relay_position: Position,
    /// By the id of a publish, its attempts that no subscription has accounted for yet.
    unclaimed: HashMap<String, Vec<Attempt>>,
    /// After one failure Outpost is not asked again.
    pub outpost_error: Option<OutpostError>,
}

impl<'a> Inquiry<'a> {
    pub async fn new(services: &'a Services, event: &'a Event) -> Result<Self, StoreError> {
        let relay_position = services.store.relay_position().await?;
        Ok(Self {
            services,
            event,
            relay_position,
            unclaimed: HashMap::new(),
            outpost_error: None,
        })
    }

    pub async fn fate_of(&mut self, row: &Subscription) -> Result<Fate, StoreError> {
        let Event {
            nonce, position, ..
        } = self.event;
        let services = self.services;
        let store = &services.store;
        let is_shared = row.start_position < *position && row.shares(*position);
        let shared_lane = Lane::Shared {
            tenant: row.tenant.as_str().into(),
        };
        let is_its =
            |lane: &Lane| *lane == row.direct_lane() || (is_shared && *lane == shared_lane);
        let parked = store
            .parked_at(&row.tenant, *position)
            .await?
            .into_iter()
            .find(|one| is_its(&one.lane));
        let loss = store
            .losses_at(&row.tenant, *position)
            .await?
            .into_iter()
            .find(|one| is_its(&one.lane));
        let behind = store
            .behind(&if is_shared {
                shared_lane.clone()
            } else {
                row.direct_lane()
            })
            .await?;
        let behind = behind
            .filter(|behind| behind.position < *position)
            .map(|behind| behind.reason);
        let is_rewinding = row.rewind_to.is_some_and(|to| to < *position);

        // A shared publish that missed this destination is repeated directly, so both ids can occur.
        let mut publishes =
            Vec::from_iter(is_shared.then(|| ids::shared_publish(nonce, &row.tenant)));
        let salts = [
            (row.start_position < *position).then_some(0),
            Some(row.replay.salt_at(*position))
                .filter(|&salt| salt != 0 && row.floor_position < *position),
        ];
        publishes.extend(
            salts
                .into_iter()
                .flatten()
                .map(|salt| ids::direct_publish(nonce, row.life, salt)),
        );
        let mut attempts = Vec::new();
        for publish in publishes {
            let logged = self.attempts_of(&row.tenant, publish).await;
            attempts.extend(
                logged.extract_if(.., |attempt| attempt.destination_id == row.destination_id),
            );
        }
        let route = Route::of(row, &self.services.catalog.loaded());
        if !attempts.is_empty()
            && !attempts.iter().any(Attempt::succeeded)
            && let Some(selection) = &route.selection
            && let Ok(released) = selection.release(&Arc::new(self.event.clone()))
        {
            let publish = ids::superseding_publish(nonce, row.life, released.data_hash());
            attempts.append(self.attempts_of(&row.tenant, publish).await);
        }

        let attempts = in_order(attempts);
        let evidence = Evidence {
            event: self.event,
            row,
            selection: route.selection.as_ref(),
            parked: parked.as_ref(),
            lost_by: loss.map(|loss| loss.cause),
            behind: behind.or(is_rewinding.then_some(Reason::CatchingUp)),
            is_missed: store.is_missed(row.life, *position).await?,
            is_relayed: *position <= self.relay_position,
            has_outposts_log: self.outpost_error.is_none(),
        };
        let (outcome, detail) = evidence.verdict(&attempts);
        Ok(Fate {
            id: row.id.clone(),
            principal: row.identity.principal.as_deref().map(str::to_owned),
            arguments: row.arguments.clone(),
            outcome,
            detail,
            attempts,
        })
    }

    async fn attempts_of(&mut self, tenant: &str, publish: String) -> &mut Vec<Attempt> {
        let mut logged = Vec::new();
        if self.outpost_error.is_none() && !self.unclaimed.contains_key(&publish) {
            match self
                .services
                .outpost
                .at(Priority::Subscribe)
                .attempts_of_event(tenant, &publish)
                .await
            {
                Ok(attempts) => logged = attempts,
                Err(error) => self.outpost_error = Some(error),
            }
        }
        self.unclaimed.entry(publish).or_insert(logged)
    }
}

fn in_order(mut attempts: Vec<Attempt>) -> Vec<AttemptView> {
    attempts.sort_by_key(|attempt| (attempt.time, attempt.attempt_number));
    attempts.iter().map(AttemptView::from).collect()
}
