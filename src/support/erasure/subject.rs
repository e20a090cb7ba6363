use std::collections::{BTreeSet, HashMap};

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::catalog::derived::EVENTS;
use crate::protocol::Event;
use crate::support::FieldTest;
use crate::support::audit::ERASED;

/// What an operator asks to have erased.
pub enum Erasure {
    /// Those that pass every test, of which there is at least one.
    Events {
        name: Option<String>,
        tests: Vec<FieldTest>,
    },
    Principal(String),
    /// The principals that have these claims.
    Claims(Map<String, Value>),
}

/// What that comes down to.
pub(super) enum Subject {
    Events {
        name: Option<String>,
        tests: Vec<FieldTest>,
    },
    Principals(BTreeSet<String>),
}

impl Erasure {
    /// Without what is to be erased.
    pub fn audited(&self) -> Value {
        match self {
            Self::Events { name, tests } => {
                let paths = Vec::from_iter(tests.iter().map(|test| test.path.to_string()));
                json!({ "where": paths, "name": name })
            }
            Self::Principal(_) => json!({ "selector": { "principal": ERASED } }),
            Self::Claims(claims) => json!({ "selector": { "claims": claims } }),
        }
    }
}

impl Subject {
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Events { name, .. } => name.as_deref(),
            Self::Principals(_) => None,
        }
    }

    pub(super) fn tests(&self) -> &[FieldTest] {
        match self {
            Self::Events { tests, .. } => tests,
            Self::Principals(_) => &[],
        }
    }

    /// A derived event goes by its own content, since retention may have taken its sources.
    pub(super) fn is_in(&self, event: &Event, is_summary: bool) -> bool {
        match self {
            Self::Principals(principals) => event
                .principals
                .iter()
                .flatten()
                .any(|one| principals.contains(one)),
            Self::Events { tests, .. } => {
                let passes = |payload: &RawValue| tests.iter().all(|test| test.holds(payload));
                passes(&event.data)
                    || (is_summary && payloads_in(&event.data).into_iter().any(passes))
            }
        }
    }
}

/// None for an event from before its type's rule gave summaries.
fn payloads_in(summary: &RawValue) -> Vec<&RawValue> {
    let members = serde_json::from_str::<HashMap<String, &RawValue>>(summary.get()).ok();
    let payloads =
        members.and_then(|members| serde_json::from_str(members.get(EVENTS)?.get()).ok());
    payloads.unwrap_or_default()
}
