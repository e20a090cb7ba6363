//! From a verified request to an event, by its source's templates.

use std::borrow::Cow;

use axum::http::HeaderMap;
use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::signature::Verified;
use crate::catalog::FieldPath;
use crate::clock::{Timestamp, parse_unix_time};
use crate::config::{Part, Placeholder, Template, WebhookSettings};
use crate::ingest::{Cause, Offered, Refusal, check_depth, envelope};
use crate::protocol::TraceParent;
use crate::protocol::json;
use crate::store::Origin;
use crate::text;

/// Several lists in one template multiply.
const MAX_VALUES: usize = 10_000;

/// The event is read before it is known whether the source may publish it, so its faults wait here.
pub struct Message {
    /// Never empty. The first that the catalog has is the event's.
    pub names: Vec<String>,
    pub id: Result<String, Refusal>,
    pub content: Result<Content, Refusal>,
}

pub struct Content {
    timestamp: Option<String>,
    principals: Option<Vec<String>>,
    data: Box<RawValue>,
    pub traceparent: Option<TraceParent>,
}

struct Request<'a> {
    headers: &'a HeaderMap,
    body: &'a str,
    /// Parsed once, since most templates read one of them.
    members: Members<'a>,
}

type Members<'a> = IndexMap<String, &'a RawValue>;

impl Message {
    pub fn read(
        source: &WebhookSettings,
        headers: &HeaderMap,
        body: &Verified,
        now: Timestamp,
    ) -> Result<Self, Refusal> {
        let text = json_in(body.bytes())?;
        check_depth(&text, 1)?;
        if text.trim_start().starts_with('[') {
            let detail = "the body is a list, and a webhook is one event";
            return Err(Refusal::new(Cause::Malformed, detail));
        }
        let request = Request {
            members: serde_json::from_str(&text).map_err(|error| Refusal::not_json(&error))?,
            body: &text,
            headers,
        };
        let names = source.names.iter().filter_map(|name| request.one(name));
        let names = Vec::from_iter(names);
        if let (None, Some(template)) = (names.first(), source.names.last()) {
            return Err(lacks("/name", template));
        }
        let id = match &source.id {
            Some(template) => request.one(template).ok_or_else(|| lacks("/id", template)),
            None => Ok(envelope::generated_id(now)),
        };
        Ok(Self {
            names,
            id: id.and_then(envelope::checked_id),
            content: request.content(source),
        })
    }
}

impl Content {
    pub fn offered(&self, name: &str, id: &str, origin: Origin) -> Offered<'_> {
        Offered {
            name: name.into(),
            id: id.into(),
            timestamp: self.timestamp.clone(),
            principals: self.principals.clone(),
            data: Cow::Borrowed(&self.data),
            traceparent: self.traceparent.clone(),
            origin,
        }
    }
}

impl Request<'_> {
    fn content(&self, source: &WebhookSettings) -> Result<Content, Refusal> {
        let timestamp = source.timestamp.as_ref().and_then(|time| self.one(time));
        let timestamp =
            timestamp.map(|text| parse_unix_time(&text).map_or(text, |time| time.to_rfc3339()));
        // Where the request names nobody, the event is for nobody, and never for everybody.
        let principals = source.principals.as_ref().map(|template| {
            let all = self.all(template).ok_or_else(|| {
                Refusal::too_large(format!("a webhook names at most {MAX_VALUES} principals"))
            });
            envelope::checked_principals(all?)
        });
        let data = source.data.iter().find_map(|keys| self.at(keys));
        let data = data.ok_or_else(|| {
            let detail = format!(
                "the request has no {{body.{}}}",
                source.data.concat().join(".")
            );
            Refusal::invalid("/data", detail)
        })?;
        Ok(Content {
            timestamp: timestamp
                .map(|text| envelope::checked_timestamp(&text, "timestamp"))
                .transpose()?,
            principals: principals.transpose()?,
            data: data.to_owned(),
            traceparent: None,
        })
    }

    fn at(&self, keys: &[String]) -> Option<&RawValue> {
        let Some((first, rest)) = keys.split_first() else {
            return serde_json::from_str(self.body).ok();
        };
        rest.iter()
            .try_fold(*self.members.get(first)?, |parent, key| {
                let members: Members = serde_json::from_str(parent.get()).ok()?;
                members.get(key).copied()
            })
    }

    fn one(&self, template: &Template) -> Option<String> {
        self.all(template).filter(|all| all.len() == 1)?.pop()
    }

    /// The template, once for each value of its placeholders. `None` for too many.
    fn all(&self, template: &Template) -> Option<Vec<String>> {
        let mut texts = vec![String::new()];
        for part in &template.parts {
            let values = match part {
                Part::Text(text) => vec![text.clone()],
                Part::Placeholder(placeholder) => self.values(placeholder)?,
            };
            if texts.len() * values.len() > MAX_VALUES {
                return None;
            }
            let continued = |start| values.iter().map(move |value| format!("{start}{value}"));
            texts = texts.iter().flat_map(continued).collect();
        }
        Some(texts)
    }

    fn values(&self, placeholder: &Placeholder) -> Option<Vec<String>> {
        let mut values = Vec::new();
        let mut gather = |json: &RawValue| {
            let items = serde_json::from_str(json.get()).unwrap_or_else(|_| vec![json]);
            values.extend(items.into_iter().filter_map(scalar).take(MAX_VALUES + 1));
            values.len() > MAX_VALUES
        };
        let are_too_many = match placeholder {
            Placeholder::Field(path) => {
                let (first, rest) = path.steps().split_first()?;
                let member = self.members.get(first);
                member.is_some_and(|member| match FieldPath::of(rest) {
                    Some(rest) => rest.any_as_written(member, &mut gather),
                    None => gather(member),
                })
            }
            // An object, which is no text.
            Placeholder::Body => false,
            Placeholder::Header(name) => {
                let given = self.headers.get_all(name).into_iter();
                let given = given.filter_map(|value| str::from_utf8(value.as_bytes()).ok());
                values.extend(given.map(String::from));
                false
            }
        };
        values.retain(|value| !value.is_empty());
        (!are_too_many).then_some(values)
    }
}

/// A form's content type says nothing, since `curl -d` gives it to JSON too.
fn json_in(body: &[u8]) -> Result<Cow<'_, str>, Refusal> {
    if body.starts_with(b"payload=")
        && let Some((_, payload)) = url::form_urlencoded::parse(body).next()
    {
        return Ok(payload);
    }
    text::decode(body).map_err(|_| Refusal::new(Cause::Malformed, "the body is not UTF-8"))
}

fn scalar(json: &RawValue) -> Option<String> {
    let text = json.get();
    let is_bare = !text.starts_with(['"', '{', '[', 'n']);
    json::identifier(text).or_else(|| is_bare.then(|| text.into()))
}

fn lacks(pointer: &str, template: &Template) -> Refusal {
    let detail = format!("the request has no single value for {template}");
    Refusal::invalid(pointer, detail)
}
