//! The params of each `events/*` request. Unknown ones occur, and are ignored.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{Cursor, EventsError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryMode {
    Webhook,
    Push,
    Poll,
}

/// A duration that a client suggests. No number is refused: one below zero counts as zero.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(transparent)]
pub struct Millis(pub f64);

impl Millis {
    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0 as u64)
    }
}

#[derive(Debug, Deserialize)]
pub struct ListParams {
    pub cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SubscribeParams {
    pub name: String,
    pub arguments: Option<Map<String, Value>>,
    pub delivery: Delivery,
    pub cursor: Option<String>,
    pub max_age_ms: Option<Millis>,
    /// `Some(None)` is an explicit `null`, which asks for no expiry.
    #[serde(default, deserialize_with = "present")]
    pub ttl_ms: Option<Option<Millis>>,
}

#[derive(Deserialize)]
pub struct UnsubscribeParams {
    pub name: String,
    pub arguments: Option<Map<String, Value>>,
    pub delivery: Delivery,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub struct Delivery {
    pub mode: Option<String>,
    pub url: String,
    pub secret: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PollParams {
    pub name: String,
    pub arguments: Option<Map<String, Value>>,
    pub cursor: Option<String>,
    pub max_age_ms: Option<Millis>,
    pub max_events: Option<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamParams {
    pub name: String,
    pub arguments: Option<Map<String, Value>>,
    pub cursor: Option<String>,
    pub max_age_ms: Option<Millis>,
    pub heartbeat_ms: Option<Millis>,
}

/// Where a client asks to pick up. Without a cursor that is now, and `maxAgeMs` means nothing.
#[derive(Clone, Copy, Debug)]
pub struct Resume {
    pub cursor: Cursor,
    pub max_age: Option<Duration>,
}

impl Resume {
    pub fn parse(
        cursor: Option<&str>,
        max_age: Option<Millis>,
    ) -> Result<Option<Self>, EventsError> {
        let cursor = cursor.map(str::parse).transpose()?;
        Ok(cursor.map(|cursor| Self {
            cursor,
            max_age: max_age.map(Millis::duration),
        }))
    }
}

/// Reads params, naming the field at fault. Absent params count as `{}`.
pub fn parse_params<T: for<'de> Deserialize<'de>>(
    params: Option<&Value>,
) -> Result<T, EventsError> {
    let empty = Value::Object(Map::new());
    let params = params.filter(|params| !params.is_null()).unwrap_or(&empty);
    if !params.is_object() {
        return Err(EventsError::invalid("params", "must be an object"));
    }
    serde_path_to_error::deserialize(params).map_err(|error| {
        let at_root = error.path().iter().next().is_none();
        let field = if at_root {
            "params".to_owned()
        } else {
            error.path().to_string()
        };
        EventsError::invalid(field, error.into_inner().to_string())
    })
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}
