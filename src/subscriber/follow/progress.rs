//! What all modes keep: the cursor, the news that waits to be read, and the backoff.

use std::{collections::VecDeque, num::NonZeroU64, time::Duration};

use super::Update;
use crate::backoff::Backoff;
use crate::subscriber::{ClientError, Event, Grant, Subscription, seen::Seen};

const RETRIES: Backoff = Backoff {
    first: Duration::from_millis(500),
    longest: Duration::from_secs(30),
};
/// Bounds any wait that a server asks for.
pub const MAX_WAIT: Duration = Duration::from_secs(60 * 60);

pub struct Progress {
    subscription: Subscription,
    queue: VecDeque<Queued>,
    seen: Seen,
    /// Whether the server has ever taken the subscription.
    started: bool,
    /// In a row.
    failures: usize,
}

/// A cursor queues behind the events before it, so it never passes one that is unread.
enum Queued {
    News(Result<Update, ClientError>),
    Cursor(String),
}

impl Progress {
    pub fn new(subscription: Subscription) -> Self {
        Self {
            subscription,
            queue: VecDeque::new(),
            seen: Seen::default(),
            started: false,
            failures: 0,
        }
    }

    pub fn subscription(&self) -> &Subscription {
        &self.subscription
    }

    pub fn has_started(&self) -> bool {
        self.started
    }

    pub fn has_unread(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn take(&mut self) -> Option<Result<Update, ClientError>> {
        let (mut taken, mut moved) = (None, false);
        while let Some(queued) = self.queue.pop_front() {
            match queued {
                Queued::Cursor(cursor) => {
                    moved |= self.subscription.cursor.as_ref() != Some(&cursor);
                    self.subscription.cursor = Some(cursor);
                }
                Queued::News(news) if taken.is_none() => taken = Some(news),
                Queued::News(_) => {
                    self.queue.push_front(queued);
                    break;
                }
            }
        }
        taken.or(moved.then_some(Ok(Update::Advanced)))
    }

    pub fn skip(&mut self, event_id: &str) {
        self.seen.insert(event_id);
    }

    pub fn report(&mut self, update: Update) {
        self.queue.push_back(Queued::News(Ok(update)));
    }

    pub fn advance(&mut self, cursor: Option<String>) {
        self.queue.extend(cursor.map(Queued::Cursor));
    }

    /// A replay from the cursor may repeat an event, which is dropped here.
    pub fn event(&mut self, event: Event) {
        let cursor = event.cursor.clone();
        if self.seen.insert(&event.event_id) {
            self.report(Update::Event(event));
            let wanted = &mut self.subscription.events_wanted;
            *wanted = wanted.and_then(|wanted| NonZeroU64::new(wanted.get() - 1));
        }
        self.advance(cursor);
    }

    /// The server has taken the subscription. Without `replays`, a cursor means nothing to it.
    pub fn confirmed(&mut self, grant: Option<Grant>, replays: bool, truncated: bool) {
        if !self.started && !replays && self.subscription.cursor.take().is_some() {
            let warning = "the server returned no cursor, so it may not replay from yours";
            self.report(Update::Warning(warning.into()));
        }
        if !self.started || self.failures > 0 {
            self.report(Update::Active(grant));
        }
        (self.started, self.failures) = (true, 0);
        if truncated {
            self.report(Update::Gap);
        }
    }

    /// Returns how long to wait before trying again. Until the subscription has worked once,
    /// a failure is more likely a mistake than an outage, so only a request to wait is retried.
    pub fn failed(&mut self, cause: ClientError) -> Duration {
        let asked = cause.retry_after();
        let backoff = RETRIES.delay(self.failures);
        let after = asked.unwrap_or_default().clamp(backoff, MAX_WAIT);
        self.failures = self.failures.saturating_add(1);
        if cause.is_transient() && (self.started || asked.is_some()) {
            self.report(Update::Retrying { cause, after });
        } else {
            self.queue.push_back(Queued::News(Err(cause)));
        }
        after
    }
}

#[cfg(test)]
mod tests {
    use reqwest::StatusCode;
    use serde_json::json;

    use super::*;

    fn started() -> Progress {
        let mut progress = Progress::new(Subscription::new("tick", json!({})));
        progress.confirmed(None, true, false);
        assert!(matches!(progress.take(), Some(Ok(Update::Active(None)))));
        progress
    }

    fn event(id: &str) -> Event {
        let text = format!(r#"{{"eventId":"{id}","name":"tick","timestamp":"","data":{{}}}}"#);
        serde_json::from_str(&text).unwrap()
    }

    fn outage() -> ClientError {
        ClientError::Connection("refused".into())
    }

    #[test]
    fn the_cursor_waits_for_the_last_event_before_it() {
        let mut progress = started();
        for id in ["a", "b", "a"] {
            progress.event(event(id));
        }
        progress.advance(Some("after-b".into()));
        progress.advance(None);

        assert!(matches!(progress.take(), Some(Ok(Update::Event(e))) if e.event_id == "a"));
        assert_eq!(progress.subscription.cursor, None);
        assert!(matches!(progress.take(), Some(Ok(Update::Event(e))) if e.event_id == "b"));
        assert_eq!(progress.subscription.cursor.as_deref(), Some("after-b"));
        assert!(progress.take().is_none());
    }

    #[test]
    fn a_cursor_that_moves_without_an_event_is_news_once() {
        let mut progress = started();
        progress.skip("a");
        progress.event(event("a"));
        progress.advance(Some("after-a".into()));
        assert!(matches!(progress.take(), Some(Ok(Update::Advanced))));
        progress.advance(Some("after-a".into()));
        assert!(progress.take().is_none());
    }

    #[test]
    fn an_outage_is_final_only_before_the_start() {
        let mut fresh = Progress::new(Subscription::new("tick", json!({})));
        fresh.failed(outage());
        assert!(matches!(fresh.take(), Some(Err(_))));

        let mut progress = started();
        progress.failed(outage());
        assert!(matches!(progress.take(), Some(Ok(Update::Retrying { .. }))));
        progress.confirmed(None, true, true);
        assert!(matches!(progress.take(), Some(Ok(Update::Active(_)))));
        assert!(matches!(progress.take(), Some(Ok(Update::Gap))));
    }

    #[test]
    fn waits_grow_to_a_ceiling() {
        let mut progress = started();
        let waits: Vec<_> = (0..100).map(|_| progress.failed(outage())).collect();
        assert!(waits[0] <= RETRIES.first);
        assert!((RETRIES.longest / 2..=RETRIES.longest).contains(&waits[99]));
    }

    #[test]
    fn a_request_to_wait_is_honoured_within_bounds() {
        let minute = Duration::from_secs(60);
        for (asked, expected) in [(minute, minute), (Duration::MAX, MAX_WAIT)] {
            let busy = ClientError::Http {
                status: StatusCode::TOO_MANY_REQUESTS,
                retry_after: Some(asked),
            };
            assert_eq!(started().failed(busy), expected);
        }
    }
}
