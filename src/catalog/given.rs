//! A caller's arguments as a model writes them, and errors from which it can put them right.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Value, json};

use super::declaration::Operator;
use super::{Catalog, EventType, Mismatch, Shape, clip};
use crate::protocol::{Arguments, EventsError, Identity};
use crate::words::closest;

/// A longer one is left to `inputSchema`.
const SCHEMA_CHARS: usize = 1000;

impl Catalog {
    /// As `get`. The error has the nearest of the names that this caller may know.
    pub fn get_for(&self, name: &str, caller: &Identity) -> Result<&Arc<EventType>, EventsError> {
        self.get(name).map_err(|_| EventsError::UnknownEvent {
            nearest: closest(name, self.open_to(caller).map(|one| &*one.name)),
        })
    }
}

impl EventType {
    /// One value alone stands for a list of it, where the argument is a list of values to match.
    pub fn normalize<'a>(&self, given: &'a Arguments) -> Cow<'a, Arguments> {
        let mut given = Cow::Borrowed(given);
        let declared = self.declaration.arguments.iter();
        for (name, _) in
            declared.filter(|(_, one)| one.operator() == Operator::In && one.when.is_none())
        {
            if given
                .get(name)
                .is_some_and(|one| !one.is_array() && !one.is_null())
            {
                given.to_mut().make_list(name);
            }
        }
        given
    }

    /// Only those that every caller has a value of.
    pub fn without_optional(&self, given: &Arguments) -> Arguments {
        let declared = &self.declaration.arguments;
        given.only(|name| declared.get(name).is_some_and(|one| one.is_always_given()))
    }

    pub(super) fn refusal_of(&self, Mismatch { pointer, problem }: Mismatch) -> EventsError {
        let name = pointer.split('/').nth(1).unwrap_or_default();
        let name = name.replace("~1", "/").replace("~0", "~");
        let problem = match self.arguments.iter().find(|one| *one.name == name) {
            Some(argument) => with_what_fits(problem, &argument.schema),
            None if self.arguments.is_empty() => format!("{} takes no arguments", self.name),
            None => {
                let names = Vec::from_iter(self.arguments.iter().map(|one| &*one.name));
                format!(
                    "is no argument of {}, which takes {}",
                    self.name,
                    names.join(", ")
                )
            }
        };
        EventsError::invalid(format!("arguments{}", pointer.replace('/', ".")), problem)
    }
}

fn with_what_fits(problem: String, schema: &Value) -> String {
    let shape = Shape::of(schema);
    let is_missing = problem.ends_with("is a required property");
    let required = if is_missing { "is required, and " } else { "" };
    match (shape.values(), shape.items().values()) {
        (Some(values), _) => format!("{required}must be one of {}", json!(values)),
        (_, Some(values)) => format!("{required}must be one or more of {}", json!(values)),
        _ => format!(
            "{problem}. Its schema is {}",
            clip(&schema.to_string(), SCHEMA_CHARS)
        ),
    }
}
