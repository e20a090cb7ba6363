//! An event as one JSON object: our own form, or a structured CloudEvent.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{Datelike, SecondsFormat};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::check::{check_depth, type_named};
use super::{Checked, Offered, Refusal};
use crate::catalog::Catalog;
use crate::clock::Timestamp;
use crate::clock::parse_time;
use crate::protocol::json::pointer_to;
use crate::protocol::{Identity, TraceParent, json, limits};
use crate::store::Origin;

pub const FIELDS: [&str; 5] = ["name", "id", "timestamp", "data", "principals"];
const A_TIME: &str = "an ISO 8601 date and time with its zone, such as 2026-12-25T09:30:00Z";

/// The members of one published object, not yet parsed.
struct Members<'a>(IndexMap<String, &'a RawValue>);

/// Reads one event, in our own form or as a structured CloudEvent.
pub fn read_event(text: &str, catalog: &Catalog, now: Timestamp) -> Result<Checked, Refusal> {
    let members = Members::parse(text)?;
    let is_cloud_event = members.0.contains_key("specversion");
    let (name_key, name_pointer, time_key) = if is_cloud_event {
        ("type", "/type", "time")
    } else {
        ("name", "/name", "timestamp")
    };
    // A misspelt `principals` would otherwise go to everyone. A CloudEvent may carry any attribute.
    if let Some(unknown) = members
        .0
        .keys()
        .find(|key| !is_cloud_event && !FIELDS.contains(&key.as_str()))
    {
        return Err(Refusal::invalid(
            pointer_to(unknown),
            format!("unknown field; an event has only {}", FIELDS.join(", ")),
        ));
    }
    let name: String = members
        .get(name_key, "a string")?
        .ok_or_else(|| Refusal::invalid(name_pointer, "is required"))?;
    let event_type = type_named(&name, name_pointer, catalog)?;
    let offered = || {
        Ok(Offered {
            id: members.id()?.unwrap_or_else(|| generated_id(now)),
            timestamp: members.timestamp(time_key)?,
            principals: members.principals()?,
            data: members.data()?,
            origin: members.origin(),
            traceparent: members.traceparent(),
            name,
        })
    };
    offered()
        .map_err(|refusal: Refusal| refusal.of_type(&event_type.name))?
        .check_as(event_type)
}

/// A broker may put its own headers on an event that it forwards. As a payload, that would lose its `principals`.
pub fn is_whole_event(body: &str, catalog: &Catalog) -> bool {
    let Ok(members) = Members::parse(body) else {
        return false;
    };
    let is_known = |key| {
        let name = members.get::<String>(key, "a string").ok().flatten();
        name.is_some_and(|name| catalog.get(&name).is_ok())
    };
    let has_only_our_fields = members.0.keys().all(|key| FIELDS.contains(&key.as_str()));
    members.raw("data").is_some()
        && ((members.raw("specversion").is_some() && is_known("type"))
            || (has_only_our_fields && is_known("name")))
}

impl<'a> Members<'a> {
    fn parse(text: &'a str) -> Result<Self, Refusal> {
        if text.len() > limits::EVENT_REQUEST_BYTES {
            return Err(Refusal::too_large(format!(
                "an event has at most {} bytes, in a batch too",
                limits::EVENT_REQUEST_BYTES
            )));
        }
        check_depth(text, 0)?;
        serde_json::from_str(text).map(Self).map_err(|error| {
            if error.is_data() && !text.trim_start().starts_with('{') {
                return Refusal::invalid(
                    "",
                    "an event is one JSON object; several go to /v1/events/batch",
                );
            }
            Refusal::not_json(&error)
        })
    }

    /// A null counts as absent.
    fn raw(&self, key: &str) -> Option<&'a RawValue> {
        self.0.get(key).copied().filter(|raw| raw.get() != "null")
    }

    fn get<T: DeserializeOwned>(&self, key: &str, expected: &str) -> Result<Option<T>, Refusal> {
        let parse = |raw: &RawValue| {
            serde_json::from_str(raw.get()).map_err(|_| mismatch(pointer_to(key), raw, expected))
        };
        self.raw(key).map(parse).transpose()
    }

    fn id(&self) -> Result<Option<String>, Refusal> {
        let id = self.raw("id").map(|raw| identifier(raw, || "/id".into()));
        id.transpose()?.map(checked_id).transpose()
    }

    fn timestamp(&self, key: &str) -> Result<Option<String>, Refusal> {
        let text: Option<String> = self.get(key, A_TIME)?;
        text.map(|text| checked_timestamp(&text, key)).transpose()
    }

    fn principals(&self) -> Result<Option<Vec<String>>, Refusal> {
        self.raw("principals").map(read_principals).transpose()
    }

    /// Only a CloudEvent may have a `source`. One that is no string counts as it is written.
    fn origin(&self) -> Origin {
        let text = |raw: &RawValue| json::identifier(raw.get()).unwrap_or_else(|| raw.to_string());
        let source = self.raw("source").map(text);
        source.map_or(Origin::Unnamed, Origin::CloudEvent)
    }

    /// Only a CloudEvent may have one.
    fn traceparent(&self) -> Option<TraceParent> {
        TraceParent::parse(&self.get::<String>(TraceParent::NAME, "a string").ok()??)
    }

    fn data(&self) -> Result<Cow<'a, RawValue>, Refusal> {
        if let Some(data) = self.raw("data") {
            return Ok(Cow::Borrowed(data));
        }
        match self.get::<String>("data_base64", "a string")? {
            Some(encoded) => decode_data(&encoded).map(Cow::Owned),
            None => Ok(Cow::Borrowed(RawValue::NULL)),
        }
    }
}

/// An SDK writes `data_base64` whenever it was given the JSON as bytes.
fn decode_data(encoded: &str) -> Result<Box<RawValue>, Refusal> {
    let bytes = STANDARD.decode(encoded).ok();
    let data: Box<RawValue> = bytes
        .and_then(|bytes| serde_json::from_slice(json::without_bom(&bytes)).ok())
        .ok_or_else(|| Refusal::invalid("/data_base64", "must be JSON, in base64"))?;
    check_depth(data.get(), 1)?;
    Ok(data)
}

pub fn checked_id(id: String) -> Result<String, Refusal> {
    if id.len() > limits::EVENT_ID_BYTES {
        let detail = format!("an id has at most {} bytes", limits::EVENT_ID_BYTES);
        return Err(Refusal::too_large(detail).at("/id"));
    }
    if id.is_empty() || id.contains(char::is_control) {
        let detail = "must not be empty or hold control characters";
        return Err(Refusal::invalid("/id", detail));
    }
    Ok(id)
}

/// In UTC, which is the one spelling that every client reads.
pub fn checked_timestamp(text: &str, key: &str) -> Result<String, Refusal> {
    let time = parse_time(text).filter(|time| (0..=9999).contains(&time.year()));
    time.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
        .ok_or_else(|| Refusal::invalid(pointer_to(key), format!("must be {A_TIME}")))
}

/// One may stand for a list, since an attribute of a CloudEvent cannot be a list.
pub fn read_principals(given: &RawValue) -> Result<Vec<String>, Refusal> {
    let Ok(listed) = serde_json::from_str::<Vec<&RawValue>>(given.get()) else {
        let pointer = || "/principals".into();
        return Ok(vec![principal(identifier(given, pointer)?, pointer)?]);
    };
    let listed = listed.into_iter().enumerate();
    let listed = listed.map(|(index, raw)| identifier(raw, || format!("/principals/{index}")));
    checked_principals(listed.collect::<Result<_, _>>()?)
}

/// Sorted.
pub fn checked_principals(listed: Vec<String>) -> Result<Vec<String>, Refusal> {
    let listed = listed.into_iter().enumerate();
    let mut principals = listed
        .map(|(index, one)| principal(one, || format!("/principals/{index}")))
        .collect::<Result<Vec<_>, _>>()?;
    principals.sort_unstable();
    principals.dedup();
    Ok(principals)
}

fn principal(text: String, pointer: impl Fn() -> String) -> Result<String, Refusal> {
    Some(text)
        .filter(|principal| Identity::is_principal(principal))
        .ok_or_else(|| Refusal::invalid(pointer(), Identity::PRINCIPAL_RULE))
}

fn identifier(raw: &RawValue, pointer: impl Fn() -> String) -> Result<String, Refusal> {
    json::identifier(raw.get())
        .ok_or_else(|| mismatch(pointer(), raw, "a string or a whole number"))
}

/// Every field takes a string, so one that is refused has a broken escape.
fn mismatch(pointer: String, raw: &RawValue, expected: &str) -> Refusal {
    if raw.get().starts_with('"') {
        return Refusal::invalid(pointer, "holds half of a surrogate pair");
    }
    Refusal::invalid(pointer, format!("must be {expected}"))
}

/// Starts with the time, so that new ids go to one end of the index.
pub fn generated_id(now: Timestamp) -> String {
    format!(
        "evt_{:012x}{}",
        now.0,
        hex::encode(crate::host::random::<[u8; 10]>())
    )
}
