//! What attempts say of a callback, and the pace at which it is given its missed webhooks. Nothing here does I/O.
//!
//! While it accepts nothing, one missed webhook at a time is a probe. Once it accepts anything, it gets them in
//! rounds, which double while they succeed and halve when they fail.

use std::time::Duration;

use crate::backoff::doubled;
use crate::clock::Timestamp;
use crate::outpost::Attempt;
use crate::store::{Answered, Callback, LastAttempt};

const FIRST_PROBE_AFTER: Duration = Duration::from_mins(1);
const MAX_PROBE_INTERVAL: Duration = Duration::from_mins(15);
/// Rate limits commonly count by the second.
const AFTER_FAILED_ROUND: Duration = Duration::from_secs(1);
const MAX_BATCH: usize = 1024;

/// What one change of the ledger showed of one callback.
#[derive(Default)]
pub struct Tally {
    pub accepted: usize,
    /// Missed webhooks that failed again.
    pub failed_again: usize,
    pub has_new_miss: bool,
    /// A missed webhook that was under way is so no more.
    pub has_room: bool,
}

pub fn probe_interval(earlier_probes: usize) -> Duration {
    doubled(FIRST_PROBE_AFTER, earlier_probes).min(MAX_PROBE_INTERVAL)
}

/// Attempts come in any order.
pub fn observe(callback: &mut Callback, attempt: &Attempt) {
    let time = Some(attempt.time);
    let newest = callback.last_attempt.as_ref().map(|last| last.answered.at);
    if attempt.succeeded() {
        callback.succeeded_at = callback.succeeded_at.max(time);
        if callback.failing_since <= time {
            callback.failing_since = callback
                .failing_since
                .and(newest)
                .filter(|&at| at > attempt.time);
        }
    } else if time > callback.succeeded_at {
        callback.failing_since = callback.failing_since.or(time).min(time);
    }
    if time > newest || (time == newest && attempt.succeeded()) {
        callback.last_attempt = Some(LastAttempt {
            webhook_id: attempt.event_id.clone(),
            number: attempt.attempt_number,
            answered: Answered {
                at: attempt.time,
                code: attempt.code.clone(),
            },
        });
    }
}

/// False when nothing bears on its missed webhooks.
pub fn set_pace(callback: &mut Callback, tally: &Tally, now: Timestamp) -> bool {
    let has_news = tally.accepted > 0 || tally.has_room;
    if !(tally.has_new_miss || (has_news && callback.due_at.is_some())) {
        return false;
    }
    let was_probed = callback.due_at.is_some() && callback.batch == 0;
    let (batch, pause) = match tally.failed_again {
        0 => (
            callback.batch + tally.accepted.min(callback.batch),
            Duration::ZERO,
        ),
        _ => (callback.batch / 2, AFTER_FAILED_ROUND),
    };
    let is_up = tally.accepted > 0 || callback.failing_since.is_none();
    callback.batch = batch.clamp(is_up.into(), MAX_BATCH);
    if callback.batch > 0 {
        (callback.due_at, callback.probes) = (Some(now + pause), 0);
    } else if !was_probed {
        callback.due_at = Some(now + probe_interval(0));
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Tenant;
    use crate::protocol::ids::Life;

    fn attempt(time: i64, status: &str) -> Attempt {
        Attempt {
            event_id: "evt".into(),
            destination_id: "sub".into(),
            time: Timestamp(time),
            attempt_number: 1,
            status: status.into(),
            code: status.into(),
            manual: false,
        }
    }

    #[test]
    fn it_is_failing_only_if_its_newest_attempt_failed_in_whatever_order_they_are_seen() {
        for (seen, failing_since) in [
            (vec![(1, "failed"), (2, "success")], None),
            (vec![(2, "success"), (1, "failed")], None),
            (vec![(3, "failed"), (2, "failed"), (1, "success")], Some(2)),
            (vec![(1, "failed"), (3, "failed"), (2, "success")], Some(3)),
        ] {
            let mut callback = Callback::new(Life(1), Tenant::with_id("tenant"));
            for &(time, status) in &seen {
                observe(&mut callback, &attempt(time, status));
            }
            assert_eq!(
                callback.failing_since,
                failing_since.map(Timestamp),
                "{seen:?}"
            );
        }
    }

    #[test]
    fn rounds_double_while_they_succeed_and_end_in_probes_when_all_fail() {
        let mut callback = Callback {
            failing_since: Some(Timestamp(0)),
            due_at: Some(Timestamp(0)),
            ..Callback::new(Life(1), Tenant::with_id("tenant"))
        };
        let rounds = [
            (0, 1),
            (1, 0),
            (1, 0),
            (2, 0),
            (4, 0),
            (6, 2),
            (0, 4),
            (0, 2),
            (0, 1),
        ];
        let batches = rounds.map(|(accepted, failed_again)| {
            let tally = Tally {
                accepted,
                failed_again,
                has_new_miss: false,
                has_room: true,
            };
            set_pace(&mut callback, &tally, Timestamp(0));
            callback.batch
        });
        assert_eq!(batches, [0, 1, 2, 4, 8, 4, 2, 1, 0]);
        assert_eq!(callback.due_at, Some(Timestamp(0) + FIRST_PROBE_AFTER));
    }
}
