//! `events/poll`.

use serde::Serialize;

use super::Feed;
use super::reader::Reader;
use super::search::one_read;
use crate::auth::Caller;
use crate::catalog::{Occurrence, Released};
use crate::clock::millis;
use crate::protocol::{Cursor, DeliveryMode, Dialect, EventsError, PollParams, Resume};
use crate::traces;

const DEFAULT_EVENTS: usize = 100;
const MAX_EVENTS: usize = 1000;

/// A page of events, which the result borrows from.
pub struct Polled {
    reader: Reader,
    events: Vec<Released>,
    has_more: bool,
    next_poll_ms: i64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PollResult<'a> {
    pub events: Vec<Occurrence<'a>>,
    pub cursor: Cursor,
    pub truncated: bool,
    pub has_more: bool,
    pub next_poll_ms: i64,
}

impl Feed {
    pub async fn poll(&self, caller: &Caller, params: PollParams) -> Result<Polled, EventsError> {
        let max_events = max_events(params.max_events, DEFAULT_EVENTS)?;
        let resume = Resume::parse(params.cursor.as_deref(), params.max_age_ms)?;
        let (mut reader, head) = self
            .open(
                caller,
                DeliveryMode::Poll,
                &params.name,
                params.arguments,
                resume,
            )
            .await?;
        self.note_poll(caller, &reader);
        let limits = one_read(max_events);
        let (events, _) = reader.read(&self.services.store.log, &head, limits).await?;
        (self.services.usage).count_events(&reader.interest.identity, &events);
        traces::link(events.iter().filter_map(Released::traceparent));
        Ok(Polled {
            has_more: reader.cursor.position < head.newest.position,
            next_poll_ms: millis(self.services.settings.limits.poll_interval),
            reader,
            events,
        })
    }
}

impl Polled {
    pub fn result(&self, dialect: Dialect) -> PollResult<'_> {
        PollResult {
            events: self
                .events
                .iter()
                .map(|event| event.occurrence_in(dialect))
                .collect(),
            cursor: self.reader.cursor,
            truncated: self.reader.truncated,
            has_more: self.has_more,
            next_poll_ms: self.next_poll_ms,
        }
    }
}

pub(super) fn max_events(asked: Option<u64>, default: usize) -> Result<usize, EventsError> {
    match asked {
        None => Ok(default),
        Some(0) => Err(EventsError::invalid("maxEvents", "must be at least 1")),
        Some(count) => Ok(usize::try_from(count).unwrap_or(usize::MAX).min(MAX_EVENTS)),
    }
}
