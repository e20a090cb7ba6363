use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Cursor, Fields, Position, RpcError, TraceParent};
use crate::clock::{Timestamp, parse_time};

/// Random bytes stored with an event. The first eight are its cursor's tag; the rest never leave us.
pub type Nonce = [u8; 24];

/// An accepted event, as the log holds it.
#[derive(Clone, Debug)]
pub struct Event {
    pub position: Position,
    pub accepted_at: Timestamp,
    pub nonce: Nonce,
    pub name: String,
    /// The publisher's id.
    pub id: String,
    pub timestamp: String,
    /// Compact, with the publisher's key order and number spelling. An agent gets it only through the gate.
    pub data: Box<RawValue>,
    /// Names the `keep` and `clip` that `data` was stored under.
    pub trim_stamp: Option<i64>,
    /// Of a derived event, the source, key and rule that gave it, and its audience then, as JSON.
    pub derivation: Option<Box<str>>,
    /// By a key's fields, its key since an erasure took one of its principals.
    pub window_keys: BTreeMap<String, [u8; 16]>,
    /// Sorted. When present, nobody else receives the event.
    pub principals: Option<Vec<String>>,
    /// Of a derived event, the position of the oldest event whose data it holds or counts.
    pub oldest_source: Option<Position>,
    pub traceparent: Option<TraceParent>,
    /// When its payload, or one of its principals, was erased.
    pub erased_at: Option<Timestamp>,
    /// How many erasures there had been when this copy was made. After another it must be read again.
    pub erasures: i64,
    pub fields: Fields,
}

impl Event {
    pub fn cursor(&self) -> Cursor {
        let tag = self
            .nonce
            .first_chunk()
            .copied()
            .map_or(0, i64::from_be_bytes);
        Cursor {
            position: self.position,
            tag,
            accepted_at: self.accepted_at,
        }
    }

    /// Its `timestamp` in microseconds. One that is later than its acceptance counts as that.
    pub fn happened(&self) -> i64 {
        let accepted = self.accepted_at.0.saturating_mul(1000);
        parse_time(&self.timestamp).map_or(accepted, |time| time.timestamp_micros().min(accepted))
    }

    /// The size of the parts that a publisher can make large.
    pub fn bytes(&self) -> usize {
        let listed = self
            .principals
            .iter()
            .flatten()
            .map(|principal| size_of::<String>() + principal.len());
        self.data.get().len() + listed.sum::<usize>()
    }

    /// Its payload is gone, and it is for nobody.
    pub fn is_erased(&self) -> bool {
        self.data.get() == "null"
    }

    /// A member of the payload.
    pub fn field(&self, name: &str) -> Option<&Value> {
        self.fields.get(self.data.get(), name)
    }
}

/// A webhook body that is no event.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Control<'a> {
    Verification { challenge: &'a str },
    Gap { cursor: Cursor },
    Terminated { error: &'a RpcError },
}
