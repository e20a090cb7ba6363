//! What an erasure by content came near and left, so that a slip does not pass for success.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::catalog::{Catalog, FieldPath};
use crate::support::FieldTest;
use crate::support::field_test::fold_case;

/// The keys of a map make a path each.
const MAX_NEAR_MISSES: usize = 20;

/// Events that were not erased, though they have the value in some form.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct NearMiss {
    pub path: String,
    pub difference: Difference,
    pub events: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    LetterCase,
    LongerText,
    OtherPath,
}

type Place = (Difference, String);

pub struct Survey<'a> {
    /// Each with its text in one case.
    tests: Vec<(&'a FieldTest, String)>,
    near: BTreeMap<Place, usize>,
    /// The paths that no type declares, and that no event has had so far.
    unknown: Vec<&'a FieldPath>,
}

impl<'a> Survey<'a> {
    pub fn new(tests: &'a [FieldTest], name: Option<&str>, catalog: &Catalog) -> Self {
        let paths = tests.iter().map(|test| &test.path);
        Self {
            tests: tests
                .iter()
                .map(|one| (one, fold_case(&one.text)))
                .collect(),
            near: BTreeMap::new(),
            unknown: paths.filter(|path| !catalog.declares(path, name)).collect(),
        }
    }

    pub fn observe(&mut self, payload: &RawValue, is_selected: bool) {
        (self.unknown).retain(|path| !path.any_as_written(payload, &mut |_| true));
        if is_selected || self.tests.is_empty() {
            return;
        }
        for place in self.places_in(payload).unwrap_or_default() {
            if self.near.len() < MAX_NEAR_MISSES || self.near.contains_key(&place) {
                *self.near.entry(place).or_default() += 1;
            }
        }
    }

    /// The near misses, and the paths that nothing keeps.
    pub fn finish(self) -> (Vec<NearMiss>, Vec<String>) {
        let near_miss = |((difference, path), events)| NearMiss {
            path,
            difference,
            events,
        };
        (
            self.near.into_iter().map(near_miss).collect(),
            self.unknown.iter().map(ToString::to_string).collect(),
        )
    }

    /// For each test that fails, its nearest miss. `None` if one has none.
    fn places_in(&self, payload: &RawValue) -> Option<BTreeSet<Place>> {
        // Most payloads can be ruled out unparsed.
        let json = fold_case(payload.get());
        let may_hold = |text: &str| json.contains(text) || json.contains('\\');
        let failing = self.tests.iter().filter(|(test, _)| !test.holds(payload));
        let nearest = failing.map(|(test, text)| {
            let payload = may_hold(text).then(|| serde_json::from_str(payload.get()));
            let mut places = Vec::new();
            each_text(&payload?.ok()?, &mut Vec::new(), &mut |steps, found| {
                places.extend(place_of(&fold_case(found), steps, test, text));
            });
            places.into_iter().min()
        });
        nearest.collect()
    }
}

fn each_text(value: &Value, steps: &mut Vec<String>, visit: &mut impl FnMut(&[String], &str)) {
    match value {
        Value::String(text) => visit(steps, text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, steps, visit)),
        Value::Object(members) => {
            for (key, member) in members {
                steps.push(key.clone());
                each_text(member, steps, visit);
                steps.pop();
            }
        }
        _ => {}
    }
}

/// `found` and `text` are in one case.
fn place_of(found: &str, steps: &[String], test: &FieldTest, text: &str) -> Option<Place> {
    let difference = match steps == test.path.steps() {
        _ if text.is_empty() || !has_word(found, text) => return None,
        true if found == text => Difference::LetterCase,
        true => Difference::LongerText,
        // The same number in another field is a coincidence.
        false if test.is_number_or_boolean() => return None,
        false => Difference::OtherPath,
    };
    let path = FieldPath::of(steps).map_or_else(|| steps.join("."), |path| path.to_string());
    Some((difference, path))
}

/// So that `42` is not found in `1420`.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    })
}
