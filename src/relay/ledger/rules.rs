//! The one place where a webhook changes state. Nothing here does I/O.
//!
//! | State | Leaves when |
//! |---|---|
//! | handed over | an attempt shows. With none for a window, it is repeated. |
//! | failing | an attempt succeeds, or the retries are over |
//! | missed | it is tried again and arrives. If `/retry` will not have it, it is repeated. |
//!
//! Each also closes, after a last lookup, when its subscription ends, the gate stops its event or retention is over.

use std::time::Duration;

use crate::backoff::doubled;
use crate::clock::Timestamp;
use crate::config::Settings;
use crate::outpost::{Attempt, is_retryable};
use crate::store::WebhookState::{
    Declined, Delivered, Ended, Failing, GivenUp, HandedOver, Missed,
};
use crate::store::{Addressee, Answered, LossCause, Step, Webhook, WebhookKind, WebhookState};

/// Outpost ignores a publish whose id it has seen within this time.
const ID_REMEMBERED_FOR: Duration = Duration::from_hours(1);
/// By then Outpost's log shows every attempt that was made.
const MAX_LOG_LAG: Duration = Duration::from_secs(15);
/// A webhook is given up once it has failed this often beside others that arrived, over this many windows.
const MAX_STRIKES: usize = 10;
const WINDOWS_OF_STRIKES: u32 = 100;

pub struct Rules {
    /// Outpost's schedule or our own.
    delays: Vec<Duration>,
    outpost_retries: bool,
    window: Duration,
    retention: Duration,
    lookup_interval: Duration,
}

/// What has happened to an open webhook.
#[derive(Debug)]
pub enum Input {
    /// Outpost's whole log of it, oldest first.
    LookedUp {
        attempts: Vec<Attempt>,
        may_repeat: bool,
    },
    Retried {
        lookup_at: Timestamp,
    },
    Repeated {
        lookup_at: Timestamp,
        is_duplicate: bool,
    },
    /// `/retry` will not have it, and a repeat would be ignored.
    RetryRefused,
    /// Nothing can be sent to its subscription for now.
    Blocked,
    /// Outpost failed a request, which is made again then.
    Postponed(Timestamp),
    Close(WebhookState, Option<LossCause>),
}

pub struct Context<'a> {
    pub now: Timestamp,
    /// `None` once the store has forgotten the subscription.
    pub addressee: Option<&'a Addressee>,
    /// When its callback last accepted anything, by Outpost's clock.
    pub succeeded_at: Option<Timestamp>,
}

impl Rules {
    pub fn new(settings: &Settings, lookup_interval: Duration) -> Self {
        Self {
            delays: settings.retries.delays().collect(),
            outpost_retries: settings.retries.are_left_to_outpost(),
            window: settings.retries.window,
            retention: settings.store.retention,
            lookup_interval,
        }
    }

    pub fn advance(&self, row: &mut Webhook, input: Input, context: &Context) {
        debug_assert!(row.state.is_open(), "a closed row never changes");
        let now = context.now;
        match input {
            Input::LookedUp {
                attempts,
                may_repeat,
            } => self.review(row, &attempts, may_repeat, context),
            Input::Postponed(until) => row.next = row.step().map(|step| (step, until)),
            _ if row.closes_as.is_some() => {}
            Input::Retried { lookup_at } => {
                (row.requested_again_at, row.next) = (Some(now), Some((Step::Lookup, lookup_at)));
            }
            // Nothing was sent, and `/retry` may work again before Outpost forgets the id.
            Input::Repeated {
                is_duplicate: true, ..
            } if row.state != HandedOver => {
                if row.repeats == 0 || now >= self.repeat_at(row) {
                    (row.requested_again_at, row.repeats) = (Some(now), row.repeats + 1);
                }
                miss(row, now + self.window);
            }
            Input::Repeated {
                lookup_at,
                is_duplicate,
            } => {
                (row.state, row.repeats) = (HandedOver, row.repeats + 1);
                row.next = Some((Step::Lookup, lookup_at));
                if !is_duplicate {
                    row.requested_again_at = Some(now);
                }
            }
            Input::RetryRefused => miss(row, now + self.window),
            Input::Blocked => miss(row, now),

            Input::Close(state, cause) => {
                (row.closes_as, row.cause) = (Some(state), cause);
                row.next = Some((Step::Lookup, now));
            }
        }
        debug_assert_eq!(row.state.is_open(), row.next.is_some(), "{row:?}");
        debug_assert!(row.state != GivenUp || row.cause.is_some(), "{row:?}");
    }

    /// When a webhook without an attempt is next published again.
    pub fn repeat_at(&self, row: &Webhook) -> Timestamp {
        // A window, then an hour, then twice as long each time. One that Outpost ignored leaves `requested_at` alone.
        row.requested_at()
            + self.window
            + (doubled(ID_REMEMBERED_FOR, row.repeats) - ID_REMEMBERED_FOR)
    }

    /// One that an outage has put off past its window is as late as a missed one.
    pub fn is_timely_retry(&self, row: &Webhook, now: Timestamp) -> bool {
        row.step() == Some(Step::Retry) && row.failed_at.is_some_and(|at| now < at + self.window)
    }

    pub fn next_lookup(&self, earliest: Timestamp) -> Timestamp {
        earliest.round_up(self.lookup_interval)
    }

    pub fn retention_ends_at(&self, row: &Webhook) -> Timestamp {
        row.sent_at + self.retention
    }

    /// When whatever has become of it is final.
    fn expires_at(&self, row: &Webhook) -> Timestamp {
        match row.kind.is_owed() {
            true => self.retention_ends_at(row),
            false => row.sent_at + self.window,
        }
    }

    fn review(&self, row: &mut Webhook, log: &[Attempt], may_repeat: bool, context: &Context) {
        let (now, previous) = (context.now, row.attempted_at());
        let success = log.iter().find(|one| one.succeeded());
        let new = Vec::from_iter(log.iter().filter(|one| Some(one.time) > previous));
        if let Some(last) = success.or(new.last().copied()) {
            (row.attempts, row.repeats) = (row.attempts + new.len(), 0);
            let (at, code) = (last.time, last.code.clone());
            row.last_attempt = Some(Answered { at, code });
        }
        if success.is_some() {
            return close(row, Delivered, None);
        }
        let has_lapsed = context.addressee.is_some_and(Addressee::has_lapsed);
        if row.closes_as == Some(Ended) && has_lapsed {
            return close(row, GivenUp, Some(LossCause::Lapsed));
        }
        if let Some(state) = row.closes_as {
            return close(row, state, row.cause);
        }
        match context.addressee.map(|one| one.deleted_at) {
            None => return close(row, Ended, None),
            // Its destination is another, which outlasts the subscription's.
            Some(_) if row.kind == WebhookKind::Terminated => {}
            Some(Some(deleted_at)) => {
                let logged_by = deleted_at + MAX_LOG_LAG.min(self.window);
                return match has_lapsed {
                    _ if now < logged_by => self.look_up_at(row, logged_by),
                    _ if has_code(row, "410") => close(row, Declined, None),
                    true => close(row, GivenUp, Some(LossCause::Lapsed)),
                    false => close(row, Ended, None),
                };
            }
            Some(None) => {}
        }
        if now >= self.expires_at(row) {
            return match row.attempts {
                0 => close(row, GivenUp, Some(LossCause::Unconfirmed)),
                _ => self.stop_retrying(row, None),
            };
        }
        match (row.state, new.first()) {
            (HandedOver, None) => self.await_first_attempt(row, may_repeat, now),
            (HandedOver, Some(first)) => {
                (row.state, row.failed_at) = (Failing, Some(by_our_clock(first.time, row, now)));
                self.after_failure(row, now);
            }
            (Failing, Some(_)) => self.after_failure(row, now),
            (Failing, None) if self.outpost_retries => self.after_failure(row, now),
            // One of Outpost's own that the log shows late says nothing of the retry that we asked for.
            (Missed, _) if new.iter().any(|one| one.manual) => {
                self.strike(row, context.succeeded_at > previous, now)
            }
            // The retry that we asked for was never made.
            (_, _) if now >= row.requested_at() + self.window => self.stop_retrying(row, Some(now)),
            (_, _) => self.look_up_again(
                row,
                row.requested_at(),
                row.requested_at() + self.window,
                now,
            ),
        }
    }

    fn await_first_attempt(&self, row: &mut Webhook, may_repeat: bool, now: Timestamp) {
        let repeat_at = self.repeat_at(row);
        if now < repeat_at {
            self.look_up_again(row, row.requested_at(), repeat_at, now);
        } else if may_repeat {
            row.next = Some((Step::Repeat, now));
        } else {
            self.look_up_at(row, now + self.window);
        }
    }

    fn after_failure(&self, row: &mut Webhook, now: Timestamp) {
        let failed_at = by_our_clock(row.attempted_at().unwrap_or(now), row, now);
        let delay = self.delays.get(row.attempts.saturating_sub(1));
        let window_ends = row.failed_at.unwrap_or(failed_at) + self.window;
        match (row.kind, delay) {
            (WebhookKind::Test, _) => self.stop_retrying(row, None),
            _ if self.outpost_retries && now < window_ends => {
                let expected = delay.map_or(window_ends, |&delay| failed_at + delay);
                self.look_up_again(row, expected, window_ends, now);
            }
            _ if self.outpost_retries => self.stop_retrying(row, Some(now)),
            (WebhookKind::Resend, _) => self.stop_retrying(row, None),
            (_, Some(&delay)) if is_temporary(row) => {
                row.next = Some((Step::Retry, failed_at + delay));
            }
            _ => self.stop_retrying(row, Some(now)),
        }
    }

    /// For a missed webhook that has failed again.
    fn strike(&self, row: &mut Webhook, has_accepted_another: bool, now: Timestamp) {
        if !has_accepted_another {
            return self.stop_retrying(row, Some(now));
        }
        let first = *row.first_strike_at.get_or_insert(now);
        let rest = doubled(self.lookup_interval, row.strikes).min(self.window);
        row.strikes += 1;
        let is_hopeless = row.kind == WebhookKind::Event
            && row.strikes >= MAX_STRIKES
            && now >= first + self.window.saturating_mul(WINDOWS_OF_STRIKES);
        if is_hopeless {
            close(row, GivenUp, Some(LossCause::Rejected));
        } else {
            self.stop_retrying(row, Some(now + rest));
        }
    }

    /// With `recover_at`, a webhook that may yet arrive is missed, and is tried again no earlier than that.
    fn stop_retrying(&self, row: &mut Webhook, recover_at: Option<Timestamp>) {
        match recover_at.filter(|_| row.kind.is_owed()) {
            _ if has_code(row, "410") => close(row, Declined, None),
            _ if !is_temporary(row) => close(row, GivenUp, Some(LossCause::Rejected)),
            Some(time) => miss(row, time),
            None => close(row, GivenUp, Some(LossCause::Missed)),
        }
    }

    /// For an attempt that is due at `expected`. The later it is, the rarer the lookups.
    fn look_up_again(
        &self,
        row: &mut Webhook,
        expected: Timestamp,
        latest: Timestamp,
        now: Timestamp,
    ) {
        let pause = now
            .since(expected)
            .clamp(self.lookup_interval.min(self.window), self.window);
        self.look_up_at(row, (now.max(expected) + pause).min(latest));
    }

    fn look_up_at(&self, row: &mut Webhook, time: Timestamp) {
        let time = time.min(self.expires_at(row));
        row.next = Some((Step::Lookup, self.next_lookup(time)));
    }
}

fn close(row: &mut Webhook, state: WebhookState, cause: Option<LossCause>) {
    (row.state, row.cause) = (state, cause);
    (row.next, row.closes_as, row.data_hash) = (None, None, None);
}

fn miss(row: &mut Webhook, recover_at: Timestamp) {
    (row.state, row.next) = (Missed, Some((Step::Recovery, recover_at)));
}

fn has_code(row: &Webhook, code: &str) -> bool {
    (row.last_attempt.as_ref()).is_some_and(|last| last.code == code)
}

/// A `gap` is owed until it is accepted, so only a 410 is final for it.
fn is_temporary(row: &Webhook) -> bool {
    match row.kind {
        WebhookKind::Gap => !has_code(row, "410"),
        _ => (row.last_attempt.as_ref()).is_none_or(|last| is_retryable(&last.code)),
    }
}

/// Outpost's clock may differ from ours, but the attempt was made between our request and now.
fn by_our_clock(time: Timestamp, row: &Webhook, now: Timestamp) -> Timestamp {
    time.max(row.requested_at()).min(now)
}
