//! A call's result. A model reads words more surely than flags, so what is left out is said in both.

use serde::Serialize;

use super::Look;
use super::before::Before;
use crate::catalog::Released;
use crate::feed::poll::PollResult;
use crate::feed::search::Stop;

const SOME_ARE_GONE: &str = "Some events of the time that you asked about are no longer available.";

/// A page of events, which the result borrows from.
pub struct Recent {
    pub(super) look: Look,
    pub(super) hint: Option<String>,
    pub(super) next_poll_ms: i64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RecentResult<'a> {
    /// First, so that a client that cuts long results keeps it.
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stopped_early: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Before>,
    #[serde(flatten)]
    page: PollResult<'a>,
}

impl Recent {
    pub fn result(&self) -> RecentResult<'_> {
        let Look {
            reader,
            events,
            stop,
            before,
            ..
        } = &self.look;
        let left_out = match (stop, before) {
            (Stop::End, _) => None,
            (Stop::Full, Some(_)) => Some(
                "There are more events, older than these. To get them, call again with this result's `before`.",
            ),
            (Stop::Full, None) => Some(
                "There are more events after these. To get them, call again with this result's `cursor`.",
            ),
            (Stop::Early | Stop::Trimmed, Some(_)) => Some(
                "The search stopped early, so older events may match. To look further back, call again with this result's `before`.",
            ),
            (Stop::Early | Stop::Trimmed, None) => Some(
                "The search stopped early, so later events may match. To go on, call again with this result's `cursor`.",
            ),
        };
        let sentences = reader.truncated.then_some(SOME_ARE_GONE).into_iter();
        RecentResult {
            note: Vec::from_iter(sentences.chain(left_out).chain(self.hint.as_deref())).join(" "),
            stopped_early: matches!(stop, Stop::Early | Stop::Trimmed),
            before: *before,
            page: PollResult {
                events: events.iter().map(Released::occurrence).collect(),
                cursor: reader.cursor,
                truncated: reader.truncated,
                has_more: before.is_none() && *stop != Stop::End,
                next_poll_ms: self.next_poll_ms,
            },
        }
    }
}
