//! Event types, drafted from sample events.

use anyhow::{Context, bail};
use indexmap::IndexMap;
use serde_json::Value;

use super::decision::Decision;
use super::draft::Draft;
use super::outline::{Evidence, MAX_FIELDS, Survey};
use super::schema;
use crate::catalog::Shape;
use crate::cli::event_file::EventFile;
use crate::cli::payload::is_whole_event;

/// One for each name in the file. With `given_name`, the file holds only payloads.
pub fn drafts(
    file: &EventFile,
    given_name: Option<&str>,
    decision: &Decision,
) -> anyhow::Result<Vec<Draft>> {
    let mut events = IndexMap::<String, Vec<Value>>::new();
    for entry in file.entries()? {
        let place = || file.place(entry.line);
        let sample: Value = serde_json::from_str(entry.json.get()).with_context(place)?;
        let name_key = if sample.get("specversion").is_some() {
            "type"
        } else {
            "name"
        };
        let own_name = sample[name_key]
            .as_str()
            .filter(|_| sample["data"].is_object());
        let (name, event) = match (given_name, own_name.map(str::to_owned)) {
            (Some(given), _) if is_whole_event(entry.json, given) => {
                bail!("{}: this is a whole event, so leave out --name", place())
            }
            (Some(given), _) => (given.to_owned(), serde_json::json!({ "data": sample })),
            (None, Some(own)) => (own, sample),
            (None, None) => bail!(
                "{}: an event has a \"name\" and an object as \"data\". If this is only the payload, pass --name, such as --name ticket.opened",
                place()
            ),
        };
        events.entry(name).or_default().push(event);
    }
    Ok(events
        .into_iter()
        .map(|(name, events)| draft(name, &events, decision))
        .collect())
}

fn draft(name: String, events: &[Value], decision: &Decision) -> Draft {
    let payloads = Vec::from_iter(events.iter().map(|event| &event["data"]));
    let schema = schema::of(&payloads);
    let is_unsafe = |c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c);
    let evidence = Evidence {
        name: &name,
        shape: Shape::of(&schema),
        samples: &payloads,
        examples: &payloads,
        mentions: Vec::new(),
    };
    let audience = decision.audience_for(&evidence.shape);
    Draft {
        outline: Survey::of(&evidence).outline(&audience, MAX_FIELDS),
        audience,
        description: None,
        schema_reference: format!("{}.schema.json", name.replace(is_unsafe, "_")),
        own_schema: Some(schema),
        preset: None,
        is_terse: false,
        lists_principals: events.iter().all(|event| event["principals"].is_array()),
        name,
    }
}
