//! Giving lanes their turns, and starting their publishes and repairs.

mod reports;
mod tasks;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::checkpoints::Checkpoints;
use crate::clock::Timestamp;
use crate::driver::Receipt;
use crate::outpost::{OutpostError, Permit, Priority};
use crate::protocol::ids::Life;
use crate::relay::handover::{
    KEEPS_CHANGING, MAX_REPAIRS, Occasion, Outgoing, Plan, Repair, Sender, plan,
};
use crate::relay::lanes::{Entry, Lanes, Throttle, Work};
use crate::relay::routing::RoutingTable;
use crate::relay::unless_panicked;
use crate::services::Services;
use crate::store::{Lane, Reason, Subscription};
use tasks::{Report, Task};

const TIDY_INTERVAL: Duration = Duration::from_mins(1);

pub struct Publishing {
    services: Services,
    routes: Arc<RoutingTable>,
    sender: Arc<Sender>,
    throttle: Throttle,
    parked_in_a_row: HashMap<Lane, usize>,
    /// The lanes whose last event was skipped.
    skipping: HashSet<Lane>,
    tidied: Instant,
    /// Each takes up one of the `outpost.concurrency` places.
    tasks: JoinSet<Report>,
    reports: Vec<Report>,
    /// Whose turn it is, is decided only once there is a permit. So nobody's line stands before another's event.
    permit: Option<Permit>,
    awaited_permit: Option<BoxFuture<'static, Result<Permit, OutpostError>>>,
    /// At shutdown, a publish has failed.
    has_given_up: bool,
}

impl Publishing {
    pub fn new(services: Services, routes: Arc<RoutingTable>, sender: Arc<Sender>) -> Self {
        Self {
            throttle: Throttle::new(services.settings.subscriptions.max_per_minute),
            parked_in_a_row: HashMap::new(),
            skipping: HashSet::new(),
            tidied: Instant::now(),
            tasks: JoinSet::new(),
            reports: Vec::new(),
            permit: None,
            awaited_permit: None,
            has_given_up: false,
            services,
            routes,
            sender,
        }
    }

    /// Resolves when a task has ended or a permit has come.
    pub async fn progress(&mut self) {
        let Self {
            tasks,
            awaited_permit,
            ..
        } = self;
        tokio::select! {
            biased;
            Some(report) = tasks.join_next() => self.reports.push(unless_panicked(report)),
            Some(permit) = async { Some(awaited_permit.as_mut()?.await) } => {
                (self.permit, self.awaited_permit) = (permit.ok(), None);
            }
            else => std::future::pending().await,
        }
    }

    pub fn has_drained(&self, lanes: &Lanes) -> bool {
        self.tasks.is_empty()
            && self.reports.is_empty()
            && (self.has_given_up || lanes.load().live == 0)
    }

    pub fn tick(&mut self) {
        if self.tidied.elapsed() >= TIDY_INTERVAL {
            self.tidied = Instant::now();
            self.throttle.forget_idle(self.services.clock.now());
            let is_in_use = |lane: &Lane| !self.routes.recipients_of(lane).is_empty();
            self.parked_in_a_row.retain(|lane, _| is_in_use(lane));
            self.skipping.retain(is_in_use);
        }
    }

    /// Fills the free places.
    pub fn start(&mut self, lanes: &mut Lanes, checkpoints: &mut Checkpoints) {
        let places = self.services.settings.outpost.concurrency.get();
        // A tenant whose publishes hang leaves some for the others.
        let max_per_tenant = (places - places.div_ceil(8)).max(1);
        while !self.has_given_up && self.tasks.len() < places {
            if !lanes.turns.has_next(max_per_tenant) {
                // Kept, it could be used in the middle of a later pause.
                (self.permit, self.awaited_permit) = (None, None);
                return;
            }
            if !self.has_permit() {
                return;
            }
            if let Some((lane, entry)) = lanes.next(max_per_tenant) {
                self.take_turn(lanes, checkpoints, lane, entry);
            }
        }
    }

    fn has_permit(&mut self) -> bool {
        if self.permit.is_none() {
            let outpost = &self.services.outpost;
            let awaited = self.awaited_permit.get_or_insert_with(|| {
                let outpost = outpost.clone();
                async move { outpost.permit(Priority::Relay).await }.boxed()
            });
            if let Some(permit) = tokio::task::unconstrained(awaited).now_or_never() {
                (self.permit, self.awaited_permit) = (permit.ok(), None);
            }
        }
        self.permit.is_some()
    }

    fn take_turn(
        &mut self,
        lanes: &mut Lanes,
        checkpoints: &mut Checkpoints,
        lane: Lane,
        mut entry: Entry,
    ) {
        let now = self.services.clock.now();
        let (outgoing, leftovers) =
            match plan(&self.routes, &lane, &entry.event, Occasion::Turn, now) {
                Plan::Wait(reason) => return pause(lanes, &lane, entry, reason, None, now),
                Plan::Repair(_) if entry.repairs == MAX_REPAIRS => {
                    return self.park(lanes, checkpoints, &lane, entry, KEEPS_CHANGING.into());
                }
                Plan::Repair(repair) => return self.spawn_repair(lanes, lane, Some(entry), repair),
                Plan::Go(Some(outgoing), leftovers) => (outgoing, leftovers),
                Plan::Go(None, mut leftovers) => {
                    for skip in leftovers
                        .losses
                        .iter_mut()
                        .filter(|one| one.cause.is_a_skip())
                    {
                        skip.is_told = !self.skipping.insert(skip.lane.clone());
                    }
                    let records =
                        leftovers.settle(&lane, entry.position(), Receipt::default(), now);
                    checkpoints.add_records(&lane, records);
                    return lanes.finish(&lane, &entry);
                }
            };
        self.skipping.remove(&lane);
        if !entry.is_counted {
            match (self.throttled(&lane, &outgoing, now), &lane) {
                (None, _) => outgoing
                    .recipients()
                    .for_each(|one| self.throttle.count(one.life, now)),
                (Some((_, until)), Lane::Direct { .. }) => {
                    return pause(lanes, &lane, entry, Reason::Throttled, Some(until), now);
                }
                (Some((lives, _)), Lane::Shared { .. }) => {
                    return self.spawn_repair(
                        lanes,
                        lane,
                        Some(entry),
                        Repair::LeaveSharedLane(lives),
                    );
                }
            }
            entry.is_counted = true;
        }
        let Some(permit) = self.permit.take() else {
            return lanes.put_back(&lane, entry, now);
        };
        lanes.turns.begin(lane.tenant(), Work::Publish);
        self.tasks
            .spawn(self.task(lane).publish(entry, outgoing, leftovers, permit));
    }

    /// The recipients that have had their `max_per_minute`, and until when.
    fn throttled(
        &self,
        lane: &Lane,
        outgoing: &Outgoing,
        now: Timestamp,
    ) -> Option<(Vec<Life>, Timestamp)> {
        // One that has moved gets its last shared publishes, which can no longer be held back.
        let is_direct = matches!(lane, Lane::Direct { .. });
        let recipients = outgoing
            .recipients()
            .filter(|one| is_direct || one.shares(Subscription::STILL_SHARING));
        let closed = recipients
            .filter_map(|one| Some((one.life, self.throttle.closed_until(one.life, now)?)));
        let (lives, ends): (Vec<_>, Vec<_>) = closed.unzip();
        Some((lives, ends.into_iter().max()?))
    }

    fn spawn_repair(
        &mut self,
        lanes: &mut Lanes,
        lane: Lane,
        entry: Option<Entry>,
        repair: Repair,
    ) {
        let sent_through = entry
            .as_ref()
            .map(|entry| lanes.sent_before(&lane, entry.position()));
        lanes.turns.begin(lane.tenant(), Work::Repair);
        self.tasks
            .spawn(self.task(lane).repair(entry, repair, sent_through));
    }

    fn task(&self, lane: Lane) -> Task {
        Task {
            sender: self.sender.clone(),
            draining: self.services.draining.clone(),
            store: self.services.store.log.clone(),
            lane,
        }
    }
}

fn pause(
    lanes: &mut Lanes,
    lane: &Lane,
    entry: Entry,
    reason: Reason,
    until: Option<Timestamp>,
    now: Timestamp,
) {
    lanes.finish(lane, &entry);
    lanes
        .rewind(lane, entry.position() - 1, reason, now)
        .set_reason(reason, until, now);
}
