//! `find_event_types`: the families of names, the types that fit a request, or one type in full.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::catalog::{EventType, FieldPath, Kind, Shape, best_for, clip, first_sentence};
use crate::mcp::message::Asker;
use crate::protocol::{DeliveryMode, EventsError, empty_as_none, limits, parse_params};
use crate::services::Services;

pub const NAME: &str = "find_event_types";
const BEST: usize = 10;
const SENTENCE_CHARS: usize = 240;
const DESCRIPTION_CHARS: usize = 4000;
/// More than a result has room for, since a schema may be recursive.
const FIELDS_VISITED: usize = 2000;
/// The rest is for the note.
const ROOM: usize = limits::TOOL_RESULT_BYTES - 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params {
    #[serde(default, deserialize_with = "empty_as_none")]
    query: Option<String>,
    #[serde(default, deserialize_with = "empty_as_none")]
    name: Option<String>,
}

pub fn describe() -> Value {
    json!({
        "name": NAME,
        "title": "Find event types",
        "description": "Finds the event types that get_events can read. With `query`, it gives the ten that fit best. With `name`, it gives \
            that type's arguments and payload fields. With neither, it gives the families of names.",
        "inputSchema": {
            "type": "object",
            "additionalProperties": false,
            "properties": {
                "query": { "type": "string", "description": "What should have happened, in plain words." },
                "name": { "type": "string", "description": "An event type, or a family." },
            },
        },
    })
}

pub async fn call(
    services: &Services,
    asker: &Asker,
    arguments: &Value,
) -> Result<Value, EventsError> {
    let Params { query, name } = parse_params(Some(arguments))?;
    let caller = services
        .permissions
        .identify_now(&asker.caller.identity)
        .await?;
    let catalog = services.catalog.latest().await?;
    let mut types = super::readable(&catalog, &caller);
    match (name.as_deref().map(str::trim), query) {
        (Some(name), _) => {
            if let Some(one) = types.iter().find(|one| one.name == name) {
                return Ok(in_full(one));
            }
            types.retain(|one| one.family() == name.trim_end_matches(['.', '*']));
            if types.is_empty() {
                let known = catalog.get_for(name, &caller)?;
                known.check_open_to(&caller)?;
                known.offers(DeliveryMode::Poll)?;
            }
            Ok(listed(&types))
        }
        (None, Some(query)) => Ok(match &best_for(&query, &types)[..] {
            [] => families(&types, "No event type has any of those words. "),
            ranked => listed(&ranked[..ranked.len().min(BEST)]),
        }),
        (None, None) => Ok(families(&types, "")),
    }
}

fn families(types: &[&EventType], opening: &str) -> Value {
    let mut counts = IndexMap::<&str, usize>::new();
    for one in types {
        *counts.entry(one.family()).or_default() += 1;
    }
    let note = format!(
        "{opening}These are the families of names. Pass one as `name` for its types, or search with `query`."
    );
    let entries = counts
        .iter()
        .map(|(family, types)| json!({ "family": family, "types": types }));
    with_what_fits(json!({ "note": note }), "families", entries)
}

fn listed(types: &[&EventType]) -> Value {
    let entry = |one: &&EventType| {
        // A deprecation comes first, and must not take the place of what it is.
        let parts = [&one.declaration.deprecated, &one.declaration.description]
            .into_iter()
            .flatten();
        let sentence = Vec::from_iter(parts.map(|text| first_sentence(text))).join(" ");
        json!({ "name": one.name, "description": clip(&sentence, SENTENCE_CHARS) })
    };
    let note = "Pass one as `name` for its arguments.";
    with_what_fits(json!({ "note": note }), "types", types.iter().map(entry))
}

fn in_full(event_type: &EventType) -> Value {
    let descriptor = event_type.descriptor();
    let mut answer = json!({
        "note": "Read it with get_events. inputSchema describes its `arguments`.",
        "name": descriptor.name,
        "description": clip(descriptor.description.unwrap_or_default(), DESCRIPTION_CHARS),
        "inputSchema": descriptor.input_schema,
    });
    if answer.to_string().len() > ROOM {
        answer["inputSchema"] = json!({ "properties": event_type.declaration.arguments.keys().map(|name| (name.clone(), json!({}))).collect::<Value>() });
        answer["note"] = "Its inputSchema is too large to show. A wrong value's error says what an argument takes.".into();
    }
    let payload = event_type.payload.resolved().unwrap_or_default();
    let payload = Shape::of(&payload);
    let fields = payload.fields().take(FIELDS_VISITED).filter_map(described);
    with_what_fits(answer, "payloadFields", fields)
}

/// `None` for a plain object, whose own fields say all.
fn described((path, shape): (FieldPath, Shape)) -> Option<Value> {
    let mut field = json!({ "path": path, "type": shape.kinds().to_string() });
    match shape.keyword("description").find_map(Value::as_str) {
        Some(text) => field["description"] = clip(text, SENTENCE_CHARS).into(),
        None if shape.member_names().is_empty() || shape.kinds().has(Kind::Array) => {}
        None => return None,
    }
    if let Some(values) = shape.values() {
        field["enum"] = json!(values);
    }
    Some(field)
}

fn with_what_fits(mut answer: Value, key: &str, entries: impl Iterator<Item = Value>) -> Value {
    let (mut bytes, mut fitting) = (answer.to_string().len(), Vec::new());
    for entry in entries {
        bytes += entry.to_string().len() + 1;
        if bytes > ROOM {
            let note = answer["note"].as_str().unwrap_or_default();
            answer["note"] = format!("{note} There are more {key} than fit here.").into();
            break;
        }
        fitting.push(entry);
    }
    answer[key] = fitting.into();
    answer
}
