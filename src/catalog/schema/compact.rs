//! Shorter ways to write a schema, since an agent pays for each byte. Each allows just the values that it did.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::Bundle;
use super::walk::{DEFS_PREFIX, subschemas};

/// These say nothing of what fits.
const REMARKS: [&str; 3] = ["description", "default", "deprecated"];

type Schema = Map<String, Value>;

/// It may leave definitions that nothing refers to.
pub fn compact(bundle: &mut Bundle) {
    let mut uses = HashMap::new();
    for schema in bundle.definitions.values_mut().chain([&mut bundle.root]) {
        count_references(schema, &mut uses);
    }
    let mut short = Schema::new();
    for (name, definition) in &mut bundle.definitions {
        shorten(definition, &Schema::new());
        let is_scalar = definition
            .as_object_mut()
            .is_some_and(|one| subschemas(one).next().is_none());
        let is_long = definition.get("enum").is_some() && uses.get(name) > Some(&1);
        if is_scalar && !is_long && definition.get("$ref").is_none() {
            short.insert(format!("{DEFS_PREFIX}{name}"), definition.clone());
        }
    }
    for schema in bundle.definitions.values_mut().chain([&mut bundle.root]) {
        shorten(schema, &short);
    }
}

fn count_references(schema: &mut Value, uses: &mut HashMap<String, usize>) {
    if let Some(name) = schema["$ref"]
        .as_str()
        .and_then(|target| target.strip_prefix(DEFS_PREFIX))
    {
        *uses.entry(name.into()).or_default() += 1;
    }
    let inner = schema.as_object_mut().into_iter().flat_map(subschemas);
    inner.for_each(|inner| count_references(inner, uses));
}

/// `short` has what is written in place of a reference to it.
fn shorten(schema: &mut Value, short: &Schema) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    subschemas(schema).for_each(|inner| shorten(inner, short));
    hoist_shared_members(schema);
    let mut keywords = schema
        .iter()
        .filter(|(key, _)| !REMARKS.contains(&key.as_str()));
    let (Some((keyword, value)), None) = (keywords.next(), keywords.next()) else {
        return;
    };
    let same = match (keyword.as_str(), value.as_array().map(Vec::as_slice)) {
        ("$ref", _) => value.as_str().and_then(|target| short.get(target)).cloned(),
        ("allOf" | "anyOf" | "oneOf", Some([only])) => Some(only.clone()),
        ("anyOf" | "oneOf", Some([one, null] | [null, one]))
            if *null == json!({ "type": "null" }) =>
        {
            or_null(one)
        }
        _ => None,
    };
    if let Some(Value::Object(mut same)) = same {
        schema.retain(|key, _| REMARKS.contains(&key.as_str()));
        same.append(schema);
        *schema = same;
    }
}

fn or_null(schema: &Value) -> Option<Value> {
    let name = schema["type"].as_str().filter(|name| *name != "null")?;
    let may_refuse_null = ["$ref", "allOf", "anyOf", "oneOf", "const", "not", "if"];
    let mut wider = Some(schema)
        .filter(|one| may_refuse_null.iter().all(|key| one.get(key).is_none()))?
        .clone();
    wider["type"] = json!([name, "null"]);
    if let Some(Value::Array(values)) = wider.get_mut("enum") {
        values.push(Value::Null);
    }
    Some(wider)
}

/// What every branch of an `anyOf` says alike is said once.
fn hoist_shared_members(schema: &mut Schema) {
    let is_plain = |one: &Schema| {
        one.keys()
            .all(|key| ["type", "required", "properties"].contains(&key.as_str()))
    };
    let is_free = schema
        .keys()
        .all(|key| ["anyOf", "type", "description"].contains(&key.as_str()));
    let Some(Value::Array(branches)) = schema.get_mut("anyOf").filter(|_| is_free) else {
        return;
    };
    let Some((first, _)) = branches.split_first().filter(|_| {
        branches
            .iter()
            .all(|one| one.as_object().is_some_and(is_plain) && one["type"] == "object")
    }) else {
        return;
    };
    let mut members = first["properties"].as_object().cloned().unwrap_or_default();
    members.retain(|name, member| {
        branches
            .iter()
            .all(|one| one["properties"].get(name) == Some(member))
    });
    let mut required = first["required"].as_array().cloned().unwrap_or_default();
    required.retain(|name| {
        branches.iter().all(|one| {
            one["required"]
                .as_array()
                .is_some_and(|all| all.contains(name))
        })
    });
    for branch in branches.iter_mut().filter_map(Value::as_object_mut) {
        branch.retain(|_, value| match value {
            Value::Object(own) => {
                own.retain(|name, _| !members.contains_key(name));
                !own.is_empty()
            }
            Value::Array(own) => {
                own.retain(|name| !required.contains(name));
                !own.is_empty()
            }
            _ => true,
        });
    }
    schema.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
    schema.extend((!members.is_empty()).then(|| ("properties".into(), members.into())));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shorter_schema_allows_the_same_values() {
        let branch = |kind: &str| json!({ "type": "object", "required": ["id", kind], "properties": { "id": { "$ref": "#/$defs/Id" }, kind: { "type": "number" } } });
        let long = json!({
            "properties": {
                "state": { "description": "Its own.", "oneOf": [{ "$ref": "#/$defs/State" }, { "type": "null" }] },
                "method": { "anyOf": [branch("card"), branch("bank")] },
                "fixed": { "anyOf": [{ "type": "string", "const": "a" }, { "type": "null" }] },
            },
            "$defs": { "Id": { "type": "string", "maxLength": 2 }, "State": { "description": "Any.", "type": "string", "enum": ["a"] } },
        });
        let mut bundle = Bundle::of_value(long.clone(), DEFS_PREFIX).unwrap();
        compact(&mut bundle);
        let short = bundle.root;
        let state =
            json!({ "description": "Its own.", "type": ["string", "null"], "enum": ["a", null] });
        assert_eq!(short["properties"]["state"], state);
        assert_eq!(short["properties"]["method"]["required"], json!(["id"]));
        let scalars = [json!(null), json!("a"), json!("abc"), json!(1)];
        let objects = scalars.iter().flat_map(|id| {
            [
                json!({ "id": id }),
                json!({ "id": id, "bank": 1 }),
                json!({ "id": "a", "card": id }),
            ]
        });
        for value in scalars.iter().cloned().chain(objects) {
            for payload in ["state", "method", "fixed"].map(|key| json!({ key: value })) {
                let fits = |schema| jsonschema::is_valid(schema, &payload);
                assert_eq!(fits(&short), fits(&long), "{payload}");
            }
        }
    }
}
