//! How far the relay has come while publishes finish in any order.

use std::collections::BTreeMap;

use crate::protocol::Position;
use crate::store::Owed;

pub struct Progress {
    /// Every event up to here has had all its publishes begun.
    dispatched: Position,
    /// By position, how many publishes are under way.
    under_way: BTreeMap<Position, usize>,
    parked: Vec<Owed>,
}

impl Progress {
    pub fn at(position: Position) -> Self {
        Self {
            dispatched: position,
            under_way: BTreeMap::new(),
            parked: Vec::new(),
        }
    }

    pub fn begin(&mut self, position: Position, publishes: usize) {
        if publishes > 0 {
            self.under_way.insert(position, publishes);
        }
        self.dispatched = position;
    }

    pub fn finish(&mut self, position: Position, parked: Vec<Owed>) {
        self.parked.extend(parked);
        if let Some(left) = self.under_way.get_mut(&position) {
            *left -= 1;
            if *left == 0 {
                self.under_way.remove(&position);
            }
        }
    }

    pub fn parked(&self) -> usize {
        self.parked.len()
    }

    /// The position that is safe to store, with the rows owed up to there. Later rows wait: after a crash
    /// their events are handed over again, and would then be sent twice.
    pub fn checkpoint(&self) -> (Position, Vec<Owed>) {
        let position = self
            .under_way
            .first_key_value()
            .map_or(self.dispatched, |(oldest, _)| oldest - 1);
        (
            position,
            self.parked
                .iter()
                .filter(|row| row.first <= position)
                .cloned()
                .collect(),
        )
    }

    pub fn stored(&mut self, position: Position) {
        self.parked.retain(|row| row.first > position);
    }
}
