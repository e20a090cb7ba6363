//! One lane's events between the log and Outpost.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use tokio::time::Instant;

use crate::protocol::{Event, Position};

/// An event of up to this size weighs 1, and a larger one more.
const BYTES_PER_WEIGHT: usize = 4096;

/// One event that a lane has yet to hand over.
pub struct Entry {
    pub event: Arc<Event>,
    /// It came as the log went by, and not from the lane's own reading.
    pub is_live: bool,
    pub queued: Instant,
    /// Failures that were its own, and repairs after which it still could not go.
    pub failures: usize,
    pub repairs: usize,
    /// It has been counted against `subscriptions.max_per_minute`.
    pub is_counted: bool,
    /// As it was counted, which an erasure does not change.
    weight: usize,
}

#[derive(Default)]
pub struct Queue {
    /// In order of position.
    waiting: VecDeque<Entry>,
    under_way: BTreeSet<Position>,
    /// The newest that may have reached a destination.
    sent_through: Position,
}

impl Entry {
    pub fn new(event: Arc<Event>, is_live: bool) -> Self {
        Self {
            weight: 1 + event.bytes() / BYTES_PER_WEIGHT,
            event,
            is_live,
            queued: Instant::now(),
            failures: 0,
            repairs: 0,
            is_counted: false,
        }
    }

    pub fn position(&self) -> Position {
        self.event.position
    }

    pub fn weight(&self) -> usize {
        self.weight
    }
}

impl Queue {
    pub fn insert(&mut self, entry: Entry) {
        let place = self
            .waiting
            .partition_point(|other| other.position() < entry.position());
        self.waiting.insert(place, entry);
    }

    pub fn front(&self) -> Option<&Entry> {
        self.waiting.front()
    }

    pub fn waiting_events(&mut self) -> impl Iterator<Item = &mut Arc<Event>> {
        self.waiting.iter_mut().map(|entry| &mut entry.event)
    }

    pub fn begin(&mut self) -> Option<Entry> {
        let entry = self.waiting.pop_front()?;
        self.under_way.insert(entry.position());
        Some(entry)
    }

    pub fn end(&mut self, position: Position) {
        self.under_way.remove(&position);
    }

    pub fn note_sent(&mut self, position: Position) {
        self.sent_through = self.sent_through.max(position);
    }

    pub fn take_waiting(&mut self) -> VecDeque<Entry> {
        std::mem::take(&mut self.waiting)
    }

    pub fn is_under_way(&self, position: Position) -> bool {
        self.under_way.contains(&position)
    }

    /// The oldest that is waiting or under way.
    pub fn oldest(&self) -> Option<Position> {
        let waiting = self.front().map(Entry::position);
        waiting
            .into_iter()
            .chain(self.under_way.first().copied())
            .min()
    }

    /// No publish after this has been sent, if the one at `next` has yet to be.
    pub fn sent_before(&self, next: Position) -> Position {
        let others = self.under_way.iter().rev().find(|&&other| other != next);
        others
            .into_iter()
            .copied()
            .fold(self.sent_through.max(next - 1), Ord::max)
    }
}
