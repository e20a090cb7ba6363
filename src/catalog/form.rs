//! The form that an event type's payloads have today. An event in the log may be from an earlier catalog,
//! and the gate brings it into this form before it looks at it.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::derived::{COUNT, Derivation, EVENTS, Sources, permission_fields, source_event_field};
use super::{Audience, Declaration, FieldPath, Trim};
use crate::protocol::{Event, Fields, ids};

/// A type with several sources has a variant for each, and any other has one.
#[derive(Debug, Default, PartialEq)]
pub struct Form {
    first: Variant,
    others: Vec<Variant>,
}

#[derive(Debug, Default, PartialEq)]
struct Variant {
    /// The type's `keep`, `clip` and `untrusted`, or its source's, with the stamp of the events that were stored under them.
    trim: Option<(Trim, i64)>,
    derived: Option<Derived>,
}

#[derive(Debug, PartialEq)]
struct Derived {
    /// With one name.
    source: Sources,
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
    /// `sources` are the declarations of the types that it is derived from.
    pub(super) fn of(
        declared: &Declaration<String>,
        derivation: Option<&Derivation>,
        sources: &[&Declaration<String>],
    ) -> Self {
        let of_source = |source| Some(Variant::derived(declared, derivation?, source));
        let mut variants = sources.iter().copied().filter_map(of_source);
        let published = || Variant {
            trim: stamped_trim(declared),
            derived: None,
        };
        Self {
            first: variants.next().unwrap_or_else(published),
            others: variants.collect(),
        }
    }

    /// What becomes of a payload that is published.
    pub fn trim(&self) -> Option<&Trim> {
        let (trim, _) = self.first.trim.as_ref()?;
        (!self.is_derived()).then_some(trim)
    }

    /// For an event to which `trim` has been applied.
    pub fn stamp(&self) -> Option<i64> {
        self.trim().and(self.first.stamp())
    }

    /// Of a derived type, its sources'.
    pub(super) fn trim_stamp(&self) -> Option<i64> {
        let stamps = self.variants().filter_map(Variant::stamp);
        stamps.reduce(|one, next| one.rotate_left(1) ^ next)
    }

    pub fn is_derived(&self) -> bool {
        self.first.derived.is_some()
    }

    pub fn has_several_sources(&self) -> bool {
        self.first.source().is_some_and(Sources::are_several)
    }

    /// What a new event with this payload is to remember.
    pub fn derivation_of(&self, payload: &RawValue) -> Option<&str> {
        let is_named = |source: &Sources| {
            let mut is_it = |name: &RawValue| source.includes(name.get().trim_matches('"'));
            source_event_field().any_as_written(payload, &mut is_it)
        };
        let other = self
            .others
            .iter()
            .find(|one| one.source().is_some_and(is_named));
        other.unwrap_or(&self.first).derivation()
    }

    /// Of a derived event, also one that is outdated.
    pub(super) fn source_of(&self, event: &Event) -> Option<Cow<'_, Sources>> {
        match self.variant_like(event) {
            Some(variant) => variant.source().map(Cow::Borrowed),
            None => remembered_derivation(event).map(|then| Cow::Owned(then.source)),
        }
    }

    /// The event as it would be stored today. `None` where it is so already, which takes no parsing to tell.
    pub fn reshape(&self, event: &Event) -> Result<Option<Event>, Outdated> {
        if let Some(variant) = self.variant_like(event) {
            return variant.reshape(event, true);
        }
        let then = remembered_derivation(event).ok_or(Outdated)?;
        let variant = self.variants().find(|one| one.can_take(&then));
        variant.ok_or(Outdated)?.reshape(event, false)
    }

    fn variants(&self) -> impl Iterator<Item = &Variant> {
        std::iter::once(&self.first).chain(&self.others)
    }

    /// The one under whose very derivation the event was made.
    fn variant_like(&self, event: &Event) -> Option<&Variant> {
        let found = self
            .variants()
            .find(|one| one.derivation() == event.derivation.as_deref());
        found.filter(|_| self.is_derived() || event.oldest_source.is_none())
    }
}

impl Variant {
    fn derived(
        declared: &Declaration<String>,
        derivation: &Derivation,
        source: &Declaration<String>,
    ) -> Self {
        let (mut own, mut trim) = (derivation.clone(), stamped_trim(source));
        own.by.clear();
        if let Sources::Several(names) = &mut own.source {
            *names = vec![source.name.clone()];
            trim = trim.map(|(trim, stamp)| (trim.sparing(&source_event_field()), stamp));
        }
        let derived = Derived {
            json: remembered(&own, declared.audience.as_ref()),
            summary: own.rule.summarizes().then(|| Summary {
                key: Trim::keeping(&own.key),
                permission_fields: permission_fields(declared, &own.rule),
            }),
            source: own.source,
        };
        Self {
            trim,
            derived: Some(derived),
        }
    }

    fn stamp(&self) -> Option<i64> {
        self.trim.as_ref().map(|(_, stamp)| *stamp)
    }

    fn source(&self) -> Option<&Sources> {
        self.derived.as_ref().map(|derived| &derived.source)
    }

    fn derivation(&self) -> Option<&str> {
        self.derived.as_ref().map(|derived| &*derived.json)
    }

    fn reshape(&self, event: &Event, is_same_derivation: bool) -> Result<Option<Event>, Outdated> {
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
            trim_stamp: self.stamp(),
            derivation: self.derivation().map(Into::into),
            ..event.clone()
        }))
    }

    fn can_take(&self, then: &Derivation) -> bool {
        let is_in_key = |field: &FieldPath| then.key.iter().any(|key| key.covers(field));
        let has_same_form = |today: &Derived| match &today.summary {
            Some(summary) => {
                then.rule.summarizes() && summary.permission_fields.iter().all(is_in_key)
            }
            None => !then.rule.summarizes(),
        };
        self.source() == Some(&then.source) && self.derived.as_ref().is_some_and(has_same_form)
    }
}

fn stamped_trim(declared: &Declaration<String>) -> Option<(Trim, i64)> {
    let mut written = vec![json!(declared.keep), json!(declared.clip)];
    written.extend(declared.untrusted.iter().map(|path| json!(path)));
    let stamp = ids::fingerprint(&[json!(written).to_string().as_bytes()]);
    Trim::of(declared).map(|trim| (trim, stamp))
}

fn remembered_derivation(event: &Event) -> Option<Derivation> {
    serde_json::from_str(event.derivation.as_deref()?).ok()
}

fn remembered(derivation: &Derivation, audience: Option<&Audience>) -> Box<str> {
    let mut json = json!(derivation);
    json["audience"] = json!(audience);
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
