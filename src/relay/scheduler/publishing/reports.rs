//! Acting on what came of each publish: finish it, try it again, or park it.

use std::time::Duration;

use super::{Publishing, Report, resumed};
use crate::backoff::Backoff;
use crate::protocol::ids::Life;
use crate::relay::handover::{Handover, Outcome, Repair};
use crate::relay::jobs::Signal;
use crate::relay::lanes::{Entry, Lanes, Work};
use crate::relay::scheduler::attempt::Done;
use crate::relay::scheduler::checkpoints::Checkpoints;
use crate::store::{Lane, Parked, Reason};

/// How often a publish may fail by itself before it is parked.
const TRIES: usize = 3;
/// After this many parked publishes in a row, a lane falls behind and tries one event at a time.
const MOST_PARKED_IN_A_ROW: usize = 20;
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
            .or_else(|| self.tasks.try_join_next().map(resumed))
        {
            let Report {
                lane,
                work,
                entry,
                result,
            } = report;
            lanes.turns.end(lane.tenant(), work);
            let Some(entry) = entry else { continue };
            if work == Work::Publish && result.may_have_arrived() {
                lanes.note_sent(&lane, entry.position());
            }
            let is_taken = matches!(result, Done::Taken { .. });
            self.has_given_up |=
                work == Work::Publish && !is_taken && self.services.draining.is_cancelled();
            self.act_on(result, lanes, checkpoints, lane, entry);
        }
    }

    fn act_on(
        &mut self,
        result: Done,
        lanes: &mut Lanes,
        checkpoints: &mut Checkpoints,
        lane: Lane,
        mut entry: Entry,
    ) {
        let now = self.services.clock.now();
        match result {
            Done::Taken { handover, missed } => {
                self.finish(lanes, checkpoints, &lane, &entry, &handover, &missed);
                self.note_taken(lanes, &lane);
                if let Some(outgoing) = &handover.publish {
                    self.receivers
                        .note_sent(outgoing.recipients.iter().map(|one| one.life), now);
                }
                if !missed.is_empty() && !lanes.turns.is_repairing(lane.tenant()) {
                    self.spawn_repair(lanes, lane, None, Repair::Examine(missed));
                }
            }
            Done::Unmatched(lives) => {
                entry.failures += 1;
                if entry.failures >= TRIES {
                    self.park(lanes, checkpoints, &lane, entry, Outcome::UNMATCHED.into());
                } else if lanes.turns.is_repairing(lane.tenant()) {
                    lanes.put_back(&lane, entry, now);
                } else {
                    self.spawn_repair(lanes, lane, Some(entry), Repair::Examine(lives));
                }
            }
            Done::Failed {
                reason, is_final, ..
            } => {
                entry.failures += 1;
                if is_final || entry.failures >= TRIES {
                    self.park(lanes, checkpoints, &lane, entry, reason);
                } else {
                    lanes.put_back(&lane, entry, now);
                }
            }
            Done::Again { .. } => lanes.put_back(&lane, entry, now),
        }
    }

    pub(super) fn finish(
        &self,
        lanes: &mut Lanes,
        checkpoints: &mut Checkpoints,
        lane: &Lane,
        entry: &Entry,
        handover: &Handover,
        missed: &[Life],
    ) {
        let copies = handover.copies(lane, entry.position(), missed, self.services.clock.now());
        checkpoints.add_copies(lane, copies);
        checkpoints.add_losses(&handover.lost);
        self.services
            .metrics
            .dropped_by_lapse
            .inc_by(handover.dropped as u64);
        lanes.finish(lane, entry);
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
            position,
            tenant = &**lane.tenant(),
            reason,
            "parked a publish"
        );
        checkpoints.add_parked(Parked::new(lane.clone(), position, reason, now));
        lanes.finish(lane, &entry);
        let in_a_row = self.parked_in_a_row.entry(lane.clone()).or_default();
        *in_a_row += 1;
        if let Some(pauses) = in_a_row.checked_sub(MOST_PARKED_IN_A_ROW) {
            lanes.fall_behind(
                lane,
                Reason::Refused,
                now + WHILE_REFUSED.delay(pauses),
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
            Signal::ReceiverDown(lane) => lanes.fall_behind(&lane, Reason::ReceiverDown, now, now),
            Signal::ReceiverBack(lane) => resume(lanes, &lane, Reason::ReceiverDown),
            Signal::OutpostTakes(lane) => self.note_taken(lanes, &lane),
        }
    }
}

fn resume(lanes: &mut Lanes, lane: &Lane, from: Reason) {
    if let Some(lag) = lanes.lag_mut(lane).filter(|lag| lag.reason == from) {
        lag.reason = Reason::CatchingUp;
    }
}
