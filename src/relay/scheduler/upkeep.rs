//! What is decided at each tick: which lanes fall behind, which go on, and which retention has overtaken.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::dispatch::WINDOW;
use crate::clock::{Clock, Timestamp};
use crate::outpost::Outpost;
use crate::protocol::Position;
use crate::relay::handover::Sender;
use crate::relay::lanes::{Entry, Lanes};
use crate::relay::routing::RoutingTable;
use crate::services::Services;
use crate::store::{Head, Lane, Reason, Rewind, Store, StoreError};

/// A tenant is past its share when it has this much of a full window, and its oldest event is this old.
const LARGE_SHARE: (usize, Duration) = (WINDOW / 8, Duration::from_secs(1));
/// Or when it has this much, and its oldest has waited this long while Outpost took others.
const SLOW_SHARE: (usize, Duration) = (16, Duration::from_secs(5));
/// So that a lane which is always overtaken skips ahead in few steps, each with a record and a `gap`.
const SKIPS_PER_RETENTION: u32 = 1000;
const BUDGETS_TRIMMED_EVERY: Duration = Duration::from_mins(1);

pub struct Upkeep {
    store: Store,
    clock: Clock,
    outpost: Arc<Outpost>,
    retention: Duration,
    routes: Arc<RoutingTable>,
    sender: Arc<Sender>,
    /// As of the last tick.
    last_success_at: Timestamp,
    skipped_at: Timestamp,
    budgets_trimmed: Instant,
}

impl Upkeep {
    pub fn new(services: &Services, routes: Arc<RoutingTable>, sender: Arc<Sender>) -> Self {
        Self {
            store: services.store.clone(),
            clock: services.clock.clone(),
            outpost: services.outpost.clone(),
            retention: services.settings.store.retention,
            last_success_at: sender.health.last_success_at(),
            skipped_at: Timestamp::default(),
            budgets_trimmed: Instant::now(),
            routes,
            sender,
        }
    }

    pub async fn run(&mut self, lanes: &mut Lanes, head: &Head) -> Result<(), StoreError> {
        let now = self.clock.now();
        self.review_subscriptions(lanes, now);
        self.hold_back_greedy_tenants(lanes, now);
        let last_success_at = self.sender.health.last_success_at();
        let earlier = std::mem::replace(&mut self.last_success_at, last_success_at);
        lanes.discount_outage(earlier, last_success_at, self.retention);
        if self.budgets_trimmed.elapsed() >= BUDGETS_TRIMMED_EVERY {
            let before = self.store.relay.all_turns_taken_before().await?;
            self.routes.budgets.of_webhooks.trim(before);
            self.budgets_trimmed = Instant::now();
        }
        self.skip_expired(lanes, head, now).await
    }

    /// For a replay, or a move to the direct lane.
    pub fn rewind(&self, lanes: &mut Lanes, Rewind { life, to, salt }: Rewind) {
        if let Some(recipient) = self.routes.get(life) {
            let reason = if salt == 0 {
                Reason::CatchingUp
            } else {
                Reason::Replay
            };
            lanes.rewind(&recipient.direct_lane(), to, reason, self.clock.now());
        }
    }

    fn review_subscriptions(&self, lanes: &mut Lanes, now: Timestamp) {
        self.routes
            .take_changed()
            .iter()
            .for_each(|lane| lanes.wake(lane));
        for lane in lanes.awake(now) {
            let Lane::Direct { life, .. } = lane else {
                continue;
            };
            let recipient = self.routes.get(life);
            match recipient.filter(|one| !one.stage.is_over() || one.has_lapsed) {
                Some(recipient) => lanes
                    .lag_mut(&lane)
                    .into_iter()
                    .for_each(|lag| lag.review(&recipient, now)),
                None => lanes.remove(&lane),
            }
        }
    }

    /// Their lanes would hold the relay's position, or fill the window and so keep other tenants from their turns.
    fn hold_back_greedy_tenants(&self, lanes: &mut Lanes, now: Timestamp) {
        let is_full = lanes.load().live >= WINDOW;
        // A lane that is behind must read the log again, which pays only where Outpost is what they wait for.
        let is_crowded = is_full && self.outpost.is_limited();
        let is_past_share = |(lane, oldest): &(&Lane, &Entry)| {
            let load = lanes.load_of(lane.tenant()).live;
            if load <= SLOW_SHARE.0 && !is_full {
                return false;
            }
            let waited = self.sender.health.working_time_since(oldest.queued);
            let is_large = is_full
                && load > LARGE_SHARE.0
                && now.since(oldest.event.accepted_at) > LARGE_SHARE.1;
            waited > SLOW_SHARE.1 || ((is_large || is_crowded) && !waited.is_zero())
        };
        let greedy: HashSet<_> = lanes
            .waiting_live()
            .filter(is_past_share)
            .map(|(lane, _)| lane.tenant())
            .collect();
        let theirs = lanes
            .waiting_live()
            .filter(|(lane, _)| greedy.contains(lane.tenant()));
        for lane in theirs.map(|(lane, _)| lane.clone()).collect::<Vec<_>>() {
            lanes.fall_behind(&lane, Reason::OverShare, None, now);
        }
    }

    async fn skip_expired(
        &mut self,
        lanes: &mut Lanes,
        head: &Head,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let has_just_looked = (self.skipped_at
            ..self.skipped_at + self.retention / SKIPS_PER_RETENTION)
            .contains(&now);
        if has_just_looked || self.sender.health.is_down() {
            return Ok(());
        }
        self.routes.forget_purged().await?;
        let overtaken = lanes
            .lags()
            .filter(|(_, lag)| lag.is_overtaken(self.retention, now, self.last_success_at));
        let overtaken = Vec::from_iter(overtaken.map(|(lane, _)| lane.clone()));
        if !overtaken.is_empty() {
            let expired = self
                .store
                .last_expired(head, self.retention)
                .await?
                .min(lanes.dispatched());
            for lane in overtaken {
                if lanes.position_of(&lane) < expired {
                    lanes
                        .rewind(&lane, Position::MAX, Reason::CatchingUp, now)
                        .skip_through = expired;
                }
            }
        }
        self.skipped_at = now;
        Ok(())
    }
}
