//! A CloudEvent in binary mode.

use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use percent_encoding::percent_decode;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::catalog::Catalog;
use crate::clock::Timestamp;
use crate::ingest::envelope::{is_whole_event, read_event};
use crate::ingest::{Checked, Refusal};
use crate::protocol::json::pointer_to;

/// The attributes of a request that has them in `ce-` headers, and only the data in its body.
#[derive(Serialize)]
pub struct BinaryMode {
    specversion: String,
    r#type: Option<String>,
    source: Option<String>,
    id: Option<String>,
    time: Option<String>,
    traceparent: Option<String>,
    principals: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Structured<'a> {
    #[serde(flatten)]
    attributes: &'a BinaryMode,
    data: &'a RawValue,
}

impl BinaryMode {
    pub fn of(headers: &HeaderMap) -> Result<Option<Self>, Refusal> {
        let is_structured = || {
            let media_type = headers.get(CONTENT_TYPE);
            media_type.is_some_and(|value| value.as_bytes().starts_with(b"application/cloudevents"))
        };
        if !headers.contains_key("ce-specversion") || is_structured() {
            return Ok(None);
        }
        let one = |name| attribute(headers, name).map(|mut values| values.pop());
        Ok(Some(Self {
            specversion: one("specversion")?.unwrap_or_default(),
            r#type: one("type")?,
            source: one("source")?,
            id: one("id")?,
            time: one("time")?,
            traceparent: one("traceparent").unwrap_or_default(),
            principals: Some(attribute(headers, "principals")?).filter(|all| !all.is_empty()),
        }))
    }

    pub fn read(&self, body: &str, catalog: &Catalog, now: Timestamp) -> Result<Checked, Refusal> {
        if self.principals.is_none() && is_whole_event(body, catalog) {
            return read_event(body, catalog, now);
        }
        let not_json = |error| Refusal::not_json(&error);
        let event = Structured {
            attributes: self,
            data: serde_json::from_str(body).map_err(not_json)?,
        };
        read_event(
            &serde_json::to_string(&event).map_err(not_json)?,
            catalog,
            now,
        )
    }
}

fn attribute(headers: &HeaderMap, name: &str) -> Result<Vec<String>, Refusal> {
    let values = headers.get_all(format!("ce-{name}")).into_iter();
    let decoded = values.map(|value| {
        percent_decode(value.as_bytes())
            .decode_utf8()
            .map(String::from)
    });
    decoded.collect::<Result<_, _>>().map_err(|_| {
        let detail = format!("the header ce-{name} must be UTF-8, percent-encoded");
        Refusal::invalid(pointer_to(name), detail)
    })
}
