//! Why a caller's arguments selected none of some events. It reads only what the gate has released to that caller.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{Condition, Origin, Released, Selection, clip, visible};
use crate::protocol::{Arguments, Event};

const VALUES_SHOWN: usize = 5;
const CHARS_SHOWN: usize = 100;
const ARGUMENTS_SHOWN: usize = 8;

struct Hindrance<'a> {
    argument: &'a str,
    /// Those of its conditions that any event failed.
    conditions: Vec<&'a Condition>,
    stopped: usize,
}

impl Selection {
    /// A sentence for each argument that stopped them all, or else for each that stopped some.
    pub fn why_none_of(&self, events: &[Released], given: &Arguments) -> Vec<String> {
        let events = Vec::from_iter(events.iter().map(Released::as_event));
        let events = Vec::from_iter(events.iter().map(AsRef::as_ref));
        let mut by_argument = IndexMap::<&str, Vec<&Condition>>::new();
        for condition in self
            .conditions
            .iter()
            .filter(|one| !self.omits_field_of(one))
        {
            if let Origin::Argument(name) = &condition.origin
                && events.iter().any(|event| !condition.holds(event))
            {
                by_argument.entry(name).or_default().push(condition);
            }
        }
        let hindrance = |(argument, conditions): (_, Vec<_>)| {
            let is_stopped =
                |event: &&&Event| conditions.iter().any(|one: &&Condition| !one.holds(event));
            let stopped = events.iter().filter(is_stopped).count();
            Hindrance {
                argument,
                conditions,
                stopped,
            }
        };
        let mut all = Vec::from_iter(by_argument.into_iter().map(hindrance));
        if all.iter().any(|one| one.stopped == events.len()) {
            all.retain(|one| one.stopped == events.len());
        }
        all.truncate(ARGUMENTS_SHOWN);
        all.iter().map(|one| one.in_words(&events, given)).collect()
    }
}

impl Hindrance<'_> {
    fn in_words(&self, events: &[&Event], given: &Arguments) -> String {
        let Self {
            argument, stopped, ..
        } = self;
        let typed = given
            .get(argument)
            .map(Value::to_string)
            .unwrap_or_default();
        let found = self.conditions.iter().map(|condition| {
            let fields = IndexSet::<_>::from_iter(condition.fields().map(ToString::to_string));
            let fields = Vec::from_iter(fields).join(" or ");
            match likeliest_values(condition, events, &typed) {
                values if values.is_empty() => format!("none had a value at {fields}"),
                values => format!("{fields} had values such as {}", values.join(", ")),
            }
        });
        let share = match *stopped == events.len() {
            true => "all".into(),
            false => stopped.to_string(),
        };
        format!(
            "The argument `{argument}` stopped {share} of them: {}.",
            Vec::from_iter(found).join("; ")
        )
    }
}

/// As JSON. Those most like what was typed come first, and of those the commonest.
fn likeliest_values(condition: &Condition, events: &[&Event], typed: &str) -> Vec<String> {
    let mut counts = IndexMap::<String, usize>::new();
    for (event, field) in events
        .iter()
        .flat_map(|event| condition.fields().map(move |field| (event, field)))
    {
        field.any(event, |found| {
            let values = found
                .as_array()
                .map_or(std::slice::from_ref(found), Vec::as_slice);
            for shown in values.iter().take(VALUES_SHOWN * 4).filter_map(shown) {
                *counts.entry(shown).or_default() += 1;
            }
            counts.len() > 10_000
        });
    }
    let typed = clip(typed.trim_matches(['[', ']', '"']), CHARS_SHOWN).to_lowercase();
    counts.sort_by_cached_key(|value, count| {
        let value = value.trim_matches('"').to_lowercase();
        let likeness =
            strsim::normalized_levenshtein(&value, &typed) + f64::from(value.contains(&typed));
        Reverse(((likeness * 100.0) as usize, *count))
    });
    counts.into_keys().take(VALUES_SHOWN).collect()
}

/// A model trusts a note more than a payload, so text is cleaned and cut whatever the catalog says of its field.
fn shown(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(Value::from(clip(&visible(text), CHARS_SHOWN)).to_string()),
        Value::Array(_) | Value::Object(_) => None,
        scalar => Some(scalar.to_string()),
    }
}
