use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

/// Since the run began.
pub type Time = Duration;

#[derive(Default)]
pub struct History {
    /// In the order of `sent`. An event's number is its index.
    pub events: Vec<Event>,
    pub subscriptions: Vec<Subscription>,
    /// By the subscription id that they carried, then by event number.
    pub deliveries: HashMap<String, HashMap<usize, Vec<Delivery>>>,
    pub kills: usize,
    /// It cannot be made to misbehave.
    pub has_real_outpost: bool,
    /// What was waited for in vain.
    pub timeouts: Vec<String>,
    /// `None` on SQLite.
    pub kills_of_postgres: Option<usize>,
    /// `None` without an outbox.
    pub outbox: Option<OutboxCounts>,
    /// Rounds in which Outpost was asked to publish while it misbehaved.
    pub faults_met: usize,
    /// Publishes that were parked while Outpost refused their payloads, and the relay went on.
    pub refused: usize,
    /// The audience let everyone have everything from the start of each, and nothing sent after its end left under that.
    pub loosened: Vec<Range<Time>>,
    /// `None` for one replica, whose file is the catalog.
    pub restarts_with_old_file: Option<usize>,
    /// Under a request limit, one tenant's backlog and another's later event, which came first.
    pub overtakings: usize,
}

#[derive(Default)]
pub struct OutboxCounts {
    pub committed: usize,
    pub rolled_back: usize,
    /// Transactions that committed after the rows of a later one had been taken.
    pub overtaken: usize,
}

#[derive(Clone, Default)]
pub struct Event {
    pub org: &'static str,
    pub total: u32,
    pub shop: u32,
    pub only_for: Option<&'static str>,
    /// For a row without an id. Any other event has its number.
    pub generated_id: Option<String>,
    /// It entered the log between its first try and its 202.
    pub sent: Time,
    pub accepted: Option<Time>,
}

#[derive(Clone, Default)]
pub struct Subscription {
    pub id: String,
    pub principal: &'static str,
    pub org: &'static str,
    pub path: String,
    pub is_final: bool,
    pub min_total: Option<u32>,
    pub shop: Option<u32>,
    pub redacts: bool,
    pub lives: Vec<Life>,
    /// When each secret after the first was confirmed.
    pub rotations: Vec<Time>,
}

/// A life that resumed from a cursor starts both its spans where the earlier life did.
#[derive(Clone)]
pub struct Life {
    /// From the first try to subscribe until it was certainly over. Nothing from outside may arrive.
    pub span: Range<Time>,
    /// From the answer to the subscribe until the subscriber decided to leave. All from inside must arrive.
    pub owed: Range<Time>,
    /// Events in here may come under one more `webhook-id`.
    pub replayed: Option<Range<Time>>,
    pub ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Lapsed,
    Unsubscribed,
    /// Unsubscribed after one try to subscribe, which may have failed halfway.
    Abandoned,
}

#[derive(Clone)]
pub struct Delivery {
    pub at: Time,
    /// False when the callback was down.
    pub is_taken: bool,
    pub path: String,
    pub webhook_id: String,
    pub event_id: String,
    pub has_email: bool,
    /// The newest of the subscription's secrets that it verified with, from 0.
    pub secret: Option<usize>,
}

impl History {
    pub fn receive(&mut self, subscription: String, number: usize, delivery: Delivery) {
        let received = self.deliveries.entry(subscription).or_default();
        received.entry(number).or_default().push(delivery);
    }

    pub fn has_come(&self, subscription: &str, number: usize) -> bool {
        self.attempts(subscription, number)
            .iter()
            .any(|one| one.is_taken)
    }

    /// Whether it can have been handed over under the loose audience, given when it first came.
    pub fn may_have_left_loosely(&self, event: &Event, came: Time) -> bool {
        self.loosened
            .iter()
            .any(|span| event.sent < span.end && span.start <= came)
    }

    fn attempts(&self, subscription: &str, number: usize) -> &[Delivery] {
        let received = self.deliveries.get(subscription);
        received
            .and_then(|received| received.get(&number))
            .map_or(&[], Vec::as_slice)
    }

    /// The numbers of the events that were first sent `during`, and are for this subscription.
    pub fn selected(&self, subscription: &Subscription, during: &Range<Time>) -> Vec<usize> {
        let first_at = |time| self.events.partition_point(|event| event.sent < time);
        (first_at(during.start)..first_at(during.end))
            .filter(|&number| subscription.selects(&self.events[number]))
            .collect()
    }
}

impl Event {
    pub fn may_fall_in(&self, span: &Range<Time>) -> bool {
        self.sent < span.end && self.accepted.is_none_or(|at| at >= span.start)
    }
}

impl Subscription {
    pub fn selects(&self, event: &Event) -> bool {
        event.org == self.org && self.selects_loosely(event)
    }

    /// Whatever its organisation.
    pub fn selects_loosely(&self, event: &Event) -> bool {
        event.only_for.is_none_or(|only| only == self.principal)
            && self.min_total.is_none_or(|least| event.total >= least)
            && self.shop.is_none_or(|shop| event.shop == shop)
    }
}
