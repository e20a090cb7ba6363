//! One row of the ledger.

use serde::{Deserialize, Serialize};

use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::protocol::ids::Life;
use crate::store::columns::{Columns, columns};
use crate::store::row::{Datum, FromRow, Row, Word};
use crate::store::{LossCause, Result};

/// One `webhook-id` that Outpost was handed for one subscription.
#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    pub key: WebhookKey,
    pub kind: WebhookKind,
    pub state: WebhookState,
    /// Why it is given up, or is about to be.
    pub cause: Option<LossCause>,
    /// The state that it closes in, unless its next lookup shows that it arrived.
    pub closes_as: Option<WebhookState>,
    /// An open row always has one, so none can be forgotten.
    pub next: Option<(Step, Timestamp)>,
    /// Of the payload that Outpost holds, as `Released::data_hash` gives it.
    pub data_hash: Option<i64>,
    pub sent_at: Timestamp,
    /// Of its event's payload.
    pub bytes: usize,
    pub requested_again_at: Option<Timestamp>,
    pub attempts: usize,
    pub last_attempt: Option<Answered>,
    /// When its retry window began.
    pub failed_at: Option<Timestamp>,
    /// Since its last attempt.
    pub repeats: usize,
    /// How often it failed again although its callback had accepted another meanwhile, and when first.
    pub strikes: usize,
    pub first_strike_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WebhookKey {
    /// `Webhook::NO_EVENT` for a notice or a test.
    pub position: Position,
    pub life: Life,
    pub id: String,
}

/// How an attempt ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Answered {
    /// By Outpost's clock.
    pub at: Timestamp,
    /// An HTTP status, or a word for a network failure.
    pub code: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WebhookKind {
    Event,
    Gap,
    Terminated,
    Test,
    Resend,
}

/// `relay/ledger/rules.rs` has the exit of each open state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WebhookState {
    /// Outpost took it, and has logged no attempt since.
    HandedOver,
    /// An attempt failed, and retries are left.
    Failing,
    /// Its retries are over. It waits for its callback to come back.
    Missed,
    Delivered,
    /// The callback answered 410.
    Declined,
    /// Another webhook has taken its place.
    Superseded,
    /// Its subscription was unsubscribed or revoked.
    Ended,
    /// The gate no longer passes its event.
    Withheld,
    GivenUp,
}

/// What an open row waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Asking Outpost for its attempts.
    Lookup,
    /// A retry by `retries.schedule`.
    Retry,
    /// Publishing it again, since it has had no attempt.
    Repeat,
    /// A retry at its callback's pace, and no earlier than its time.
    Recovery,
}

impl WebhookKind {
    /// Whether it is tried until it arrives. The others get one retry window at most.
    pub fn is_owed(self) -> bool {
        matches!(self, Self::Event | Self::Gap)
    }
}

impl WebhookState {
    pub const OPEN: [Self; 3] = [Self::HandedOver, Self::Failing, Self::Missed];

    /// Each with its label.
    pub const CLOSED: [(Self, &str); 6] = [
        (Self::Delivered, "delivered"),
        (Self::Declined, "declined"),
        (Self::Superseded, "superseded"),
        (Self::Ended, "ended"),
        (Self::Withheld, "withheld"),
        (Self::GivenUp, "given_up"),
    ];

    pub fn is_open(self) -> bool {
        Self::OPEN.contains(&self)
    }
}

columns!(Webhook {
    key,
    kind: Word,
    state: Word,
    cause: Word,
    closes_as: Word,
    next as "step, due_at",
    data_hash,
    sent_at,
    bytes,
    requested_again_at as "requested_at",
    attempts,
    last_attempt,
    failed_at,
    repeats,
    strikes,
    first_strike_at,
});
columns!(WebhookKey { position, life, id as "webhook_id" });
columns!(Answered { at as "attempted_at", code });

impl Columns for Step {
    fn write(&self, values: &mut Vec<Datum>) {
        Word(self).write(values);
    }
}

impl FromRow for Step {
    fn from_row(row: &mut Row) -> Result<Self> {
        row.take_word()
    }
}

impl Webhook {
    pub const NO_EVENT: Position = Position::START;

    pub fn handed_over(
        key: WebhookKey,
        kind: WebhookKind,
        data_hash: Option<i64>,
        bytes: usize,
        now: Timestamp,
        lookup_at: Timestamp,
    ) -> Self {
        Self {
            state: WebhookState::HandedOver,
            cause: None,
            closes_as: None,
            next: Some((Step::Lookup, lookup_at)),
            sent_at: now,
            requested_again_at: None,
            attempts: 0,
            last_attempt: None,
            failed_at: None,
            repeats: 0,
            strikes: 0,
            first_strike_at: None,
            key,
            kind,
            data_hash,
            bytes,
        }
    }

    /// When Outpost last took a publish or a retry of it.
    pub fn requested_at(&self) -> Timestamp {
        self.requested_again_at.unwrap_or(self.sent_at)
    }

    pub fn step(&self) -> Option<Step> {
        self.next.map(|(step, _)| step)
    }

    pub fn attempted_at(&self) -> Option<Timestamp> {
        self.last_attempt.as_ref().map(|last| last.at)
    }
}
