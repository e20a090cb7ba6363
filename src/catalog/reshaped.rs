//! When each event type last changed how its payloads leave. Only the events up to then can be outdated, or be
//! in Outpost with other bytes than the gate now gives.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Catalog, EventType};
use crate::protocol::{Position, ids};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reshaped {
    /// By name, a hash of what shapes the type's payloads, and where the log ended when that came into force.
    types: BTreeMap<String, (i64, Position)>,
    /// For the types of a store from before this was kept.
    others: Position,
}

impl Reshaped {
    /// The events of this type that come after this were accepted since its last change.
    pub fn through(&self, name: &str) -> Position {
        self.types.get(name).map_or(self.others, |&(_, at)| at)
    }

    /// For a catalog that replaces this one's when the log ends at `end`.
    pub fn followed_by(&self, catalog: &Catalog, end: Position) -> Self {
        let entry = |event_type: &EventType| {
            let hash = shaping_of(event_type);
            let known = self.types.get(&event_type.name);
            let unchanged = known.filter(|(known, _)| *known == hash);
            (event_type.name.clone(), *unchanged.unwrap_or(&(hash, end)))
        };
        Self {
            types: catalog.types().map(|one| entry(one)).collect(),
            others: self.others,
        }
    }
}

fn shaping_of(event_type: &EventType) -> i64 {
    let arguments = event_type.declaration.arguments.iter();
    let omits = arguments
        .filter_map(|(name, one)| Some(json!([name, one.omit.as_ref()?, one.default_value()])));
    let derived = event_type.derivation.as_ref();
    let derived = derived.map(|one| json!([one.source, one.key, one.rule.summarizes()]));
    let all = json!([event_type.form.trim_stamp(), derived, Vec::from_iter(omits)]);
    ids::fingerprint(&[all.to_string().as_bytes()])
}
