//! How two catalogs differ, and what a reviewer should know of that.

mod arguments;
mod audience;
mod trimming;
mod values;

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::derived::Sources;
use super::{Catalog, Declaration, Derivation, EventType, FieldPath};

/// What happened to one event type.
#[derive(Debug, Serialize)]
pub struct Change {
    pub name: String,
    pub changed: Vec<Part>,
    /// The payload's field that was removed or retyped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breaking: Option<String>,
    #[serde(flatten)]
    pub risks: Risks,
}

#[derive(Debug, Default, Serialize)]
pub struct Risks {
    /// Each way in which it could end a subscriber, in words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ends: Vec<String>,
    /// Each way in which someone could see more, in words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exposes: Vec<String>,
}

/// The whole event type, or a key of its declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Added,
    Removed,
    Description,
    Deprecated,
    Audience,
    Delivery,
    PayloadSchema,
    Keep,
    Clip,
    Untrusted,
    PayloadCheck,
    Budget,
    MaxAge,
    Arguments,
    /// The source, the key or the rule of a derived type.
    Derivation,
}

/// An event type in one catalog.
struct Version<'a> {
    event_type: &'a EventType,
    /// Whose `keep` and `clip` apply: its own, or its sources'.
    trimmed_by: Vec<&'a Declaration<String>>,
}

impl Catalog {
    /// In order of name. Comparing large schemas takes a while.
    pub fn changes_since(&self, older: &Self) -> Vec<Change> {
        let names: BTreeSet<&String> = self.types.keys().chain(older.types.keys()).collect();
        let change_of = |name: &String| match (older.version(name), self.version(name)) {
            (Some(old), Some(new)) => Change::between(&old, &new),
            (Some(_), None) => Some(Change::removal(name)),
            (None, _) => Some(Change::new(name, vec![Part::Added])),
        };
        names.into_iter().filter_map(change_of).collect()
    }

    fn version(&self, name: &str) -> Option<Version<'_>> {
        let event_type = self.types.get(name)?;
        let names = event_type
            .source()
            .map_or(std::slice::from_ref(&event_type.name), Sources::names);
        let declaration = |name| Some(&self.types.get(name)?.declaration);
        Some(Version {
            event_type,
            trimmed_by: names.iter().filter_map(declaration).collect(),
        })
    }
}

impl Change {
    pub fn new(name: &str, changed: Vec<Part>) -> Self {
        Self {
            name: name.to_owned(),
            changed,
            breaking: None,
            risks: Risks::default(),
        }
    }

    pub fn removal(name: &str) -> Self {
        let mut change = Self::new(name, vec![Part::Removed]);
        change.risks.ends.push("the type was removed".into());
        change
    }

    pub fn is_risky(&self) -> bool {
        !(self.risks.ends.is_empty() && self.risks.exposes.is_empty())
    }

    fn between(old: &Version, new: &Version) -> Option<Self> {
        let (was, is) = (old.event_type, new.event_type);
        let mut change = Self::new(&is.name, differing(old, new));
        if change.changed.is_empty() {
            return None;
        }
        change.breaking = is.payload.breaks(&was.payload);
        let risks = &mut change.risks;
        risks.ends.extend(change.breaking.clone());
        for mode in was
            .delivery
            .iter()
            .filter(|mode| !is.delivery.contains(mode))
        {
            risks.ends.push(format!("delivery lost {}", json!(mode)));
        }
        audience::compare(was, is, risks);
        let has_gained = new.trimmed_alike(old).count() < new.trimmed_by.len();
        if !has_gained {
            let each = old
                .trimmed_alike(new)
                .flat_map(|(was, is)| trimming::exposures(was, is));
            risks.exposes.extend(IndexSet::<_>::from_iter(each));
        } else if was.form.has_several_sources() && is.form.has_several_sources() {
            let mut gained = Vec::from_iter(new.trimmed_by.iter().map(|one| &*one.name));
            gained.retain(|name| !was.type_name().sources.iter().any(|one| one == name));
            risks
                .exposes
                .push(format!("from gains {}", gained.join(", ")));
        } else {
            let (was, is) = (origin(was), origin(is));
            (risks.exposes).push(format!("its events were {was}, and are {is}"));
        }
        arguments::compare(was, is, |field| new.keeps_any_of(field), risks);
        Some(change)
    }
}

impl Version<'_> {
    /// `keep` names a source's fields, which lie elsewhere in a summary.
    fn keeps_any_of(&self, field: &FieldPath) -> bool {
        let is_summary = |derivation: &Derivation| derivation.rule.summarizes();
        self.event_type.derivation.as_ref().is_some_and(is_summary)
            || self
                .trimmed_by
                .iter()
                .any(|one| trimming::keeps_any_of(one, field))
    }

    /// Its declarations that the other has too, each with the other's.
    fn trimmed_alike<'a>(
        &'a self,
        other: &'a Version,
    ) -> impl Iterator<Item = (&'a Declaration<String>, &'a Declaration<String>)> {
        self.trimmed_by.iter().filter_map(|&own| {
            Some((
                own,
                *other.trimmed_by.iter().find(|one| one.name == own.name)?,
            ))
        })
    }
}

fn origin(event_type: &EventType) -> String {
    match event_type.source() {
        Some(source) => format!("derived from {source}"),
        None => "published".into(),
    }
}

fn differing(old: &Version, new: &Version) -> Vec<Part> {
    let trims = Vec::from_iter(old.trimmed_alike(new));
    let (old, new) = (old.event_type, new.event_type);
    let (was, is) = (&old.declaration, &new.declaration);
    [
        (Part::Description, was.description != is.description),
        (Part::Deprecated, was.deprecated != is.deprecated),
        (Part::Audience, old.audience != new.audience),
        (Part::Delivery, old.delivery != new.delivery),
        (Part::PayloadSchema, was.payload_schema != is.payload_schema),
        (
            Part::Keep,
            trims.iter().any(|(was, is)| was.keep != is.keep),
        ),
        (
            Part::Clip,
            trims.iter().any(|(was, is)| was.clip != is.clip),
        ),
        (
            Part::Untrusted,
            trims.iter().any(|(was, is)| was.untrusted != is.untrusted),
        ),
        (Part::PayloadCheck, was.payload_check != is.payload_check),
        (Part::Budget, was.budget != is.budget),
        (Part::MaxAge, was.max_age != is.max_age),
        (Part::Arguments, was.arguments != is.arguments),
        (Part::Derivation, old.derivation != new.derivation),
    ]
    .into_iter()
    .filter_map(|(part, differs)| differs.then_some(part))
    .collect()
}
