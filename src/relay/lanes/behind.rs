//! The lanes that are behind. One that is paused and stored is asleep, and costs nothing until it is woken.

use std::collections::{BTreeMap, BTreeSet};

use super::Lag;
use super::throttle::MINUTE;
use crate::clock::Timestamp;
use crate::store::{Behind, Lane};

pub struct Lags {
    all: BTreeMap<Lane, Lag>,
    /// Every change wakes its lane, so only these can differ from their rows.
    awake: BTreeSet<Lane>,
    /// For those that sleep until a time.
    alarms: BTreeSet<(Timestamp, Lane)>,
    /// Those whose rows have yet to be deleted.
    removed: Vec<Lane>,
}

impl Lags {
    pub fn new(stored: Vec<(Lane, Behind)>) -> Self {
        let all = BTreeMap::from_iter(stored.into_iter().map(|(lane, row)| (lane, Lag::from(row))));
        Self {
            awake: all.keys().cloned().collect(),
            alarms: BTreeSet::new(),
            removed: Vec::new(),
            all,
        }
    }

    pub fn get(&self, lane: &Lane) -> Option<&Lag> {
        self.all.get(lane)
    }

    pub fn get_mut(&mut self, lane: &Lane) -> Option<&mut Lag> {
        let lag = self.all.get_mut(lane)?;
        self.awake.insert(lane.clone());
        Some(lag)
    }

    pub fn get_or_insert(&mut self, lane: &Lane, new: Lag) -> &mut Lag {
        self.awake.insert(lane.clone());
        self.all.entry(lane.clone()).or_insert(new)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Lane, &Lag)> {
        self.all.iter()
    }

    /// Wakes those of which `change` says that it changed them.
    pub fn change_all(&mut self, mut change: impl FnMut(&mut Lag) -> bool) {
        let changed = self
            .all
            .iter_mut()
            .filter_map(|(lane, lag)| change(lag).then_some(lane));
        self.awake.extend(changed.cloned());
    }

    pub fn remove(&mut self, lane: &Lane) {
        self.awake.remove(lane);
        if self
            .all
            .remove(lane)
            .is_some_and(|lag| lag.stored.is_some())
        {
            self.removed.push(lane.clone());
        }
    }

    pub fn take_removed(&mut self) -> Vec<Lane> {
        std::mem::take(&mut self.removed)
    }

    pub fn awake(&mut self, now: Timestamp) -> Vec<Lane> {
        let has_rung = |(at, _): &(Timestamp, Lane)| !now.is_waiting_for(*at, MINUTE);
        // The last rings first only where the clock has stepped back, and then all do.
        let all_have_rung = self.alarms.last().is_some_and(has_rung);
        while (self.alarms.first()).is_some_and(|first| all_have_rung || has_rung(first)) {
            let due = self.alarms.pop_first().map(|(_, lane)| lane);
            self.awake
                .extend(due.filter(|lane| self.all.contains_key(lane)));
        }
        self.awake.iter().cloned().collect()
    }

    pub fn sleep(&mut self, lane: &Lane) {
        self.awake.remove(lane);
        let alarm = self.get(lane).and_then(|lag| lag.resumes_at);
        self.alarms.extend(alarm.map(|at| (at, lane.clone())));
    }
}
