//! A selection as the filter of an Outpost destination.
//!
//! Outpost ignores the siblings of an operator, so each condition gets its own branch of an `$and`.

use std::iter::once;

use serde_json::{Value, json};

use super::{Condition, Selection};
use crate::clock::Timestamp;
use crate::protocol::ids;

/// Takes the tenant's shared publishes, from the subscription's start on.
pub fn shared(selection: &Selection, since: Timestamp) -> Value {
    let started = json!({ "time": { "$gte": since.to_whole_seconds() } });
    all_of(started, selection.conditions.iter())
}

/// Keeps shared publishes out and lets a `gap` in. It cannot test what the envelope leaves out.
pub fn direct(selection: &Selection) -> Value {
    let visible = |condition: &&Condition| {
        !selection
            .omitted
            .iter()
            .any(|field| field.covers(&condition.field))
    };
    let events = all_of(
        id_starts_with(ids::DIRECT_PREFIX),
        selection.conditions.iter().filter(visible),
    );
    json!({ "$or": [id_starts_with(ids::GAP_PREFIX), events] })
}

/// Takes one publish and nothing else.
pub fn only(id: &str) -> Value {
    json!({ "id": { "$eq": id } })
}

/// Takes no event, for a subscription whose arguments the catalog no longer understands.
pub fn closed() -> Value {
    id_starts_with(ids::GAP_PREFIX)
}

fn all_of<'a>(first: Value, conditions: impl Iterator<Item = &'a Condition>) -> Value {
    json!({ "$and": once(first).chain(conditions.map(Condition::to_filter)).collect::<Vec<_>>() })
}

fn id_starts_with(prefix: &str) -> Value {
    json!({ "id": { "$startsWith": prefix } })
}
