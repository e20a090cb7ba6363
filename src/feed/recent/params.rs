//! A call's arguments, as models write them.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::before::Before;
use crate::clock::{Timestamp, parse_time};
use crate::feed::poll::max_events;
use crate::feed::search::MIB;
use crate::feed::search::{Amount, Limits};
use crate::protocol::{Cursor, EventsError, empty_as_none, lenient_count, lenient_number, limits};

const DEFAULT_EVENTS: usize = 20;
/// About 8,000 tokens.
const DEFAULT_BYTES: usize = 32 * 1024;
/// With `maxEvents`. The rest is for the note and the cursors.
const MAX_BYTES: usize = limits::TOOL_RESULT_BYTES - 1000;
/// Under the minute after which clients and proxies give up on a request.
const MAX_WAIT_SECONDS: f64 = 50.0;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RecentParams {
    name: String,
    #[serde(default, deserialize_with = "empty_as_none")]
    arguments: Option<Map<String, Value>>,
    #[serde(default, deserialize_with = "empty_as_none")]
    cursor: Option<String>,
    #[serde(default, deserialize_with = "empty_as_none")]
    since: Option<String>,
    #[serde(default, deserialize_with = "empty_as_none")]
    before: Option<String>,
    #[serde(default, deserialize_with = "lenient_count")]
    max_events: Option<u64>,
    #[serde(default, deserialize_with = "lenient_number")]
    wait_seconds: Option<f64>,
}

#[derive(Clone)]
pub struct Call {
    pub name: String,
    pub arguments: Option<Map<String, Value>>,
    pub window: Window,
    pub since: Option<Timestamp>,
    pub limits: Limits,
    pub wait: Duration,
}

#[derive(Clone, Copy)]
pub enum Window {
    Newest,
    After(Cursor),
    Before(Before),
}

impl RecentParams {
    pub(super) fn check(self) -> Result<Call, EventsError> {
        let window = match (self.cursor, self.before) {
            (None, None) => Window::Newest,
            (Some(cursor), None) => Window::After(cursor.parse()?),
            (None, Some(before)) => Window::Before(before.parse()?),
            (Some(_), Some(_)) => {
                let problem = "gives older events and `cursor` newer ones; pass only one of them";
                return Err(EventsError::invalid("before", problem));
            }
        };
        let since = self.since.as_deref().map(|text| {
            let problem = "must be a time with its zone, such as 2026-03-01T09:30:00Z";
            let time = parse_time(text.trim()).ok_or(EventsError::invalid("since", problem))?;
            Ok::<_, EventsError>(Timestamp(time.timestamp_millis()))
        });
        let seconds = match window {
            Window::Before(_) => None,
            Window::Newest | Window::After(_) => self.wait_seconds,
        };
        let seconds = seconds.unwrap_or(0.0).min(MAX_WAIT_SECONDS);
        let bytes = self.max_events.map_or(DEFAULT_BYTES, |_| MAX_BYTES);
        Ok(Call {
            limits: Limits {
                result: Amount::new(max_events(self.max_events, DEFAULT_EVENTS)?, bytes),
                own: Amount::new(10_000, 16 * MIB),
                foreign: Amount::new(200_000, 256 * MIB),
            },
            wait: Duration::try_from_secs_f64(seconds).unwrap_or_default(),
            since: since.transpose()?,
            name: self.name,
            arguments: self.arguments,
            window,
        })
    }
}

impl Window {
    /// Where reading begins, in whichever direction.
    pub fn cursor(self) -> Option<Cursor> {
        match self {
            Self::Newest => None,
            Self::After(cursor) => Some(cursor),
            Self::Before(before) => Some(before.through),
        }
    }
}
