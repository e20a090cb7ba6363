//! Deciding what to do with one event in one lane. Nothing here does I/O.

use std::sync::Arc;

use crate::catalog::Released;
use crate::clock::Timestamp;
use crate::protocol::ids::{self, Life};
use crate::protocol::{Event, Position};
use crate::relay::routing::{Recipient, RoutingTable};
use crate::store::{Lane, Loss, LossCause, Reason, Stage};

/// Even under a request limit, this many do not keep an event waiting long.
const FEW_REPAIRS: usize = 2;

pub enum Plan {
    /// Nothing can be sent in this direct lane for now.
    Wait(Reason),
    /// This comes first, and then a new plan.
    Repair(Repair),
    Go(Handover),
}

#[derive(Debug, PartialEq)]
pub enum Repair {
    /// Ends those of these subscriptions whose grants have run out.
    EndLapsed(Vec<Life>),
    /// Brings the tenant's destinations up to date.
    Reconcile,
    /// Moves these subscriptions to their direct lanes, so that they can be held back alone.
    LeaveSharedLane(Vec<Life>),
    /// Finds out why Outpost did not match these subscriptions.
    Examine(Vec<Life>),
}

pub struct Handover {
    /// `None` when it can reach nobody.
    pub publish: Option<Outgoing>,
    /// Those that left the shared lane after this event, and cannot take it there. Each is owed a copy.
    pub left_out: Vec<Arc<Recipient>>,
    /// How many subscriptions lapsed while it waited.
    pub dropped: usize,
    /// For those who were owed an event that the gate no longer passes.
    pub lost: Vec<Loss>,
}

pub struct Outgoing {
    pub id: String,
    pub time: Timestamp,
    pub released: Released,
    /// All see the same envelope.
    pub recipients: Recipients,
    /// Outpost picks the destinations by their filters, unless this is set.
    pub only_to_first: bool,
    pub catalog_revision: i64,
}

/// At least one.
pub struct Recipients(Vec<Arc<Recipient>>);

impl Recipients {
    pub fn new(all: Vec<Arc<Recipient>>) -> Option<Self> {
        (!all.is_empty()).then_some(Self(all))
    }

    pub fn first(&self) -> &Recipient {
        &self.0[0]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Recipient>> {
        self.0.iter()
    }
}

pub fn plan(routes: &RoutingTable, lane: &Lane, event: &Arc<Event>, now: Timestamp) -> Plan {
    // Read first, so that it is never newer than the recipients.
    let catalog_revision = routes.catalog_revision();
    match lane {
        Lane::Direct { life, .. } => direct(routes.get(*life), event, now, catalog_revision),
        Lane::Shared { tenant } => {
            let mut sharers = routes.of_tenant(tenant);
            sharers.retain(|one| one.shared_since.is_some() && *one.name == event.name);
            shared(tenant, &sharers, event, now, catalog_revision)
        }
    }
}

fn direct(
    recipient: Option<Arc<Recipient>>,
    event: &Arc<Event>,
    now: Timestamp,
    catalog_revision: i64,
) -> Plan {
    let Some(recipient) = recipient.filter(|one| one.may_select(event)) else {
        return Plan::Go(Handover::to_nobody(0));
    };
    if recipient.has_lapsed {
        return Plan::Go(Handover::to_nobody(1));
    }
    if recipient.seems_lapsed(now) {
        return Plan::Repair(Repair::EndLapsed(vec![recipient.life]));
    }
    if let Some(reason) = recipient.blocked_by() {
        return Plan::Wait(reason);
    }
    let Some(released) = recipient.release(event) else {
        return Plan::Go(Handover::lost_to(&[recipient], event, 0));
    };
    if recipient.needs_new_filter {
        return Plan::Repair(Repair::Reconcile);
    }
    let publish = Outgoing {
        released,
        id: recipient.direct_id(event),
        // A copy of a shared publish must pass the filter of the shared lane.
        time: recipient
            .shared_since
            .into_iter()
            .fold(event.accepted_at, Ord::max),
        recipients: Recipients(vec![recipient]),
        only_to_first: true,
        catalog_revision,
    };
    Plan::Go(Handover {
        publish: Some(publish),
        ..Handover::to_nobody(0)
    })
}

/// `sharers` are all the tenant's subscriptions to the event's type that began in the shared lane.
fn shared(
    tenant: &str,
    sharers: &[Arc<Recipient>],
    event: &Arc<Event>,
    now: Timestamp,
    catalog_revision: i64,
) -> Plan {
    let seem_lapsed = lives(sharers.iter().filter(|one| one.seems_lapsed(now)));
    if !seem_lapsed.is_empty() {
        return Plan::Repair(Repair::EndLapsed(seem_lapsed));
    }
    let owed = sharers
        .iter()
        .filter(|one| one.shares(event.position) && one.is_owed(event));
    let (lapsed, live): (Vec<_>, Vec<_>) = owed.cloned().partition(|one| one.has_lapsed);
    let (ready, left_out): (Vec<_>, Vec<_>) = live
        .into_iter()
        .partition(|one| one.can_share && one.blocked_by().is_none());
    // Those who can share omit nothing, so the gate gives them all the same.
    let released = ready.first().map(|first| first.release(event));
    if matches!(released, Some(None)) {
        let lost = Handover::lost_to(&ready, event, lapsed.len());
        return Plan::Go(Handover { left_out, ..lost });
    }
    let must_leave = lives(left_out.iter().filter(|one| one.moved.is_none()));
    if !must_leave.is_empty() {
        return Plan::Repair(Repair::LeaveSharedLane(must_leave));
    }
    // With one recipient the publish can name its destination, and leave many repairs to the sweeper.
    let to_repair = sharers
        .iter()
        .filter(|one| may_take_wrongly(one, now))
        .count();
    let can_bypass = ready.is_empty() || (ready.len() == 1 && to_repair > FEW_REPAIRS);
    if ready.iter().any(|one| one.needs_new_filter) || (to_repair > 0 && !can_bypass) {
        return Plan::Repair(Repair::Reconcile);
    }
    let publish = Recipients::new(ready).zip(released.flatten());
    let publish = publish.map(|(recipients, released)| Outgoing {
        released,
        id: ids::shared_publish(&event.nonce, tenant),
        time: shared_time(event, &recipients, sharers),
        only_to_first: to_repair > 0,
        recipients,
        catalog_revision,
    });
    Plan::Go(Handover {
        publish,
        left_out,
        ..Handover::to_nobody(lapsed.len())
    })
}

/// Whether its destination might take a shared publish that is not for it.
fn may_take_wrongly(sharer: &Recipient, now: Timestamp) -> bool {
    match sharer.stage {
        Stage::Pending => sharer.moved.is_some() || sharer.expires_at <= now,
        Stage::Active | Stage::Suspended => sharer.needs_new_filter,
        Stage::Ended => true,
        Stage::Deleted => false,
    }
}

/// Late enough for the filter of everyone whom we matched, and for none that left the lane before the
/// event. It stays too early for any that started later.
fn shared_time(event: &Event, recipients: &Recipients, sharers: &[Arc<Recipient>]) -> Timestamp {
    let starts = recipients.iter().filter_map(|one| one.shared_since);
    starts
        .chain(moves_before(event.position, sharers))
        .fold(event.accepted_at, Ord::max)
}

fn moves_before(position: Position, sharers: &[Arc<Recipient>]) -> impl Iterator<Item = Timestamp> {
    let moves = sharers.iter().filter_map(|one| one.moved);
    moves
        .filter(move |moved| moved.position < position)
        .map(|moved| moved.time)
}

fn lives<'a>(recipients: impl Iterator<Item = &'a Arc<Recipient>>) -> Vec<Life> {
    recipients.map(|one| one.life).collect()
}

impl Handover {
    fn to_nobody(dropped: usize) -> Self {
        Self {
            publish: None,
            left_out: Vec::new(),
            dropped,
            lost: Vec::new(),
        }
    }

    fn lost_to(owed: &[Arc<Recipient>], event: &Event, dropped: usize) -> Self {
        let loss = |one: &Arc<Recipient>| {
            Loss::of_one(one.direct_lane(), event.position, LossCause::Outdated)
        };
        Self {
            lost: owed.iter().map(loss).collect(),
            ..Self::to_nobody(dropped)
        }
    }
}
