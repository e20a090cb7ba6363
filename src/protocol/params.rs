//! The params of each `events/*` request. Unknown ones occur, and are ignored.

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{Cursor, EventsError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    #[serde(default, deserialize_with = "empty_as_none")]
    pub cursor: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SubscribeParams {
    pub name: String,
    #[serde(default, deserialize_with = "empty_as_none")]
    pub arguments: Option<Map<String, Value>>,
    pub delivery: Delivery,
    #[serde(default, deserialize_with = "empty_as_none")]
    pub cursor: Option<String>,
    #[serde(default, deserialize_with = "lenient_number")]
    pub max_age_ms: Option<Millis>,
    /// `Some(None)` is an explicit `null`, which asks for no expiry.
    #[serde(default, deserialize_with = "nullable_number")]
    pub ttl_ms: Option<Option<Millis>>,
}

#[derive(Deserialize)]
pub struct UnsubscribeParams {
    pub name: String,
    #[serde(default, deserialize_with = "empty_as_none")]
    pub arguments: Option<Map<String, Value>>,
    pub delivery: Delivery,
}

#[derive(Clone, Deserialize)]
#[serde(expecting = "an object")]
pub struct Delivery {
    #[serde(default, deserialize_with = "empty_as_none")]
    pub mode: Option<String>,
    pub url: String,
    pub secret: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PollParams {
    pub name: String,
    #[serde(default, deserialize_with = "empty_as_none")]
    pub arguments: Option<Map<String, Value>>,
    #[serde(default, deserialize_with = "empty_as_none")]
    pub cursor: Option<String>,
    #[serde(default, deserialize_with = "lenient_number")]
    pub max_age_ms: Option<Millis>,
    #[serde(default, deserialize_with = "lenient_count")]
    pub max_events: Option<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamParams {
    pub name: String,
    #[serde(default, deserialize_with = "empty_as_none")]
    pub arguments: Option<Map<String, Value>>,
    #[serde(default, deserialize_with = "empty_as_none")]
    pub cursor: Option<String>,
    #[serde(default, deserialize_with = "lenient_number")]
    pub max_age_ms: Option<Millis>,
    #[serde(default, deserialize_with = "lenient_number")]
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

/// For `deserialize_with`, beside `default`. Models, and languages without null, write `""` for "none".
pub fn empty_as_none<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    field: D,
) -> Result<Option<T>, D::Error> {
    let value = Value::deserialize(field)?;
    let is_empty = value.is_null() || value == "";
    let given = (!is_empty).then(|| T::deserialize(value));
    given.transpose().map_err(Error::custom)
}

/// As [`empty_as_none`], for a number that may come in quotes.
pub fn lenient_number<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    field: D,
) -> Result<Option<T>, D::Error> {
    let value = Value::deserialize(field)?;
    let unquoted = value.as_str().and_then(|text| text.parse().ok());
    empty_as_none(unquoted.map_or(value, Value::Number)).map_err(Error::custom)
}

/// As [`lenient_number`], for a count. To JSON Schema `30.0` is an integer too.
pub fn lenient_count<'de, D: Deserializer<'de>>(field: D) -> Result<Option<u64>, D::Error> {
    match lenient_number::<_, f64>(field) {
        Ok(None) => Ok(None),
        Ok(Some(count)) if count >= 0.0 && count.fract() == 0.0 => Ok(Some(count as u64)),
        _ => Err(Error::custom("must be a positive whole number")),
    }
}

fn nullable_number<'de, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<Option<Millis>>, D::Error> {
    match Value::deserialize(field)? {
        Value::Null => Ok(Some(None)),
        value => Ok(lenient_number(value).map_err(Error::custom)?.map(Some)),
    }
}
