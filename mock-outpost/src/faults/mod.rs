//! The ways in which a test can make the stand-in fail.

mod injector;

use serde::{Deserialize, Serialize};

pub use injector::Injector;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Faults {
    /// Tried in order. A request suffers one fault at most, and later rules do not count it.
    pub rules: Vec<Rule>,
    /// Publishes are accepted and queue up: a backlog.
    pub hold_deliveries: bool,
    /// A limit like that of the managed service, applied before the rules.
    pub requests_per_minute: Option<u32>,
}

/// A fault and the requests that suffer it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub fault: Fault,
    pub method: Option<String>,
    /// Looked for in the path without `/api/v1` and without the query.
    pub path_contains: Option<String>,
    /// Looked for in the body as it was sent, so with JSON's escapes.
    pub body_contains: Option<String>,
    /// The rule is spent after this many faults.
    pub times: Option<u32>,
    /// Only every Nth request that fits.
    pub one_in: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Closes the connection without acting or answering.
    Outage,
    /// Answers with this status without acting.
    Status(u16),
    /// Answers 429 without acting.
    RateLimited { retry_after_secs: u64 },
    /// Waits, then acts, even if the client has left.
    ///
    /// A publish holds its event id meanwhile. A `PATCH` has already found its destination, and so revives one that
    /// is deleted meanwhile.
    Slow { millis: u64 },
    /// Waits until the faults are next set, then acts. With it, a test can make two requests meet.
    Held,
    /// Acts, then closes the connection without an answer.
    LostReply,
    /// A publish answers 202 with no destinations, as when Outpost's Redis fails. Fits no other request.
    NoMatch,
    /// A publish is answered and remembered as usual, and never attempted. Fits no other request.
    NeverAttempted,
}

impl Rule {
    /// For every request.
    pub fn new(fault: Fault) -> Self {
        Self {
            fault,
            method: None,
            path_contains: None,
            body_contains: None,
            times: None,
            one_in: None,
        }
    }

    #[must_use]
    pub fn on(mut self, method: impl Into<String>, path_contains: impl Into<String>) -> Self {
        self.method = Some(method.into());
        self.path_contains = Some(path_contains.into());
        self
    }

    #[must_use]
    pub fn containing(mut self, text: impl Into<String>) -> Self {
        self.body_contains = Some(text.into());
        self
    }

    #[must_use]
    pub fn times(mut self, times: u32) -> Self {
        self.times = Some(times);
        self
    }

    #[must_use]
    pub fn one_in(mut self, requests: u32) -> Self {
        self.one_in = Some(requests);
        self
    }
}

impl From<Rule> for Faults {
    fn from(rule: Rule) -> Self {
        Self {
            rules: vec![rule],
            ..Self::default()
        }
    }
}

impl From<Fault> for Faults {
    fn from(fault: Fault) -> Self {
        Rule::new(fault).into()
    }
}
