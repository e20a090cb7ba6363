//! Acting on what came of each publish: finish it, try it again, or park it.

use std::time::Duration;

use super::{Publishing, Report};
use crate::backoff::Backoff;
use crate::relay::handover::{Outcome, Repair};
use crate::relay::lanes::{Entry, Lanes, Work};
use crate::relay::scheduler::checkpoints::Checkpoints;
use crate::relay::{Signal, unless_panicked};
use crate::store::{Lane, Parked, Reason};

/// How often a publish may fail by itself before it is parked.
const TRIES: usize = 3;
/// After this many parked publishes in a row, a lane falls behind and tries one event at a time.
const MAX_PARKED_IN_A_ROW: usize = 20;
const WHILE_REFUSED: Backoff = Backoff {
    first: Duration::from_secs(1),
    longest: Duration::from_secs(15),
};

impl Publishing {
    /// Acts on the tasks that have ended.
    pub fn collect(&mut self, lanes: &mut Lanes, checkpoints: &mut Checkpoints) {
        while let Some(report) = self
            .reports
            .pop()
            .or_else(|| self.tasks.try_join_next().map(unless_panicked))
        {
            lanes.turns.end(report.lane.tenant(), report.work);
            self.apply_report(report, lanes, checkpoints);
        }
    }

    fn apply_report(&mut self, report: Report, lanes: &mut Lanes, checkpoints: &mut Checkpoints) {
        let Report {
            lane,
            work,
            entry,
            outcome,
            leftovers,
            may_have_arrived,
        } = report;
        let Some(mut entry) = entry else { return };
        if may_have_arrived {
            lanes.note_sent(&lane, entry.position());
        }
        let is_taken = matches!(outcome, Outcome::Taken(_));
        self.has_given_up |=
            work == Work::Publish && !is_taken && self.services.draining.is_cancelled();
        entry.failures += usize::from(!matches!(outcome, Outcome::Postponed));
        let (now, can_repair) = (
            self.services.clock.now(),
            !lanes.turns.is_repairing(lane.tenant()),
        );
        match outcome {
            Outcome::Taken(receipt) => {
                let unmatched = receipt.unmatched.clone();
                checkpoints.add_records(
                    &lane,
                    leftovers.settle(&lane, entry.position(), receipt, now),
                );
                lanes.finish(&lane, &entry);
                self.note_taken(lanes, &lane);
                if !unmatched.is_empty() && can_repair {
                    self.spawn_repair(lanes, lane, None, Repair::Examine(unmatched));
                }
            }
            Outcome::Refused(reason) => self.park(lanes, checkpoints, &lane, entry, reason),
            Outcome::Failed(reason) if entry.failures >= TRIES => {
                self.park(lanes, checkpoints, &lane, entry, reason)
            }
            Outcome::Unmatched(_) if entry.failures >= TRIES => {
                self.park(lanes, checkpoints, &lane, entry, Outcome::UNMATCHED.into());
            }
            Outcome::Unmatched(lives) if can_repair => {
                self.spawn_repair(lanes, lane, Some(entry), Repair::Examine(lives))
            }
            Outcome::Unmatched(_) | Outcome::Failed(_) | Outcome::Postponed => {
                lanes.put_back(&lane, entry, now)
            }
        }
    }

    pub(super) fn park(
        &mut self,
        lanes: &mut Lanes,
        checkpoints: &mut Checkpoints,
        lane: &Lane,
        entry: Entry,
        reason: String,
    ) {
        let now = self.services.clock.now();
        if lanes.lag(lane).is_some_and(|lag| lag.is_paused(now)) {
            return lanes.put_back(lane, entry, now);
        }
        let (event, position) = (&entry.event.name, entry.position());
        tracing::warn!(
            event,
            position = position.0,
            tenant = lane.tenant().as_str(),
            reason,
            "parked a publish"
        );
        checkpoints.add_parked(Parked::new(lane.clone(), position, reason, now));
        lanes.finish(lane, &entry);
        let in_a_row = self.parked_in_a_row.entry(lane.clone()).or_default();
        *in_a_row += 1;
        if let Some(pauses) = in_a_row.checked_sub(MAX_PARKED_IN_A_ROW) {
            lanes.fall_behind(
                lane,
                Reason::Refused,
                Some(now + WHILE_REFUSED.delay(pauses)),
                now,
            );
        }
    }

    fn note_taken(&mut self, lanes: &mut Lanes, lane: &Lane) {
        self.parked_in_a_row.remove(lane);
        resume(lanes, lane, Reason::Refused);
    }

    pub fn apply(&mut self, signal: Signal, lanes: &mut Lanes) {
        let now = self.services.clock.now();
        match signal {
            Signal::ReceiverDown(lane) => {
                tracing::warn!(
                    tenant = lane.tenant().as_str(),
                    "a callback is down; its events wait in the log"
                );
                lanes.fall_behind(&lane, Reason::ReceiverDown, None, now);
            }
            Signal::ReceiverBack(lane) => resume(lanes, &lane, Reason::ReceiverDown),
            Signal::OutpostTakes(lane) => self.note_taken(lanes, &lane),
        }
    }
}

fn resume(lanes: &mut Lanes, lane: &Lane, from: Reason) {
    if let Some(lag) = lanes.lag_mut(lane).filter(|lag| lag.reason == from) {
        (lag.reason, lag.resumes_at) = (Reason::CatchingUp, None);
    }
}
