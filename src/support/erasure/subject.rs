use std::collections::HashMap;

use serde_json::value::RawValue;

use crate::catalog::derived::EVENTS;
use crate::protocol::Event;
use crate::support::FieldTest;

/// What an erasure is about.
pub enum Subject {
    /// Those that pass every test, of which there is at least one.
    Events {
        name: Option<String>,
        tests: Vec<FieldTest>,
    },
    Principal(String),
}

impl Subject {
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Events { name, .. } => name.as_deref(),
            Self::Principal(_) => None,
        }
    }

    pub(super) fn tests(&self) -> &[FieldTest] {
        match self {
            Self::Events { tests, .. } => tests,
            Self::Principal(_) => &[],
        }
    }

    /// A derived event goes by its own content, since retention may have taken its sources.
    pub(super) fn is_in(&self, event: &Event, is_summary: bool) -> bool {
        match self {
            Self::Principal(principal) => event
                .principals
                .iter()
                .flatten()
                .any(|one| one == principal),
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
