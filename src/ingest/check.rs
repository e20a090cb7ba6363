//! One event against one catalog: name, keep, check.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::{Cause, Position, Refusal};
use crate::catalog::{Audience, Catalog, EventType, Mismatch};
use crate::clock::Timestamp;
use crate::protocol::{Event, TraceParent, json, limits};
use crate::store::{Head, NewEvent, Origin};
use crate::words::closest;

/// How much of the whole payloads of one commit waits in memory, in case the catalog changes under it.
pub(super) const WHOLE_BYTES: usize = 64 * 1024;

/// An event as its publisher gave it, in whatever way. `envelope` has the rules for each part.
#[derive(Clone)]
pub struct Offered<'a> {
    pub name: String,
    pub id: String,
    /// In UTC. The time of acceptance when absent.
    pub timestamp: Option<String>,
    /// Sorted.
    pub principals: Option<Vec<String>>,
    pub data: Cow<'a, RawValue>,
    pub origin: Origin,
    pub traceparent: Option<TraceParent>,
}

/// An event that one catalog accepts, trimmed as that catalog says.
pub struct Checked {
    pub(super) event: NewEvent,
    pub(super) notes: Notes,
}

pub(super) struct Notes {
    pub name: String,
    pub position: Position,
    /// What `payload_check = "warn"` let pass, as operators see it.
    pub warning: Option<Mismatch>,
    /// The payload before it was trimmed, if it is small.
    pub whole: Option<Box<RawValue>>,
}

impl Offered<'_> {
    pub fn check(self, catalog: &Catalog) -> Result<Checked, Refusal> {
        let event_type = type_named(&self.name, "/name", catalog)?;
        self.check_as(event_type)
    }

    /// The event as the log would hold it after `head`. It is checked as any other, and not stored.
    pub fn preview(
        self,
        event_type: &EventType,
        head: &Head,
        now: Timestamp,
    ) -> Result<Event, Refusal> {
        check_depth(self.data.get(), 1)?;
        let Checked { event, .. } = self.check_as(event_type)?;
        Ok(event.following(head, now))
    }

    pub(super) fn check_as(self, event_type: &EventType) -> Result<Checked, Refusal> {
        self.fit(event_type)
            .map_err(|refusal| refusal.of_type(&event_type.name))
    }

    fn fit(self, event_type: &EventType) -> Result<Checked, Refusal> {
        if self.principals.is_none() && event_type.audience == Audience::Listed {
            let detail = "is required, since this event's audience is \"listed\"";
            return Err(Refusal::invalid("/principals", detail));
        }
        if !self.data.get().starts_with('{') {
            return Err(Refusal::invalid(
                "/data",
                "is required, and must be an object",
            ));
        }
        let kept = trimmed(&self.data, event_type)?;
        let compact = json::compact(kept.get());
        if compact.len() > limits::ENVELOPE_BYTES {
            let detail = format!("an envelope has at most {} bytes", limits::ENVELOPE_BYTES);
            return Err(Refusal::too_large(detail).at("/data"));
        }
        let checked = event_type.check_payload(&compact);
        let warning = checked.map_err(|mismatch| misfit(mismatch, event_type))?;
        let data = match compact {
            Cow::Borrowed(_) => kept.into_owned(),
            Cow::Owned(json) => {
                RawValue::from_string(json).map_err(|error| Refusal::not_json(&error))?
            }
        };
        let holds_whole = event_type.form.trim().is_some() && self.data.get().len() <= WHOLE_BYTES;
        let notes = Notes {
            name: self.name.clone(),
            position: Position::default(),
            warning: warning.map(|mismatch| redacted(&mismatch, event_type)),
            whole: holds_whole.then(|| self.data.into_owned()),
        };
        let event = NewEvent {
            name: self.name,
            id: self.id,
            timestamp: self.timestamp,
            principals: self.principals,
            origin: self.origin,
            traceparent: self.traceparent,
            form: event_type.form.clone(),
            data,
        };
        check_envelope(&event)?;
        Ok(Checked { event, notes })
    }
}

impl Checked {
    pub fn placed(mut self, position: Position) -> Self {
        self.notes.position = position;
        self
    }

    /// For an event that has no trace of its own.
    pub fn or_in_trace(mut self, of_request: Option<&TraceParent>) -> Self {
        self.event.traceparent = self.event.traceparent.or_else(|| of_request.cloned());
        self
    }

    /// For an event that was checked just before `new` replaced the catalog.
    pub(super) fn again(self, new: &Catalog) -> Result<Self, Refusal> {
        let Self { event, notes } = self;
        let check = || {
            let event_type = type_named(&event.name, "/name", new)?;
            let was = event.form.trim();
            let data = match notes.whole {
                Some(whole) => whole,
                None if was.is_none() || was == event_type.form.trim() => event.data,
                None => {
                    let detail = "the catalog changed what it keeps of this event; send it again";
                    return Err(Refusal::new(Cause::CatalogChanged, detail).of_type(&event.name));
                }
            };
            let is_whole = was.is_none();
            let offered = Offered {
                name: event.name,
                id: event.id,
                timestamp: event.timestamp,
                principals: event.principals,
                data: Cow::Owned(data),
                origin: event.origin,
                traceparent: event.traceparent,
            };
            offered.check_as(event_type).map(|mut checked| {
                // It may have been trimmed already, and must not pass for whole at a further change.
                checked.notes.whole.take_if(|_| !is_whole);
                checked
            })
        };
        match check() {
            Ok(checked) => Ok(checked.placed(notes.position)),
            Err(refusal) => Err(refusal.placed(notes.position)),
        }
    }
}

/// `around` is how many levels enclose the text in its event.
pub fn check_depth(json: &str, around: usize) -> Result<(), Refusal> {
    if json::depth(json.as_bytes()) + around > limits::JSON_DEPTH {
        let detail = format!("JSON may nest at most {} deep", limits::JSON_DEPTH);
        return Err(Refusal::too_large(detail));
    }
    Ok(())
}

pub(super) fn type_named<'a>(
    name: &str,
    pointer: &str,
    catalog: &'a Catalog,
) -> Result<&'a EventType, Refusal> {
    let detail = match catalog.get(name).map(|known| (known, known.source())) {
        Ok((event_type, None)) => return Ok(event_type),
        Ok((_, Some(source))) => format!("this event type is derived; publish {source} instead"),
        Err(_) => {
            let names = closest(name, catalog.published().map(|known| &*known.name));
            format!("the catalog has no event type of this name; try {names}")
        }
    };
    Err(Refusal::new(Cause::UnknownType, detail)
        .at(pointer)
        .of_type(name))
}

fn trimmed<'a>(data: &'a RawValue, event_type: &EventType) -> Result<Cow<'a, RawValue>, Refusal> {
    if data.get().len() > limits::UNTRIMMED_BYTES {
        let detail = format!(
            "a payload has at most {} bytes before keep",
            limits::UNTRIMMED_BYTES
        );
        return Err(Refusal::too_large(detail).at("/data"));
    }
    let Some(trim) = event_type.form.trim() else {
        return Ok(Cow::Borrowed(data));
    };
    check_depth(data.get(), 1)?;
    trim.apply(data).map_err(|_| {
        let pointer = json::pointer_to_failure(data.get().as_bytes());
        misfit(
            Mismatch {
                pointer,
                problem: "holds half of a surrogate pair".into(),
            },
            event_type,
        )
    })
}

fn check_envelope(event: &NewEvent) -> Result<(), Refusal> {
    let envelope = limits::envelope_bytes(&event.name, &event.id, &event.data);
    if envelope > limits::ENVELOPE_BYTES {
        let detail = format!(
            "its envelope would be {envelope} bytes as Outpost sends it, and the limit is {}",
            limits::ENVELOPE_BYTES
        );
        return Err(Refusal::too_large(detail).at("/data"));
    }
    Ok(())
}

fn misfit(mismatch: Mismatch, event_type: &EventType) -> Refusal {
    Refusal {
        redacted: Some(redacted(&mismatch, event_type).into()),
        ..Refusal::invalid(format!("/data{}", mismatch.pointer), mismatch.problem)
    }
}

fn redacted(mismatch: &Mismatch, event_type: &EventType) -> Mismatch {
    let Mismatch { pointer, problem } = event_type.payload.without_keys(mismatch);
    Mismatch {
        pointer: format!("/data{pointer}"),
        problem,
    }
}
