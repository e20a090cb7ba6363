//! The state of a lane that is behind, and the rules that follow from its reason.

use std::time::Duration;

use super::throttle::MINUTE;
use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::relay::routing::Recipient;
use crate::store::{Behind, Reason};

/// A lane that always has work sees Outpost take a publish at least this often, unless one of us is down.
pub const MAX_USUAL_SILENCE: Duration = Duration::from_secs(2);

pub struct Lag {
    /// It has queued, or given up, its events up to here.
    pub read: Position,
    pub reason: Reason,
    /// These three as in [`Behind`].
    pub reason_at: Timestamp,
    pub resumes_at: Option<Timestamp>,
    pub since: Timestamp,
    /// Retention has overtaken its events up to here.
    pub skip_through: Position,
    /// It has caught up with the log. It stays behind in the store until the relay's position is no later than its own.
    pub follows_log: bool,
    /// Its row in the store, once the checkpoint under way is done.
    pub stored: Option<Behind>,
}

impl Lag {
    pub fn new(read: Position, reason: Reason, now: Timestamp) -> Self {
        Self {
            reason_at: now,
            resumes_at: None,
            since: now,
            skip_through: Position::START,
            follows_log: false,
            stored: None,
            read,
            reason,
        }
    }

    pub fn record(&self, position: Position) -> Behind {
        Behind {
            position,
            reason: self.reason,
            reason_at: self.reason_at,
            resumes_at: self.resumes_at,
            since: self.since,
        }
    }

    pub fn is_paused(&self, now: Timestamp) -> bool {
        match self.reason {
            Reason::Replay | Reason::CatchingUp | Reason::OverShare => false,
            Reason::Throttled | Reason::Refused => self
                .resumes_at
                .is_some_and(|end| now.is_waiting_for(end, MINUTE)),
            Reason::Suspended | Reason::CatalogMismatch | Reason::ReceiverDown => true,
        }
    }

    pub fn wants_to_read(&self, now: Timestamp) -> bool {
        self.read < self.skip_through || !(self.follows_log || self.is_paused(now))
    }

    /// Follows a change of the lane's subscription.
    pub fn review(&mut self, recipient: &Recipient, now: Timestamp) {
        let reason = match (self.reason, recipient.blocked_by()) {
            // It reads on, so that what waited is recorded as lost.
            _ if recipient.has_lapsed => Reason::CatchingUp,
            (Reason::Suspended | Reason::CatalogMismatch, blocked) => {
                blocked.unwrap_or(Reason::CatchingUp)
            }
            (Reason::ReceiverDown, _) if recipient.refreshed_at > self.reason_at => {
                Reason::CatchingUp
            }
            (reason, _) => reason,
        };
        if reason != self.reason {
            self.set_reason(reason, None, now);
        }
    }

    pub fn set_reason(&mut self, reason: Reason, resumes_at: Option<Timestamp>, now: Timestamp) {
        (self.reason, self.reason_at, self.resumes_at) = (reason, now, resumes_at);
    }

    /// Takes time in which Outpost took nothing, from `earlier` to `later`, off the time that it has been behind.
    pub fn discount_outage(&mut self, earlier: Timestamp, later: Timestamp, retention: Duration) {
        let usual = match self.reason {
            Reason::Replay | Reason::CatchingUp | Reason::OverShare => MAX_USUAL_SILENCE,
            Reason::Throttled | Reason::Refused => (MINUTE + MAX_USUAL_SILENCE).min(retention),
            Reason::Suspended | Reason::CatalogMismatch | Reason::ReceiverDown => return,
        };
        let silence = later.since(earlier.max(self.since));
        if silence > usual {
            self.since = self.since + silence;
        }
    }

    /// Whether it has been behind for the whole retention, for a reason of its own.
    pub fn is_overtaken(
        &self,
        retention: Duration,
        now: Timestamp,
        last_success_at: Timestamp,
    ) -> bool {
        let is_own_doing = self.reason != Reason::Refused && self.is_paused(now);
        self.since + retention <= if is_own_doing { now } else { last_success_at }
    }
}

impl From<Behind> for Lag {
    fn from(behind: Behind) -> Self {
        Self {
            read: behind.position,
            reason: behind.reason,
            reason_at: behind.reason_at,
            resumes_at: behind.resumes_at,
            since: behind.since,
            skip_through: Position::START,
            follows_log: false,
            stored: Some(behind),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_hours(24);

    #[test]
    fn an_outage_never_makes_retention_overtake_a_lane() {
        for reason in [
            Reason::Replay,
            Reason::CatchingUp,
            Reason::OverShare,
            Reason::Throttled,
            Reason::Refused,
        ] {
            let (began, back) = (Timestamp(0), Timestamp(0) + 8 * DAY);
            let mut lag = Lag::new(Position::START, reason, began);
            assert!(!lag.is_overtaken(7 * DAY, back, began), "{reason:?}");
            lag.discount_outage(began, back, 7 * DAY);
            assert!(!lag.is_overtaken(7 * DAY, back, back), "{reason:?}");
            assert!(
                lag.is_overtaken(7 * DAY, back + 7 * DAY, back + 7 * DAY),
                "{reason:?}"
            );
        }
    }
}
