//! One row of the ledger.

use serde::{Deserialize, Serialize};

use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::protocol::ids::Life;
use crate::store::row::{Datum, FromRow, Row, Word, params};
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
    /// When Outpost last took a publish or a retry of it.
    pub requested_at: Timestamp,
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

    pub fn is_open(self) -> bool {
        Self::OPEN.contains(&self)
    }
}

macro_rules! select_webhooks {
    ($rest:literal) => {
        concat!(
            "SELECT position, life, webhook_id, kind, sent_at, bytes, ",
            $crate::store::ledger::webhook::changing_columns!(),
            " FROM webhooks ",
            $rest
        )
    };
}
macro_rules! changing_columns {
    () => {
        "state, cause, closes_as, step, due_at, data_hash, requested_at, attempts, attempted_at, code, \
         failed_at, repeats, strikes, first_strike_at"
    };
}
pub(super) use {changing_columns, select_webhooks};

impl Webhook {
    pub const NO_EVENT: Position = 0;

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
            requested_at: now,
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

    pub fn step(&self) -> Option<Step> {
        self.next.map(|(step, _)| step)
    }

    pub fn attempted_at(&self) -> Option<Timestamp> {
        self.last_attempt.as_ref().map(|last| last.at)
    }

    /// In the order of `select_webhooks!`.
    pub(super) fn columns(&self) -> Vec<Datum> {
        let last = self.last_attempt.as_ref();
        params![
            self.key.position,
            self.key.life,
            &*self.key.id,
            Word(self.kind),
            self.sent_at,
            self.bytes,
            Word(self.state),
            self.cause.map(Word),
            self.closes_as.map(Word),
            self.step().map(Word),
            self.next.map(|(_, at)| at),
            self.data_hash,
            (self.requested_at != self.sent_at).then_some(self.requested_at),
            self.attempts,
            last.map(|last| last.at),
            last.map(|last| &*last.code),
            self.failed_at,
            self.repeats,
            self.strikes,
            self.first_strike_at,
        ]
    }
}

impl WebhookKey {
    pub(super) fn columns(&self) -> Vec<Datum> {
        params![self.position, self.life, &*self.id]
    }
}

impl FromRow for WebhookKey {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            position: row.take()?,
            life: row.take()?,
            id: row.take()?,
        })
    }
}

impl Answered {
    pub(super) fn take_from(row: &mut Row) -> Result<Option<Self>> {
        Ok(Option::zip(row.take()?, row.take()?).map(|(at, code)| Self { at, code }))
    }
}

impl FromRow for Webhook {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (key, kind, sent_at) = (row.take()?, row.take_word()?, row.take()?);
        Ok(Self {
            bytes: row.take()?,
            state: row.take_word()?,
            cause: row.take_optional_word()?,
            closes_as: row.take_optional_word()?,
            next: Option::zip(row.take_optional_word()?, row.take()?),
            data_hash: row.take()?,
            requested_at: row.take::<Option<_>>()?.unwrap_or(sent_at),
            attempts: row.take()?,
            last_attempt: Answered::take_from(row)?,
            failed_at: row.take()?,
            repeats: row.take()?,
            strikes: row.take()?,
            first_strike_at: row.take()?,
            key,
            kind,
            sent_at,
        })
    }
}
