//! Derived event types as they are declared. `derive/` works out their events.

mod describe;
mod inherit;
mod key;
mod rule;
mod sources;
mod summary;
mod union;

use serde::{Deserialize, Serialize};

pub(super) use inherit::{drop_needless_omits, inherit};
pub use key::{WindowKey, fingerprint_of, key_of, keys_after_erasure};
pub use rule::Rule;
pub use sources::{SOURCE_EVENT, Sources, source_event_field, with_source_event};
pub use summary::{COUNT, EVENTS, PAYLOADS_IN_A_SUMMARY};
pub(super) use union::EVENTS_ARGUMENT;

use super::FieldPath;
pub use super::declaration::Burst;
use super::declaration::{ArgumentDeclaration, Declaration, Mistake};

/// All that decides which events a derived type has. The store keeps it beside the state that it led to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    pub source: Sources,
    /// Fields of the source. Events are folded only if they agree in these, and in their principals.
    pub key: Vec<FieldPath>,
    /// Those of the key that say what an event is about. One that lacks any is folded with no other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by: Vec<FieldPath>,
    pub rule: Rule,
}

impl Derivation {
    /// Of a declaration that has what it inherits. `None` for a type that is published.
    pub(super) fn of<Payload>(declared: &Declaration<Payload>) -> Result<Option<Self>, Mistake> {
        let Some((source, rule)) = declared.from.clone().zip(Rule::of(declared)?) else {
            return Ok(None);
        };
        let key = key_fields(declared, &rule, declared.arguments.values());
        let by = Vec::from_iter(key.iter().filter(|one| declared.by.contains(one)).cloned());
        Ok(Some(Self {
            source,
            key,
            by,
            rule,
        }))
    }

    /// Whether the windows that `older` left open suit it as they are.
    pub fn keeps_windows_of(&self, older: &Self) -> bool {
        (&self.key, &self.rule) == (&older.key, &older.rule)
            && self.source.are_several() == older.source.are_several()
            && older
                .source
                .names()
                .iter()
                .all(|name| self.source.includes(name))
    }
}

/// The fields of the source that the audience and a hook may decide by.
pub(super) fn permission_fields<Payload>(
    declared: &Declaration<Payload>,
    rule: &Rule,
) -> Vec<FieldPath> {
    let audience = declared.audience.iter().flat_map(|one| one.fields());
    let arguments = deciding_in_source(rule, declared.arguments.values());
    audience.chain(arguments).collect()
}

fn deciding_in_source<'a>(
    rule: &Rule,
    arguments: impl Iterator<Item = &'a ArgumentDeclaration>,
) -> impl Iterator<Item = FieldPath> {
    deciding_fields(arguments).filter_map(|field| match rule.summarizes() {
        true => summary::in_source(field),
        false => Some(field.clone()),
    })
}

fn key_fields<'a, Payload>(
    declared: &Declaration<Payload>,
    rule: &Rule,
    arguments: impl Iterator<Item = &'a ArgumentDeclaration>,
) -> Vec<FieldPath> {
    let mut key = declared.by.clone();
    key.extend(declared.audience.iter().flat_map(|one| one.fields()));
    key.extend(deciding_in_source(rule, arguments));
    let has_several = declared.from.as_ref().is_some_and(Sources::are_several);
    key.extend((has_several && rule.summarizes()).then(source_event_field));
    // So that another order in the file is no change.
    key.sort_by(|one, other| one.steps().cmp(other.steps()));
    key.dedup();
    key
}

/// The fields of the arguments that every subscriber has, by which a hook may decide.
fn deciding_fields<'a>(
    arguments: impl Iterator<Item = &'a ArgumentDeclaration>,
) -> impl Iterator<Item = &'a FieldPath> {
    arguments
        .filter(|one| one.is_always_given())
        .flat_map(ArgumentDeclaration::tested)
}
