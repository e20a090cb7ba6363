//! What must hold at the end of a run. Leaks and request limits are judged as they happen, in `world`.

use crate::audit::{Audit, Loss};
use crate::limits;
use crate::model::{DERIVED, PRINCIPALS};
use crate::receivers::{Attempt, Subscriber};
use crate::scenario::{HOUR, MINUTE, RETENTION, WINDOW};
use crate::world::State;

/// What the scenario did that the manual makes exceptions for. Times are milliseconds into the run.
#[derive(Default)]
pub struct Facts {
    pub reloads: Vec<i64>,
    pub wipes: Vec<i64>,
    /// How far the server's clock has stepped, in either direction.
    pub clock_steps: i64,
    /// From when to when the time leapt.
    pub leaps: Vec<(i64, i64)>,
    /// A start, an erasure or a step of the clock can each leave a budget short of some wake-ups.
    pub counts_lost: Vec<i64>,
    pub ever_revoked: [bool; PRINCIPALS],
}

pub type Finding = (usize, Option<u64>, String);

pub fn judge(state: &mut State, audit: &Audit, facts: &Facts) {
    let found = (missing(state, audit, facts).or_else(|| repeated(state, facts)))
        .or_else(|| misrecorded(state, audit, facts))
        .or_else(|| untold(state, audit))
        .or_else(|| limits::exceeded(state, audit, facts));
    if let Some((party, event, what)) = found {
        state.fail(Some(party), event, what);
    }
}

/// Everything owed arrives, or is a recorded loss that the manual allows.
fn missing(state: &State, audit: &Audit, facts: &Facts) -> Option<Finding> {
    state.model.owed.keys().find_map(|&(party, n)| {
        let (interest, limits) = (
            state.model.interests[party],
            state.model.policy().catalog.limits,
        );
        let event = &audit.events[&(interest.name.to_owned(), n)];
        let may_be_over_budget = limits.may_be_over_budget(event, interest.only_red, audit);
        let Some(subscriber) = state.subscribers.get(party) else {
            // A poll skips nothing, and a stream is told when a run begins.
            let told_at = state
                .truncated_at
                .get(&party)
                .filter(|_| party > state.subscribers.len());
            let is_skipped = told_at.is_some_and(|&at| {
                may_be_over_budget || limits.may_be_too_old(event, at + facts.clock_steps)
            });
            return (!is_skipped).then(|| (party, Some(n), "a reader never got it".into()));
        };
        let attempts = Vec::from_iter(subscriber.attempts_of(n));
        let is_its = |loss: &&Loss| {
            let is_shared = loss.life == 0
                && !subscriber.is_final
                && loss.tenant == format!("mcp_p{}", interest.principal);
            (is_shared || subscriber.lives.contains(&loss.life))
                && (loss.first..=loss.last).contains(&event.position)
        };
        let is_allowed = |loss: &Loss| match &*loss.cause {
            // One that keeps its cursor gets it all when it returns.
            "lapsed" => !subscriber.is_final || interest.name == DERIVED,
            "outdated" => interest.name == DERIVED && !facts.reloads.is_empty(),
            "over_budget" => may_be_over_budget,
            "too_old" => limits.may_be_too_old(event, loss.lost_at + facts.clock_steps),
            "rejected" => is_hopeless(&attempts, facts),
            _ => loss.lost_at + facts.clock_steps >= event.accepted_at + RETENTION,
        };
        let losses = Vec::from_iter(audit.losses.iter().map(|(loss, _)| loss).filter(is_its));
        let has_arrived = attempts
            .iter()
            .any(|one| matches!(one.status, Some(200 | 410)));
        let what = format!("it never arrived, and the recorded losses are {losses:?}");
        (!has_arrived && !losses.into_iter().any(is_allowed)).then_some((party, Some(n), what))
    })
}

fn is_hopeless(attempts: &[&Attempt], facts: &Facts) -> bool {
    let failing_for = attempts
        .first()
        .zip(attempts.last())
        .map_or(0, |(first, last)| last.at - first.at);
    attempts.iter().any(|one| one.status == Some(400))
        || failing_for + facts.clock_steps >= 100 * WINDOW
}

/// Nothing repeats under a new id but as the manual says.
fn repeated(state: &State, facts: &Facts) -> Option<Finding> {
    let mut subscribers = state.subscribers.iter().enumerate();
    subscribers.find_map(|(party, subscriber)| {
        subscriber.attempts.iter().find_map(|later| {
            let n = later.event?;
            let first = subscriber.attempts_of(n).next()?;
            let published_at =
                state.model.events[&n].published_at - crate::world::EPOCH - facts.clock_steps;
            let came_between = |times: &[i64]| {
                times
                    .iter()
                    .any(|time| (published_at..=later.at).contains(time))
            };
            let has_changed_lane = first.webhook_id[..3] != later.webhook_id[..3]
                && (came_between(&state.wire.doubts) || came_between(&facts.wipes));
            let is_allowed = first.webhook_id == later.webhook_id
                || came_between(&facts.reloads)
                || came_between(&subscriber.replays)
                || has_changed_lane;
            let what = || {
                format!(
                    "it came as {} and as {}",
                    first.webhook_id, later.webhook_id
                )
            };
            (!is_allowed).then(|| (party, Some(n), what()))
        })
    })
}

/// The ledger agrees with the receivers, as far as Outpost's log could tell it.
fn misrecorded(state: &State, audit: &Audit, facts: &Facts) -> Option<Finding> {
    audit.closed.iter().find_map(|(closed, still_open_at)| {
        let party = state
            .subscribers
            .iter()
            .position(|one| one.lives.contains(&closed.life))?;
        let accepted = accepted(&state.subscribers[party], &closed.webhook_id);
        let could_be_seen = |at: i64| {
            at + MINUTE < *still_open_at
                && still_open_at - at + facts.clock_steps < RETENTION / 2
                && facts.wipes.iter().all(|&wipe| wipe < at)
        };
        let was_blind = state
            .wire
            .blind_at
            .iter()
            .any(|at| (still_open_at - HOUR..still_open_at + RETENTION / 4).contains(at));
        let agrees = match &*closed.state {
            "delivered" => accepted.is_some(),
            "given_up" if was_blind => true,
            _ => !accepted.is_some_and(|one| could_be_seen(one.at)),
        };
        (!agrees).then(|| {
            (
                party,
                audit.number_at(closed.position),
                format!("the ledger has {closed:?}"),
            )
        })
    })
}

fn accepted<'a>(subscriber: &'a Subscriber, webhook_id: &str) -> Option<&'a Attempt> {
    let mut attempts = subscriber.attempts.iter();
    attempts.find(|one| one.webhook_id == webhook_id && one.status == Some(200))
}

/// A `final` subscriber that is still there was told of its losses, or declined to hear.
fn untold(state: &State, audit: &Audit) -> Option<Finding> {
    audit.losses.iter().find_map(|(loss, after)| {
        let mut subscribers = state.subscribers.iter().enumerate();
        let (party, subscriber) =
            subscribers.find(|(_, one)| one.is_final && one.lives.last() == Some(&loss.life))?;
        let mut gaps = subscriber
            .attempts
            .iter()
            .filter(|one| one.body["type"] == "gap");
        // Skipped events have one gap for a run, which began after the last event that it was sent.
        let after = match &*loss.cause {
            "over_budget" | "too_old" => {
                let sent = state
                    .wake_ups
                    .iter()
                    .filter(|one| one.party == party && one.at < *after);
                &sent.map(|one| one.at).max().unwrap_or(0)
            }
            _ => after,
        };
        let is_told = (subscriber.told_at > 0 && subscriber.told_at >= *after)
            || gaps.any(|one| one.at >= *after && one.status == Some(410));
        (!is_told).then(|| (party, None, format!("it was never told of {loss:?}")))
    })
}
