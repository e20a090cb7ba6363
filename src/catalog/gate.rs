//! The one gate out: what a caller may have of a stored event, by the catalog in force when it leaves.
//!
//! Only [`Selection::release`] makes a [`Released`], and only that gives the [`Payload`] of an [`Occurrence`].
//! Every way out takes one of those, so none can send what is in the log.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use super::form::remembered_audience;
use super::{Condition, Origin, Selection};
use crate::protocol::{Cursor, Dialect, Event, Fields, TraceParent, ids, limits};

/// An event that has passed the gate for one selection.
#[derive(Clone, Debug)]
pub struct Released {
    event: Arc<Event>,
    /// `None` where the payload leaves as it was stored.
    changed: Option<Box<RawValue>>,
}

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Payload<'a>(&'a RawValue);

/// The specification's `EventOccurrence`: one event as one subscriber sees it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Occurrence<'a> {
    pub event_id: &'a str,
    pub name: &'a str,
    pub timestamp: &'a str,
    pub data: Payload<'a>,
    /// Left out of poll results, which carry one cursor for the page. `Some(None)` is `null`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Option<Cursor>>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Meta<'a>>,
}

#[derive(Debug, Serialize)]
pub struct Meta<'a> {
    pub traceparent: &'a TraceParent,
}

/// Why an event of the right name does not pass.
#[derive(Debug, PartialEq)]
pub enum Obstacle<'a> {
    Erased,
    NotListed,
    Revoked,
    /// The hook has not allowed the type that it was derived from.
    OfAnotherSource,
    Fails(&'a Condition),
    /// It was derived from another source, in another form, or across today's permissions.
    /// It was for this caller, so this alone is a loss.
    Outdated,
    /// It is outdated too, and never was for this caller.
    OfEarlierAudience,
}

impl Selection {
    pub fn release(&self, event: &Arc<Event>) -> Result<Released, Obstacle<'_>> {
        let mut changed = self.judge(event)?.map(|reshaped| reshaped.data);
        for field in &self.omitted {
            let data = changed.as_deref().unwrap_or(&event.data);
            changed = Some(field.remove_from(data).map_err(|_| Obstacle::Outdated)?);
        }
        Ok(Released {
            changed: changed.filter(|data| data.get() != event.data.get()),
            event: event.clone(),
        })
    }

    /// What `release` would say, for those who need no payload.
    pub fn obstacle(&self, event: &Event) -> Option<Obstacle<'_>> {
        self.judge(event).err()
    }

    pub fn admits(&self, event: &Event) -> bool {
        self.obstacle(event).is_none()
    }

    /// Whether the caller is to get the event, or else to be told that it is lost.
    pub fn is_owed(&self, event: &Event) -> bool {
        matches!(self.obstacle(event), None | Some(Obstacle::Outdated))
    }

    /// Gives the event in today's form, where that is not the one that it was stored in.
    fn judge(&self, event: &Event) -> Result<Option<Event>, Obstacle<'_>> {
        if event.is_erased() {
            return Err(Obstacle::Erased);
        }
        if !self.is_among_principals_of(event) {
            return Err(Obstacle::NotListed);
        }
        if event.oldest_source.unwrap_or(event.position) <= self.hidden_through {
            return Err(Obstacle::Revoked);
        }
        if !self.allows_source_of(event) {
            return Err(Obstacle::OfAnotherSource);
        }
        let Ok(reshaped) = self.form.reshape(event) else {
            return Err(self.obstacle_to_outdated(event));
        };
        if self.only_when_listed && event.principals.is_none() {
            return Err(Obstacle::NotListed);
        }
        let today = reshaped.as_ref().unwrap_or(event);
        let failed = self.conditions.iter().find(|one| !one.holds(today));
        failed.map_or(Ok(reshaped), |one| Err(Obstacle::Fails(one)))
    }

    /// It is a loss for those in the audience of its time whose arguments do not rule it out.
    /// An event from before audiences were remembered is judged by today's, as far as its fields go.
    fn obstacle_to_outdated(&self, event: &Event) -> Obstacle<'_> {
        let then = remembered_audience(event).zip(self.identity.as_ref());
        if let Some((audience, identity)) = &then {
            let conditions = audience.conditions_for(identity, &audience.fields());
            if !conditions.is_ok_and(|all| all.iter().all(|one| one.holds(event))) {
                return Obstacle::OfEarlierAudience;
            }
        }
        let applies = |one: &&Condition| then.is_none() || one.origin != Origin::Audience;
        let mut conditions = self.conditions.iter().filter(applies);
        let failed = conditions.find(|one| one.can_judge(event) && !one.holds(event));
        failed.map_or(Obstacle::Outdated, Obstacle::Fails)
    }

    fn allows_source_of(&self, event: &Event) -> bool {
        let allowed = (self.allowed_sources.as_ref()).filter(|_| self.form.has_several_sources());
        allowed.is_none_or(|allowed| {
            let source = self.form.source_of(event);
            source.is_some_and(|source| allowed.iter().any(|name| source.includes(name)))
        })
    }

    fn is_among_principals_of(&self, event: &Event) -> bool {
        event.principals.as_ref().is_none_or(|listed| {
            let is_listed = |me| listed.binary_search_by(|one| one.as_str().cmp(me)).is_ok();
            self.principal.as_deref().is_some_and(is_listed)
        })
    }
}

impl Released {
    /// Under the publisher's id, and with no cursor.
    pub fn occurrence(&self) -> Occurrence<'_> {
        Occurrence {
            event_id: &self.event.id,
            name: &self.event.name,
            timestamp: &self.event.timestamp,
            data: Payload(self.changed.as_deref().unwrap_or(&self.event.data)),
            cursor: None,
            meta: None,
        }
    }

    /// With the event's trace for a `final` agent, where the envelope has room for it.
    pub fn occurrence_in(&self, dialect: Dialect) -> Occurrence<'_> {
        let plain = self.occurrence();
        let has_room = |_: &_| {
            let bytes = limits::envelope_bytes(plain.name, plain.event_id, plain.data.0);
            bytes + TraceParent::ENVELOPE_BYTES <= limits::ENVELOPE_BYTES
        };
        let traceparent = self
            .traceparent()
            .filter(|_| dialect == Dialect::Final)
            .filter(has_room);
        Occurrence {
            meta: traceparent.map(|traceparent| Meta { traceparent }),
            ..plain
        }
    }

    pub fn traceparent(&self) -> Option<&TraceParent> {
        self.event.traceparent.as_ref()
    }

    pub fn cursor(&self) -> Cursor {
        self.event.cursor()
    }

    /// With the payload that left.
    pub(super) fn as_event(&self) -> Cow<'_, Event> {
        match &self.changed {
            None => Cow::Borrowed(&*self.event),
            Some(data) => Cow::Owned(Event {
                data: data.clone(),
                fields: Fields::default(),
                ..(*self.event).clone()
            }),
        }
    }

    /// Tells this payload from any other that the gate gives for the event. `None` for the stored one.
    pub fn data_hash(&self) -> Option<i64> {
        let data = self.changed.as_ref()?.get().as_bytes();
        Some(ids::fingerprint(&[&self.event.nonce, data]))
    }
}

impl<'a> Payload<'a> {
    pub fn as_json(&self) -> &'a str {
        self.0.get()
    }
}
