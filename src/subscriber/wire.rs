//! What a subscriber asks for and is told. Reading is lenient, since servers differ in what they leave out.

use std::{fmt, num::NonZeroU64, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    Webhook,
    Push,
    Poll,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Webhook => "webhook",
            Self::Push => "push",
            Self::Poll => "poll",
        })
    }
}

/// What to listen for, in any mode.
#[derive(Debug, Clone)]
pub struct Subscription {
    pub name: String,
    /// A JSON object that fits the event type's `inputSchema`.
    pub arguments: Value,
    /// Where to start. `None` means now.
    pub cursor: Option<String>,
    /// The lifetime to suggest for a webhook. `None` leaves it to the server.
    pub ttl: Option<Duration>,
    /// How many more events will be read. A poll asks for no more, since its cursor is past its whole page.
    pub events_wanted: Option<NonZeroU64>,
    /// Each event is to have a cursor of its own, also by poll.
    pub one_at_a_time: bool,
}

impl Subscription {
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self {
            name: name.into(),
            arguments,
            cursor: None,
            ttl: None,
            events_wanted: None,
            one_at_a_time: false,
        }
    }
}

/// An entry of `events/list`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EventType {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Strings, so that a mode from a later revision does not spoil the list.
    #[serde(default)]
    pub delivery: Vec<String>,
    #[serde(default)]
    pub input_schema: Value,
    #[serde(default)]
    pub payload_schema: Value,
}

impl EventType {
    pub fn offers(&self, mode: Mode) -> bool {
        self.delivery.contains(&mode.to_string())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub event_id: String,
    pub name: String,
    pub timestamp: String,
    /// As received, so key order and numbers survive.
    pub data: Box<RawValue>,
    pub cursor: Option<String>,
}

/// The answer to `events/subscribe`.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub id: String,
    /// `None` means that the subscription does not expire.
    pub refresh_before: Option<DateTime<Utc>>,
    pub cursor: Option<String>,
    #[serde(default)]
    pub truncated: bool,
    pub delivery_status: Option<DeliveryStatus>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryStatus {
    pub active: Option<bool>,
    pub last_error: Option<String>,
    pub throttled: Option<bool>,
}

impl DeliveryStatus {
    /// What is wrong, in words, if anything is.
    pub fn problem(&self) -> Option<String> {
        match (self.active, &self.last_error, self.throttled) {
            (Some(false), Some(error), _) => Some(format!("delivery was suspended after {error}")),
            (Some(false), None, _) => Some("delivery was suspended".into()),
            (_, Some(error), _) => Some(format!("a delivery failed with {error}")),
            (_, None, Some(true)) => Some("deliveries are being throttled".into()),
            _ => None,
        }
    }
}

/// The answer to `events/poll`.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    #[serde(default)]
    pub events: Vec<Event>,
    pub cursor: Option<String>,
    #[serde(default)]
    pub truncated: bool,
    #[serde(default)]
    pub has_more: bool,
    pub next_poll_ms: Option<u64>,
}
