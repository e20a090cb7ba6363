//! Splits the body of a batch into its events, still unread.

use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::problem::Problem;
use crate::protocol::{json_lines, limits};

/// One event of a batch, with its line when the batch is JSON Lines.
pub type Entry<'a> = (&'a RawValue, Option<usize>);

/// A JSON array, or JSON values one after another.
pub fn split(body: &str) -> Result<Vec<Entry<'_>>, Problem> {
    if body.trim_ascii_start().starts_with('[') {
        let mut array = serde_json::Deserializer::from_str(body);
        let events = array.deserialize_seq(BoundedBatch);
        return match events.and_then(|events| array.end().map(|()| events)) {
            Ok(events) => Ok(events.into_iter().map(|event| (event, None)).collect()),
            Err(error) if error.is_data() => Err(too_many_events()),
            Err(error) => Err(Problem::not_json(&error)),
        };
    }
    let mut line_of = json_lines::line_finder(body);
    let entries = json_lines::values(body)
        .take(limits::BATCH_EVENTS + 1)
        .map(|event| event.map(|event| (event, Some(line_of(event)))))
        .collect::<Result<Vec<_>, _>>()?;
    if entries.len() > limits::BATCH_EVENTS {
        return Err(too_many_events());
    }
    Ok(entries)
}

fn too_many_events() -> Problem {
    Problem::too_large(format!(
        "a batch holds at most {} events",
        limits::BATCH_EVENTS
    ))
}

/// Reads an array, and gives up at one event too many. Millions of tiny ones fit in a request.
struct BoundedBatch;

impl<'a> Visitor<'a> for BoundedBatch {
    type Value = Vec<&'a RawValue>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an array of events")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut events = Vec::new();
        while let Some(event) = array.next_element()? {
            if events.len() == limits::BATCH_EVENTS {
                return Err(serde::de::Error::invalid_length(events.len() + 1, &self));
            }
            events.push(event);
        }
        Ok(events)
    }
}
