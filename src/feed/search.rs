//! Collecting the events that a selection admits from a part of the log, with bounded work.

use crate::catalog::{Obstacle, Origin, Released, Selection};
use crate::index::wanted_by;
use crate::protocol::Cursor;
use crate::store::{LogStore, Order, Span, StoreError};

pub const MIB: usize = 1024 * 1024;
pub const EVENTS_PER_PAGE: usize = 250;
/// An event in a result, without its four values.
const ENVELOPE_BYTES: usize = r#"{"eventId":,"name":"","timestamp":"","data":},"#.len();

#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub events: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// What is collected. The first event always fits.
    pub result: Amount,
    /// What is read of the caller's audience, whatever the arguments select.
    pub own: Amount,
    /// What is read of other audiences, which happens only where the index does not reach.
    pub foreign: Amount,
}

pub struct Collected {
    pub events: Vec<Released>,
    /// It passed an event that was for the caller, and that nobody may have any more.
    pub has_lost: bool,
    /// What was not looked at.
    pub rest: Span,
    pub stop: Stop,
    /// Of the last event that was looked at.
    pub last_seen: Option<Cursor>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// Nothing is left.
    End,
    /// The rest has a selected event.
    Full,
    /// The rest may have one.
    Early,
    /// Retention has taken some of the rest.
    Trimmed,
}

/// One step of a stream. It ends where a page does, so no event is read twice.
pub const ONE_PAGE: Limits = Limits {
    result: Amount::new(2 * EVENTS_PER_PAGE, usize::MAX),
    own: Amount::new(EVENTS_PER_PAGE, MIB / 4),
    foreign: MAX_FOREIGN,
};
const MAX_FOREIGN: Amount = Amount::new(20_000, 32 * MIB);

/// The most work that a poll does, whatever it finds.
pub fn one_read(max_events: usize) -> Limits {
    Limits {
        result: Amount::new(max_events, usize::MAX),
        own: Amount::new(1000, 2 * MIB),
        foreign: MAX_FOREIGN,
    }
}

pub async fn collect(
    store: &LogStore,
    (name, selection): (&str, &Selection),
    may_meet_outdated: bool,
    span: Span,
    order: Order,
    limits: Limits,
) -> Result<Collected, StoreError> {
    let wanted = wanted_by([(name, Some(selection))], |_| may_meet_outdated);
    let (mut events, mut rest, mut last_seen) = (Vec::new(), span, None);
    let mut has_lost = false;
    let [mut result, mut own, mut foreign] = [Amount::default(); 3];
    // One more than is wanted shows whether anything follows.
    let mut page_size = (limits.result.events + 1).min(EVENTS_PER_PAGE);
    let stop = 'log: loop {
        if rest.is_empty() {
            break Stop::End;
        }
        if own.has_reached(limits.own) || foreign.has_reached(limits.foreign) {
            break Stop::Early;
        }
        let Some(page) = store.search(&wanted, rest, order, page_size).await? else {
            break Stop::Trimmed;
        };
        for event in page.events {
            let (cursor, bytes) = (event.cursor(), event.bytes());
            match selection.release(&event) {
                // A key can collide with one of another name.
                _ if event.name != name => foreign.add(bytes),
                Err(Obstacle::Fails(test)) if test.origin != Origin::Audience => own.add(bytes),
                Err(obstacle) => {
                    has_lost |= obstacle == Obstacle::Outdated;
                    foreign.add(bytes);
                }
                Ok(released) => {
                    result.add(bytes_in_a_result(&released));
                    if result.exceeds(limits.result) && !events.is_empty() {
                        break 'log Stop::Full;
                    }
                    own.add(bytes);
                    events.push(released);
                }
            }
            (rest, last_seen) = (rest.past(cursor.position, order), Some(cursor));
        }
        (rest, page_size) = (rest.past(page.reached, order), EVENTS_PER_PAGE);
    };
    Ok(Collected {
        events,
        has_lost,
        rest,
        stop,
        last_seen,
    })
}

/// Among as many events as one poll would look at.
pub async fn newest_match(
    store: &LogStore,
    wanted: (&str, &Selection),
    span: Span,
) -> Result<Option<Released>, StoreError> {
    let mut found = collect(store, wanted, false, span, Order::NewestFirst, one_read(1)).await?;
    Ok(found.events.pop())
}

fn bytes_in_a_result(event: &Released) -> usize {
    let one = event.occurrence();
    // JSON writes a character that needs it with at most five more.
    let escaped = one
        .event_id
        .matches(|letter| matches!(letter, '"' | '\\' | ..' '))
        .count();
    let id = one.event_id.len() + 2 + 5 * escaped;
    id + one.name.len() + one.timestamp.len() + one.data.as_json().len() + ENVELOPE_BYTES
}

impl Amount {
    pub const fn new(events: usize, bytes: usize) -> Self {
        Self { events, bytes }
    }

    fn add(&mut self, bytes: usize) {
        *self = Self::new(self.events + 1, self.bytes + bytes);
    }

    fn has_reached(self, limit: Self) -> bool {
        self.events >= limit.events || self.bytes >= limit.bytes
    }

    fn exceeds(self, limit: Self) -> bool {
        self.events > limit.events || self.bytes > limit.bytes
    }
}
