//! A selection as the filter of an Outpost destination.
//!
//! The relay names who each publish is for, and a filter takes only those that name its life. Its tests of the
//! payload are a second check, and never narrower than our matcher.
//!
//! Outpost ignores the siblings of an operator, so each condition gets its own branch of an `$and`.

use std::iter::once;

use serde_json::{Value, json};

use super::Selection;
use crate::protocol::ids::{self, Life};
use crate::protocol::json;

/// Outpost allows a filter 16 levels, and those around a test take four.
const DEEPEST_TEST: usize = 12;

/// The tests of a payload that Outpost can make. None at all, if together they would take more than `max_bytes`.
pub fn payload_tests(selection: &Selection, max_bytes: usize) -> Vec<Value> {
    // Outpost cannot test what the envelope leaves out.
    let visible = selection
        .conditions
        .iter()
        .filter(|condition| !selection.omits_field_of(condition));
    let tests: Vec<Value> = visible
        .filter_map(|condition| condition.to_filter())
        .filter(|test| json::depth(test.to_string().as_bytes()) <= DEEPEST_TEST)
        .collect();
    let bytes: usize = tests.iter().map(|test| test.to_string().len() + 1).sum();
    if bytes > max_bytes { Vec::new() } else { tests }
}

/// Takes the publishes that name `life`, and are a `gap` or pass `tests`.
pub fn of_life(life: Life, tests: Vec<Value>) -> Value {
    // With a text, `$in` looks for a substring. All lives have one length, so none is part of another.
    let named = json!({ "metadata": { ids::RECIPIENTS_KEY: { "$in": life.to_string() } } });
    let gap = json!({ "$and": [named, { "id": { "$startsWith": ids::GAP_PREFIX } }] });
    json!({ "$or": [gap, { "$and": Vec::from_iter(once(named).chain(tests)) }] })
}

/// Takes one publish and nothing else.
pub fn only(id: &str) -> Value {
    json!({ "id": { "$eq": id } })
}

/// Whether a filter that Outpost holds looks at who is named.
pub fn tests_recipients(filter: &Value) -> bool {
    let branches = filter["$or"].as_array().filter(|all| !all.is_empty());
    let is_named = |branch: &Value| branch["$and"][0]["metadata"][ids::RECIPIENTS_KEY].is_object();
    branches.is_some_and(|all| all.iter().all(is_named))
}
