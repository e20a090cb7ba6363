//! The form that an event type's payloads have today. An event in the log may be from an earlier catalog,
//! and the gate brings it into this form before it looks at it.

use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use super::derived::{COUNT, Derivation, EVENTS, permission_fields};
use super::{Audience, Declaration, FieldPath, Trim};
use crate::protocol::{Event, Fields, ids};

#[derive(Debug, Default, PartialEq)]
pub struct Form {
    /// The type's `keep` and `clip`, or its source's, with the stamp of the events that were stored under them.
    trim: Option<(Trim, i64)>,
    derived: Option<Derived>,
}

#[derive(Debug, PartialEq)]
struct Derived {
    source: String,
    /// The derivation and the audience, as its events remember them.
    json: Box<str>,
    summary: Option<Summary>,
}

#[derive(Debug, PartialEq)]
struct Summary {
    /// Leaves the fields of the key, which stand beside `count` and `events`.
    key: Trim,
    /// A summary that was folded across one of these may hold the events of several audiences.
    permission_fields: Vec<FieldPath>,
}

/// The event cannot be brought into today's form, so nobody may have it.
#[derive(Debug)]
pub struct Outdated;

impl Form {
    /// `source` is the declaration of the type that it is derived from.
    pub(super) fn of(
        declared: &Declaration<String>,
        derivation: Option<&Derivation>,
        source: Option<&Declaration<String>>,
    ) -> Self {
        let trimmed_by = source.unwrap_or(declared);
        let stamp = || {
            let written = serde_json::json!([trimmed_by.keep, trimmed_by.clip]);
            ids::fingerprint(&[written.to_string().as_bytes()])
        };
        let derived = |derivation: &Derivation| Derived {
            source: derivation.source.clone(),
            json: remembered(derivation, declared.audience.as_ref()),
            summary: derivation.rule.summarizes().then(|| Summary {
                key: Trim::keeping(&derivation.key),
                permission_fields: permission_fields(declared, &derivation.rule),
            }),
        };
        Self {
            trim: Trim::of(trimmed_by).map(|trim| (trim, stamp())),
            derived: derivation.map(derived),
        }
    }

    /// What `keep` and `clip` do to a payload that is published.
    pub fn trim(&self) -> Option<&Trim> {
        let (trim, _) = self.trim.as_ref()?;
        self.derived.is_none().then_some(trim)
    }

    /// For an event to which `trim` has been applied.
    pub fn stamp(&self) -> Option<i64> {
        self.trim().and(self.trim_stamp())
    }

    /// Of a derived type, its source's.
    pub(super) fn trim_stamp(&self) -> Option<i64> {
        self.trim.as_ref().map(|(_, stamp)| *stamp)
    }

    pub fn derivation(&self) -> Option<&str> {
        self.derived.as_ref().map(|derived| &*derived.json)
    }

    /// The event as it would be stored today. `None` where it is so already, which takes no parsing to tell.
    pub fn reshape(&self, event: &Event) -> Result<Option<Event>, Outdated> {
        let is_same_derivation = self.derivation() == event.derivation.as_deref()
            && (self.derived.is_some() || event.oldest_source.is_none());
        if !is_same_derivation {
            self.check_derivation(event)?;
        }
        let trim = self.trim.as_ref();
        let trim = trim.filter(|(_, stamp)| event.trim_stamp != Some(*stamp));
        let summary = self.derived.as_ref().and_then(|one| one.summary.as_ref());
        let data = match (trim.map(|(trim, _)| trim), summary) {
            (None, None) => return Ok(None),
            (None, Some(_)) if is_same_derivation => return Ok(None),
            (trim, Some(summary)) => summary.reshape(&event.data, trim),
            (Some(trim), None) => trim.apply(&event.data).map(|data| data.into_owned()),
        };
        Ok(Some(Event {
            data: data.map_err(|_| Outdated)?,
            fields: Fields::default(),
            trim_stamp: self.trim_stamp(),
            derivation: self.derivation().map(Into::into),
            ..event.clone()
        }))
    }

    fn check_derivation(&self, event: &Event) -> Result<(), Outdated> {
        let today = self.derived.as_ref().ok_or(Outdated)?;
        let then = event.derivation.as_deref().ok_or(Outdated)?;
        let then: Derivation = serde_json::from_str(then).map_err(|_| Outdated)?;
        let is_in_key = |field| then.key.iter().any(|key| key.covers(field));
        let has_same_form = match &today.summary {
            Some(summary) => {
                then.rule.summarizes() && summary.permission_fields.iter().all(is_in_key)
            }
            None => !then.rule.summarizes(),
        };
        (has_same_form && then.source == today.source)
            .then_some(())
            .ok_or(Outdated)
    }
}

fn remembered(derivation: &Derivation, audience: Option<&Audience>) -> Box<str> {
    let mut json = serde_json::json!(derivation);
    json["audience"] = serde_json::json!(audience);
    json.to_string().into()
}

/// That of a derived event's type when the event was made.
pub(super) fn remembered_audience(event: &Event) -> Option<Audience> {
    let mut json: serde_json::Value = event.derivation.as_deref()?.parse().ok()?;
    json.get_mut("audience")?.take().try_into().ok()
}

impl Summary {
    fn reshape(&self, data: &RawValue, trim: Option<&Trim>) -> serde_json::Result<Box<RawValue>> {
        let trimmed = |json: &RawValue| match trim {
            Some(trim) => trim.apply(json).map(|data| data.into_owned()),
            None => Ok(json.to_owned()),
        };
        let members =
            |json: &RawValue| serde_json::from_str::<IndexMap<String, Box<RawValue>>>(json.get());
        let mut reshaped = members(&trimmed(&self.key.apply(data)?)?)?;
        let mut stored = members(data)?;
        reshaped.extend(stored.shift_remove_entry(COUNT));
        if let Some((name, events)) = stored.shift_remove_entry(EVENTS) {
            reshaped.insert(name, trimmed(&events)?);
        }
        to_raw_value(&reshaped)
    }
}
