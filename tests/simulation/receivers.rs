//! The webhook subscribers: what their callbacks answer, and what they got.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    Up,
    Unreachable,
    Answers(u16),
    /// Fails every other request.
    Flapping,
    /// Answers 503 past two requests a second.
    Limited,
    /// Answers 500 to every fifth event, however often it comes.
    Choosy,
}

pub struct Subscriber {
    pub is_final: bool,
    pub mood: Mood,
    /// Several while a rotation has yet to be answered. The last is the one that it sends.
    pub secrets: Vec<String>,
    /// Those of each earlier life. Until its destination is deleted, Outpost's own retries are signed with one.
    pub earlier_secrets: Vec<(i64, String)>,
    /// A `final` one keeps the last that it was given.
    pub cursor: Option<Value>,
    /// The store's numbers for its lives so far.
    pub lives: Vec<i64>,
    /// By the server's clock, the grant that it was told of, and the longest that it may have got.
    pub expires_at: i64,
    pub granted_at_most: i64,
    /// The events that came while it had no grant, and that no cursor of its asks for.
    pub outside_grants: Vec<u64>,
    /// It lets its grant run out.
    pub is_neglected: bool,
    pub attempts: Vec<Attempt>,
    /// When it may have asked for a replay.
    pub replays: Vec<i64>,
    /// When it was last told of a loss.
    pub told_at: i64,
}

pub struct Attempt {
    pub at: i64,
    pub webhook_id: String,
    pub body: Value,
    pub event: Option<u64>,
    pub status: Option<u16>,
}

impl Subscriber {
    pub fn new(is_final: bool, secret: String) -> Self {
        Self {
            is_final,
            mood: Mood::Up,
            secrets: vec![secret],
            earlier_secrets: Vec::new(),
            cursor: None,
            lives: Vec::new(),
            expires_at: 0,
            granted_at_most: 0,
            outside_grants: Vec::new(),
            is_neglected: false,
            attempts: Vec::new(),
            replays: Vec::new(),
            told_at: 0,
        }
    }

    pub fn answer(&self, event: Option<u64>, now: i64) -> Option<u16> {
        let this_second = self
            .attempts
            .iter()
            .rev()
            .take_while(|one| one.at / 1000 == now / 1000);
        match self.mood {
            Mood::Unreachable => None,
            Mood::Answers(status) => Some(status),
            Mood::Flapping if self.attempts.len().is_multiple_of(2) => Some(502),
            Mood::Limited if this_second.count() >= 2 => Some(503),
            Mood::Choosy if event.is_some_and(|n| n.is_multiple_of(5)) => Some(500),
            _ => Some(200),
        }
    }

    /// Whether another attempt of this webhook is past its retries, to a callback that accepts nothing.
    pub fn is_probed_with(&self, webhook_id: &str) -> bool {
        let attempts = self.attempts.iter().rev();
        let failures = attempts.take_while(|one| one.status != Some(200));
        failures.filter(|one| one.webhook_id == webhook_id).count() >= 4
    }

    pub fn attempts_of(&self, event: u64) -> impl Iterator<Item = &Attempt> {
        self.attempts
            .iter()
            .filter(move |one| one.event == Some(event))
    }
}
