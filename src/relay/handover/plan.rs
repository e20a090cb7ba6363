//! Deciding what to do with one event in one lane. Nothing here does I/O.

use std::sync::Arc;

use crate::catalog::Released;
use crate::clock::Timestamp;
use crate::driver::Receipt;
use crate::protocol::ids::{self, Life};
use crate::protocol::{Event, Position};
use crate::relay::handover::Outcome;
use crate::relay::routing::{Recipient, RoutingTable};
use crate::store::{Lane, Loss, LossCause, Parked, Reason, Records, Subscription, WakeUp};

pub enum Plan {
    /// Nothing can be sent in this direct lane for now.
    Wait(Reason),
    /// This comes first, and then a new plan.
    Repair(Repair),
    /// There is no publish when it can reach nobody.
    Go(Option<Outgoing>, Leftovers),
}

#[derive(Debug, PartialEq)]
pub enum Repair {
    /// Ends those of these subscriptions whose grants have run out.
    EndLapsed(Vec<Life>),
    UpdateFilters(Vec<Life>),
    /// Makes sure that each of the tenant's destinations takes only the publishes that name it.
    Audit,
    /// Moves these subscriptions to their direct lanes, so that they can be held back alone.
    LeaveSharedLane(Vec<Life>),
    /// Finds out why Outpost did not match these subscriptions.
    Examine(Vec<Life>),
}

pub struct Outgoing {
    pub id: String,
    pub event: Arc<Event>,
    pub released: Released,
    /// It names all of these, who see the same envelope.
    pub first: Arc<Recipient>,
    pub others: Vec<Arc<Recipient>>,
    pub catalog_revision: i64,
}

/// Those who are owed the event, and whom its publish does not name.
#[derive(Default)]
pub struct Leftovers {
    /// They left the shared lane after this event, and cannot take it there. Each is owed a copy.
    left_out: Vec<Life>,
    pub losses: Vec<Loss>,
    /// Of those whom it does name.
    wake_ups: Vec<(Life, WakeUp)>,
}

/// Why an event is to be handed over, which says which of its limits count.
#[derive(Clone, Copy)]
pub enum Occasion {
    /// The first time: its age and the budget.
    Turn,
    /// Within its retries: neither.
    Retry,
    /// It was missed, or never attempted: its age.
    Recovery,
}

pub fn plan(
    routes: &RoutingTable,
    lane: &Lane,
    event: &Arc<Event>,
    occasion: Occasion,
    now: Timestamp,
) -> Plan {
    // Read first, so that it is never newer than the recipients.
    let catalog_revision = routes.catalog_revision();
    let mut owed = routes.recipients_of(lane);
    owed.retain(|one| match lane {
        Lane::Direct { .. } => one.may_select(event),
        Lane::Shared { .. } => one.shares(event.position) && one.is_owed(event),
    });
    if let Some(lives) = lives_where(&owed, |one| one.seems_lapsed(now)) {
        return Plan::Repair(Repair::EndLapsed(lives));
    }
    let lose = |one: &Arc<Recipient>, cause| Loss::of_one(one.direct_lane(), event.position, cause);
    let lapsed = owed.extract_if(.., |one| one.has_lapsed);
    let mut leftovers = Leftovers {
        losses: lapsed.map(|one| lose(&one, LossCause::Lapsed)).collect(),
        ..Leftovers::default()
    };
    if let Lane::Shared { .. } = lane {
        let left_out =
            Vec::from_iter(owed.extract_if(.., |one| !one.can_share || one.blocked_by().is_some()));
        if let Some(lives) = lives_where(&left_out, |one| one.shares(Subscription::STILL_SHARING)) {
            return Plan::Repair(Repair::LeaveSharedLane(lives));
        }
        leftovers
            .left_out
            .extend(left_out.iter().map(|one| one.life));
    }
    let Some(first) = owed.first() else {
        return Plan::Go(None, leftovers);
    };
    if let Some(reason) = first.blocked_by() {
        return Plan::Wait(reason);
    }
    // Those who can share omit nothing, so the gate gives them all the same.
    let Some(released) = first.release(event) else {
        leftovers
            .losses
            .extend(owed.iter().map(|one| lose(one, LossCause::Outdated)));
        return Plan::Go(None, leftovers);
    };
    owed.retain(|one| {
        let admitted = match (&one.limits, occasion) {
            (None, _) | (_, Occasion::Retry) => Ok(None),
            (Some(limits), Occasion::Recovery) => {
                limits.check_age(event.cursor(), now).map(|()| None)
            }
            (Some(limits), Occasion::Turn) => {
                limits.admit(event.cursor(), &routes.budgets.of_webhooks, now)
            }
        };
        let counted =
            admitted.map(|wake_up| leftovers.wake_ups.extend(wake_up.map(|it| (one.life, it))));
        counted
            .map_err(|cause| leftovers.losses.push(lose(one, cause)))
            .is_ok()
    });
    let Some((first, others)) = owed.split_first() else {
        return Plan::Go(None, leftovers);
    };
    if let Some(lives) = lives_where(&owed, |one| one.needs_new_filter) {
        return Plan::Repair(Repair::UpdateFilters(lives));
    }
    if !others.is_empty() && !routes.is_audited(lane.tenant()) {
        return Plan::Repair(Repair::Audit);
    }
    let outgoing = Outgoing {
        id: match lane {
            Lane::Shared { tenant } => ids::shared_publish(&event.nonce, tenant),
            Lane::Direct { .. } => first.direct_id(event),
        },
        event: event.clone(),
        first: first.clone(),
        others: others.to_vec(),
        released,
        catalog_revision,
    };
    Plan::Go(Some(outgoing), leftovers)
}

/// `None` when there are none.
fn lives_where(
    recipients: &[Arc<Recipient>],
    test: impl Fn(&Recipient) -> bool,
) -> Option<Vec<Life>> {
    let lives = Vec::from_iter(
        recipients
            .iter()
            .filter(|one| test(one))
            .map(|one| one.life),
    );
    (!lives.is_empty()).then_some(lives)
}

impl Outgoing {
    pub fn recipients(&self) -> impl Iterator<Item = &Arc<Recipient>> {
        [&self.first].into_iter().chain(&self.others)
    }
}

impl Leftovers {
    /// Accounts for everyone who was owed the event: with a webhook, a parked direct copy or a loss.
    pub fn settle(
        self,
        lane: &Lane,
        position: Position,
        receipt: Receipt,
        now: Timestamp,
    ) -> Records {
        let left_out = self
            .left_out
            .iter()
            .map(|&life| (life, "the subscription has left the shared lane"));
        let unmatched = receipt
            .unmatched
            .iter()
            .map(|&life| (life, Outcome::UNMATCHED));
        let copy = |(life, reason)| {
            let tenant = lane.tenant().clone();
            Parked::new(Lane::Direct { tenant, life }, position, reason, now)
        };
        Records {
            parked: left_out.chain(unmatched).map(copy).collect(),
            webhooks: receipt.webhooks,
            losses: self.losses,
            wake_ups: self.wake_ups,
        }
    }
}
