//! Budgets and `max_age`: nobody is woken past them, and nothing is skipped without their cause.

use std::collections::BTreeMap;

use crate::audit::{Audit, Logged};
use crate::judge::{Facts, Finding};
use crate::model::payloads;
use crate::scenario::HOUR;
use crate::world::{EPOCH, State};

const EVENTS: usize = 4;
const PER: i64 = 6 * HOUR;
const MAX_AGE: i64 = HOUR;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub has_budget: bool,
    pub has_max_age: bool,
}

/// A publish or a probe as it leaves for Outpost, or an event on a stream.
pub struct WakeUp {
    pub party: usize,
    pub event: u64,
    pub at: i64,
}

impl Limits {
    /// Three seeds in sixteen have any.
    pub fn of(seed: u64) -> Self {
        Self {
            has_budget: matches!(seed % 16, 2 | 6),
            has_max_age: matches!(seed % 16, 4 | 6),
        }
    }

    pub fn toml(self) -> String {
        let budget = self
            .has_budget
            .then(|| format!("budget = {{ events = {EVENTS}, per = '{PER}ms' }}\n"));
        let max_age = self
            .has_max_age
            .then(|| format!("max_age = '{MAX_AGE}ms'\n"));
        budget.into_iter().chain(max_age).collect()
    }

    /// Whether as many others came around it as the budget has.
    pub fn may_be_over_budget(self, event: &Logged, only_red: bool, audit: &Audit) -> bool {
        let competes = |other: &&Logged| {
            other.name == event.name
                && (other.accepted_at - event.accepted_at).abs() < PER
                && (!only_red || payloads(&other.data)[0]["team"] == "red")
        };
        self.has_budget && audit.events.values().filter(competes).count() > EVENTS
    }

    pub fn may_be_too_old(self, event: &Logged, by_the_servers_clock: i64) -> bool {
        self.has_max_age && by_the_servers_clock - event.accepted_at > MAX_AGE
    }
}

pub fn exceeded(state: &State, audit: &Audit, facts: &Facts) -> Option<Finding> {
    let limits = state.model.policy().catalog.limits;
    // By whose budget it is, each event's acceptance and when it first woke them.
    let mut by_owner = BTreeMap::<_, BTreeMap<_, &WakeUp>>::new();
    for wake_up @ &WakeUp { party, event, at } in &state.wake_ups {
        let interest = state.model.interests[party];
        let logged = &audit.events[&(interest.name.to_owned(), event)];
        // It may have been on its way when the time leapt.
        let leap = facts
            .leaps
            .iter()
            .find(|(_, end)| (0..50).contains(&(at - end)));
        let decided_at = EPOCH + leap.map_or(at, |&(start, _)| start);
        if limits.may_be_too_old(logged, decided_at - facts.clock_steps - 1000) {
            return Some((party, Some(event), "it was older than max_age".into()));
        }
        let owner = (
            party < state.subscribers.len(),
            interest.principal,
            interest.name,
            interest.only_red,
            interest.redacts,
        );
        let woken = by_owner.entry(owner).or_default();
        woken
            .entry((logged.accepted_at, logged.position))
            .or_insert(wake_up);
    }
    by_owner
        .into_values()
        .filter(|_| limits.has_budget)
        .find_map(|woken| {
            let woken = Vec::from_iter(woken);
            let stretch = woken.windows(EVENTS + 1).find(|stretch| {
                let times = stretch.iter().map(|(_, one)| one.at);
                let during = times.clone().min().unwrap() - 1000..=times.max().unwrap();
                let replays = stretch
                    .iter()
                    .filter_map(|(_, one)| state.subscribers.get(one.party))
                    .flat_map(|one| &one.replays);
                let mut excuses = facts.counts_lost.iter().chain(replays);
                // A stream's count is forgotten once it has been unused for that long.
                let is_forgotten = stretch[0].1.party >= state.subscribers.len()
                    && (stretch.windows(2)).any(|pair| pair[1].1.at - pair[0].1.at >= PER);
                stretch[EVENTS].0.0 - stretch[0].0.0 < PER
                    && !is_forgotten
                    && !excuses.any(|at| during.contains(at))
            })?;
            let events = Vec::from_iter(stretch.iter().map(|(_, one)| one.event));
            Some((
                stretch[EVENTS].1.party,
                None,
                format!("it was woken past its budget, by {events:?}"),
            ))
        })
}
